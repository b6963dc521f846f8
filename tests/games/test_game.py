import random
import re

import pytest

from ae_jax.games.actors import Actors
from ae_jax.games.tasks import load_task

DEMO_SOLUTION = re.split(
    ", ",
    "go west, move net, take key, go east, go north, unlock door, go north, go east, go down, "
    "open chest, take oil, go up, go west, go up, fill lamp, light lamp",
)
TO_THE_TROLL = re.split(
    ", ",
    "go north, go east, open window, enter, go west, take lantern, move rug, open trap door, "
    "go down, turn lamp on, go north",
)


def test_the_walkthrough_wins_zork_and_is_never_flagged(each_zork_path, walkthrough, play):
    outcomes = play(load_task("zork", each_zork_path), walkthrough)
    assert outcomes[-1].score == sum(outcome.reward for outcome in outcomes) == 350
    assert [outcome.terminal for outcome in outcomes] == [False] * 395 + [True]
    assert not any(outcome.refused or outcome.success or outcome.fault for outcome in outcomes)
    assert not any("Moves:" in "".join(outcome[:3]) for outcome in outcomes)


@pytest.mark.parametrize("name", ["zork1.z5", "detective.z5", "905.z5", "afflicted.z8"])
def test_play_equals_plain_jericho_step_by_step(suite_path, name, play):
    import jericho

    plain = jericho.FrotzEnv(suite_path(name), seed=12)
    plain.reset()
    commands = plain.get_walkthrough()
    outcomes = play(load_task("game", suite_path(name)), commands, seed=12)
    for command, outcome in zip(commands, outcomes, strict=True):
        text, reward, done, _ = plain.step(command)
        assert " ".join(outcome.reply.split())[:40] in " ".join(text.split())
        assert (outcome.reward, outcome.terminal) == (reward, done)
        assert outcome.reply


def test_an_unknown_version_5_story_is_asked_for_its_score(suite_path, write, play):
    known = load_task("game", suite_path("detective.z5"))
    unknown = load_task("game", write(known.story.data + b"\0", "padded.z5"))
    commands = ["take paper", "west", "take gun", "east", "north"]
    outcomes = play(unknown, commands)
    assert outcomes == play(known, commands)
    assert sum(outcome.reward for outcome in outcomes) > 0


def test_the_egg_quest_ends_only_with_the_egg_in_reach(each_zork_path, play):
    commands = ["open egg", "go north", "go north", "climb tree", "take egg", "open egg"]
    outcomes = play(load_task("egg", each_zork_path), commands)
    assert [outcome.reward for outcome in outcomes] == [-1, -1, -1, -1, 4, 99]
    assert [outcome.refused for outcome in outcomes] == [True] + [False] * 5
    assert [o.success and o.terminal for o in outcomes] == [False] * 5 + [True]


def test_the_troll_quest_ends_when_the_troll_is_seen(each_zork_path, play):
    task = load_task("troll", each_zork_path)
    assert set(TO_THE_TROLL) <= {task.commands[index] for index in task.useful}
    outcomes = play(task, TO_THE_TROLL)
    assert [outcome.success for outcome in outcomes] == [False] * 10 + [True]
    assert sum(outcome.reward for outcome in outcomes) == 35 - 11 + 100


def test_death_in_zork_is_terminal(each_zork_path, play):
    commands = ["n", "e", "open window", "w", "w", "take sword", "kill me with sword"]
    last = play(load_task("zork", each_zork_path), commands)[-1]
    assert (last.terminal, last.success, last.refused, last.reward) == (True, False, False, -10)


def test_a_parser_question_swallows_nothing(each_zork_path, play):
    task = load_task("zork", each_zork_path)
    asked, answer, then = play(task, ["read", "mailbox", "open mailbox"])
    assert asked.reply == "What do you want to read?"
    assert asked.look.startswith("West of House")
    assert (asked.refused, answer.refused, then.refused) == (True, True, False)
    assert answer.reply == "There was no verb in that sentence!"


def test_the_view_kept_after_a_rejection_is_what_a_peek_would_show(zork_path, walkthrough):
    task, rng = load_task("zork", zork_path, "a4"), random.Random(0)
    differences, compared = [], 0
    with Actors(task, slots=1) as actors:
        actors.reset([0], [12])
        for move in walkthrough:
            position = actors.snapshot()
            for command in rng.choices(task.commands, k=3):
                (kept,) = actors.step([0], [command])
                if kept.reply.startswith("You can't") and not kept.terminal:
                    (peeked,) = actors.step([0], ["score"])  # Takes no time, and is no rejection.
                    differences += set(_view(kept)) ^ set(_view(peeked))
                    compared += 1
                actors.restore(position)
            actors.step([0], [move])
    assert compared > 500
    assert differences == []


def _view(outcome):
    return f"{outcome.look}\n{outcome.inventory}".split("\n")


def test_the_demo_is_won_by_its_useful_commands(demo, play):
    assert set(DEMO_SOLUTION) <= {demo.commands[index] for index in demo.useful}
    outcomes = play(demo, DEMO_SOLUTION)
    assert [outcome.success for outcome in outcomes] == [False] * 15 + [True]
    assert sum(outcome.reward for outcome in outcomes) == 35 - 16 + 100
    assert not any(outcome.refused for outcome in outcomes)


def test_few_demo_commands_apply_anywhere(demo):
    assert len(set(demo.commands)) >= 200
    with Actors(demo, slots=1) as actors:
        actors.reset([0], [1])
        for command in DEMO_SOLUTION:
            assert 2 <= (~actors.probe(0, demo.commands)()).sum() <= 5
            actors.step([0], [command])


def test_the_demo_can_kill(demo, play):
    last = play(demo, [*DEMO_SOLUTION[:7], "go up", "go east", "go east"])[-1]
    assert (last.terminal, last.success) == (True, False)


@pytest.mark.parametrize("command", ["leave", "keep"])
def test_a_story_that_quits_or_saves_ends_its_episode(faulty, play, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (outcome,) = play(faulty, [command])
    assert (outcome.terminal, outcome.fault) == (True, False)
    assert [path.name for path in tmp_path.iterdir()] == ["file.txt"]
