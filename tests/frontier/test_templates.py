import collections
import io

import numpy as np
import pytest

import ae_jax
from ae_jax.agents.frontier.episode import Episode
from ae_jax.cli.main import main
from ae_jax.errors import UserError
from ae_jax.games.actors import Actors, Outcome
from ae_jax.games.story import DEMO_PATH
from ae_jax.gym import GameEnv

from ..support import jobs_of
from .support import opened, train


def test_it_wins_the_demo_by_playing_and_sooner_than_without_elimination(monkeypatch):
    sent, submit, solved = [], Actors.submit, {}
    monkeypatch.setattr(Actors, "restore", None)
    monkeypatch.setattr(Actors, "submit", lambda *given: (sent.extend(given[2]), submit(*given)))
    for mask_in in ("both", "none"):
        with opened(actions="templates", mask_in=mask_in) as one:
            train(one, 6000)
            assert len(sent) == 6000
            solved[mask_in] = one.evaluate()[0]["eval_success"]
            sent.clear()
    assert solved == {"both": 1, "none": 0}


def test_it_passes_the_oracles_agent_in_zork(zork_path):
    with opened(task="game", story=zork_path, horizon=100) as one:
        train(one, 150_000)
        assert np.mean([score for *_, score in one.play(10)[0]]) > 32.6


def test_idling_lets_no_time_pass_in_zork(zork_path):
    with opened(task="game", story=zork_path) as one:
        (opening,) = one.env.reset([0], [1])
        idle = one.task.commands[one.player.search.policy(opening).act(opening)]
        replies = [one.env.step([0], [command])[0].reply for command in (idle, idle, "score")]
    assert "in 0 moves" in replies[-1]


def test_templates_are_the_default_of_a_game_for_frontier_alone():
    def actions(agents):
        return {
            job.settings.actions for job in jobs_of(task="game", story=DEMO_PATH, agents=agents)
        }

    assert actions("frontier") == {"templates"} and actions("frontier,shared") == {None}
    with pytest.raises(UserError, match="`shared` needs a list of commands"):
        jobs_of(task="demo", actions="templates", agents="frontier,shared")


def explored(*turns):
    """Returns the commands in the trajectory after these commands, replies and looks."""
    with opened(actions="templates") as one:
        search, space = one.player.search, one.task.commands
    episode = Episode("Gate\nIt is shut.", "", returning=False)
    for command, reply, look in turns:
        outcome = Outcome(reply, look or episode.look, "", 0, -1.0, False, False, False, False)
        search.observe(episode, space.index(command), outcome)
    return [space[step.action] for step in episode.trajectory], episode


def test_a_step_with_no_visible_effect_is_kept_only_before_a_discovery():
    ring = [("ring bell", "Dong.", None)] * 2
    away, back = ("north", "Yard", "Yard\nIt is wide."), ("south", "Gate", "Gate\nIt is shut.")
    assert explored(*ring, away)[0] == ["ring bell", "north"]
    assert explored(away, back, *ring, away)[0] == ["north"]


def test_a_repeat_that_gets_another_reply_shows_a_hidden_change():
    commands, episode = explored(
        ("unlock door", "Click.", None),
        ("unlock door", "It was unlocked.", None),
        ("north", "Yard", "Yard\nIt is wide."),
    )
    assert commands == ["unlock door", "north"] and not episode.doubts


def test_in_a_maze_it_takes_all_known_directions_alike():
    with opened(actions="templates", frontier_wander=1) as one:
        search, space = one.player.search, one.task.commands
    model, episode = search.knowledge.model, Episode("Maze\nAll alike.", "", returning=False)
    model.move_actions |= set(map(space.index, ("north", "up", "go boat")))
    model.mazes.add(episode.view.place)
    search.knowledge.repertoire.pressing = lambda scene, rng: None
    rng = np.random.default_rng(0)
    taken = collections.Counter(space[search.act(episode, rng)] for _ in range(400))
    assert taken == pytest.approx({"north": 200, "up": 200}, abs=30)


@pytest.mark.usefixtures("warm")
def test_a_run_says_why_commands_are_dropped_and_its_policy_plays(tmp_path, capsys, monkeypatch):
    settings = {"task": "demo", "actions": "templates", "agents": "frontier", "seeds": 1}
    run = ae_jax.train(tmp_path, steps=8000, **settings)
    assert "it was tried" in (tmp_path / "report.html").read_text()

    policy, total = run.policy("frontier"), 0
    with GameEnv("demo", actions="templates") as env:
        seen, over = [env.reset(seed=0)[0]], False
        judged = policy.judge(seen)
        assert judged.actions[0] == policy.act(seen) and judged.mask[0]
        assert ((judged.reasons == "") == judged.mask).all() and not judged.mask.all()
        while not over:
            observation, reward, won, cut, _ = env.step(policy.act(seen))
            seen, total, over = [*seen, observation], total + reward, won or cut
        assert won and total > 100
        assert policy.act([seen[:1], seen[:4]]).tolist() == [policy.act(seen[:n]) for n in (1, 4)]

    monkeypatch.setattr("sys.stdin", io.StringIO("eat boat\neat kettle\ndance\n"))
    assert main(["play", str(tmp_path), "--interactive"]) == 0
    shown = capsys.readouterr().out
    assert "[eliminated: value 0.000, it was tried]" in shown
    assert "[eliminated: its phrases are not the names of things in view]" in shown
    assert "[no verdict" in shown
