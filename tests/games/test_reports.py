"""What we report of a game, against what the story itself says. `quirky` opens with a pause."""

import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ae_jax.games.actors import Actors
from ae_jax.games.emulator import Emulator
from ae_jax.games.tasks import load_task


def walkthrough_of(task):
    return task.story.bindings()["walkthrough"].lower().split("/")


def signals(outcomes):
    return [outcome.refused for outcome in outcomes]


def test_the_score_is_the_one_that_the_story_tells(quirky, play):
    outcomes = play(quirky, ["", "shout", "dig"])
    assert [outcome.score for outcome in outcomes] == [10, 10, 11]
    assert [outcome.reward for outcome in outcomes] == [0, 0, 1]


def test_murdac_pays_for_points_and_not_for_shouting(suite_path, play):
    task = load_task("game", suite_path("murdac.z5"))
    outcomes = play(task, ["shout guron", "guron", "knevish", "south"])
    assert [(outcome.score, outcome.reward) for outcome in outcomes] == [(10, 0)] * 4
    assert play(task, walkthrough_of(task), seed=0)[-1].score == 250


def test_a_score_below_zero_does_not_wrap_where_jericho_reads_one_byte(suite_path):
    task = load_task("game", suite_path("balances.z5"))
    story, calibration = task.story, task.rules.calibration
    assert not calibration.asks_score  # That would slow each step.
    at = Emulator.state_size(story) - 2048 - story.word(0x0E) + story.word(0x0C)
    at += 2 * calibration.score_variable
    with Actors(task, 1) as actors:
        actors.reset([0], [1])
        position = actors.snapshot()
        position[0, at : at + 2] = 255
        actors.restore(position)
        (outcome,) = actors.step([0], ["score"])
    assert (outcome.score, "scored -1 " in outcome.reply) == (-1, True)


@pytest.mark.parametrize(
    ("command", "terminal", "score"),
    [("fall", True, 7), ("swim", True, 10), ("read", False, 10), ("pray", False, 10)],
)
def test_a_game_is_over_when_it_offers_to_restart(quirky, play, command, terminal, score):
    last = play(quirky, ["", command])[-1]
    assert (last.terminal, last.score) == (terminal, score)


def test_an_ending_that_jericho_does_not_know_is_terminal(suite_path, play):
    commands = ["ne", "w", "d", "e", "open door", "open door"]
    outcomes = play(load_task("game", suite_path("night.z5")), commands, seed=1)
    assert [outcome.terminal for outcome in outcomes] == [False] * 5 + [True]


def test_a_story_s_own_rejections_are_learned_in_each_wording(quirky, play):
    outcomes = play(quirky, ["", *["blorp"] * 4, "take pillar", "shout"])[1:]
    assert len({outcome.reply for outcome in outcomes[:4]}) == 2
    assert signals(outcomes) == [True] * 5 + [False]


@pytest.mark.parametrize("name", ["905.z5", "sherlock.z5", "lostpig.z8", "snacktime.z8"])
def test_nonsense_is_refused(suite_path, play, name):
    task = load_task("game", suite_path(name), commands=["look"])
    assert all(signals(play(task, ["qwzx", "take blorp"] * 4)))


def test_a_story_s_own_question_is_withdrawn(quirky):
    with Actors(quirky, 1) as actors:
        actors.reset([0], [1])
        actors.step([0], [""])
        before = actors.snapshot()
        assert actors.step([0], ["take"])[0].refused
        assert (actors.snapshot() == before).all()


def test_murdac_s_question_swallows_nothing(suite_path, play):
    asked, moved = play(load_task("game", suite_path("murdac.z5")), ["attack", "south"])
    assert (asked.refused, moved.refused, "garden" in moved.reply) == (True, False, True)


def test_a_prompt_that_repeats_is_a_refusal(quirky, play):
    outcomes = play(quirky, ["", "pray", "dig", "look", "yes", "dig"])
    assert signals(outcomes) == [False, False, True, True, False, False]


def test_a_prompt_for_a_key_that_repeats_is_a_refusal(play):
    task = load_task("game", str(Path(__file__).with_name("quirky.z5")))
    assert signals(play(task, ["", "knock", "dig", "yes"])) == [False, False, True, False]


def test_wishbringer_s_prompt_refuses_all_but_its_answers(suite_path):
    task = load_task("game", suite_path("wishbringer.z3"))
    with Actors(task, 1) as actors:
        actors.reset([0], [0])
        moves = iter(walkthrough_of(task))
        while "YES or NO" not in actors.step([0], [next(moves)])[0].look:
            pass
        refused = actors.probe(0, ["north", "look", "take all", "yes", "no"])()
    assert refused.tolist() == [True, True, True, False, False]


@pytest.mark.parametrize("command", ["lift", "wear"])
def test_a_failed_peek_does_not_cost_the_step(quirky, command):
    with Actors(quirky, 2, hang_seconds=0.1) as actors:
        actors.reset([0, 1], [1, 1])
        before, _ = actors.step([0, 1], ["", ""])
        outcome, other = actors.step([0, 1], [command, "dig"])
        assert (actors.faults, actors.failed_peeks) == (0, 1)
        assert actors.step([0], ["drop"])[0].reply == "Dropped."
    assert (outcome.reward, outcome.fault, other.reward) == (5, False, 1)
    assert outcome.look == before.look
    assert outcome.inventory == ("Your burden is 1." if command == "lift" else before.inventory)


def test_hollywood_hijinx_survives_our_look(suite_path, play):
    task = load_task("game", suite_path("hollywood.z3"))
    outcomes = play(task, walkthrough_of(task), seed=7)
    assert (outcomes[-1].score, any(outcome.fault for outcome in outcomes)) == (150, False)


def test_a_status_line_is_not_shown_though_the_story_turns_the_screen_on(quirky, play):
    last = play(quirky, ["", "dig"])[-1]
    assert last[:3] == ("Gold.", "Cave\nIt is damp.", "Your burden is 0.")


@pytest.mark.parametrize("name", ["sherlock.z5", "hollywood.z3"])
def test_no_text_holds_a_status_line(suite_path, name):
    task = load_task("game", suite_path(name))
    with Actors(task, 1) as actors:
        outcomes = actors.reset([0], [0])
        outcomes += [actors.step([0], [move])[0] for move in walkthrough_of(task)[:40]]
    assert not any(re.search(r"\d:\d\d:\d\d|Moves:", "".join(seen[:3])) for seen in outcomes)


def test_balances_dictionary_plays_without_faults(suite_path):
    task, rng = load_task("game", suite_path("balances.z5"), "dictionary:1500"), random.Random(0)
    with Actors(task, 40) as actors:
        actors.reset(range(40), range(40))
        for _ in range(100):
            actors.step(range(40), rng.choices(task.commands, k=40))
        assert actors.faults == 0


def test_seed_zero_is_a_seed_like_any_other_in_a_strange_story(quirky, play):
    first, again, other = (play(quirky, ["", "roll", "roll"], seed) for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize("name", ["zork1.z5", "enchanter.z3"])  # Jericho plays 12 and 0.
def test_seed_zero_means_what_it_does_in_jericho(suite_path, play, name):
    import jericho

    plain, task = jericho.FrotzEnv(suite_path(name), seed=0), load_task("game", suite_path(name))
    plain.reset()
    commands = walkthrough_of(task)[:-1]  # Jericho shows a status line in the last reply.
    for command, outcome in zip(commands, play(task, commands, seed=0), strict=True):
        assert " ".join(outcome.reply.split()) in " ".join(plain.step(command)[0].split())


def test_the_table_of_stories_has_a_clean_row_and_a_refused_one(tmp_path):
    here = Path(__file__).parent
    (tmp_path / "broken.z5").write_bytes(b"not a story")
    (tmp_path / "demo.z3").write_bytes(load_task("demo").story.data)
    script = here.parents[1] / "experiments" / "stories" / "check.py"
    table = subprocess.check_output([sys.executable, script, tmp_path, "--steps=100"], text=True)
    broken, demo = table.splitlines()[2:]
    assert "Refused: " in broken
    assert re.search(r"\| 0 of \d+ \| ([1-9]\d*) of \1 \| 0 \|  \|$", demo)
