import copy
import itertools
import random
import subprocess
import sys

import numpy as np
import pytest
from jericho import FrotzEnv

from ae_jax.errors import UserError
from ae_jax.games import ValidActions
from ae_jax.games.action_sets import DEMO_USEFUL
from ae_jax.games.story import DEMO_PATH
from ae_jax.gym import GameEnv

pytestmark = pytest.mark.filterwarnings("ignore::jericho.UnsupportedGameWarning")


def opened(path, *commands, seed=1):
    env = FrotzEnv(str(path), seed)
    env.reset()
    for command in commands:
        env.step(command)
    return env


def views_after(env, commands):
    """What a player sees after each command, where that is something new."""

    def view():
        return env.step("look")[0].split("\n", 1)[1], env.step("inventory")[0].split("\n", 1)[1]

    state, before, views = env.get_state(), view(), set()
    for command in commands:
        env.set_state(state)
        env.step(command)
        views.add(view())
    env.set_state(state)
    return views - {before}


def test_on_a_story_without_bindings_it_has_every_effect_of_a_long_list(demo):
    env, rng = opened(DEMO_PATH), random.Random(0)
    assert env.get_valid_actions() == []
    seen = 0
    with ValidActions(env) as valid_actions:
        for _ in range(25):
            listed, expected = valid_actions(), views_after(env, demo.commands)
            assert expected <= views_after(env, listed)
            assert len(listed) <= 2 * len(expected) + 1
            seen += len(expected)
            env.step(rng.choice(listed))
    assert seen > 25


def test_its_lists_lead_to_the_demos_goal_in_whole_words():
    with GameEnv("demo", valid_actions=True, horizon=10_000) as env:
        rng, played = random.Random(0), set()
        listed, done = env.reset(seed=0)[1]["valid_actions"], False
        while not done:
            played.add(command := rng.choice([c for c in listed if c not in played] or listed))
            _, _, done, truncated, info = env.send(command)
            assert not truncated
            listed = info["valid_actions"]
    assert info["is_success"] and listed == []
    assert {"take key", "open chest", "take oil"} <= played & set(DEMO_USEFUL)


def test_the_users_game_is_untouched_and_followed():
    env = opened(DEMO_PATH)
    start = env.get_state()
    with ValidActions(env) as valid_actions:
        first = valid_actions()
        assert all(map(np.array_equal, env.get_state(), start, strict=True))
        env.step(first[0])
        later, second = env.get_state(), valid_actions()
        assert second != first
        env.reset()
        assert valid_actions() == first
        assert valid_actions(opened(DEMO_PATH, first[0])) == second
        env.set_state(later)
        assert valid_actions() == second


def test_a_hang_or_a_crash_costs_only_that_command_and_only_once(faulty_path, monkeypatch):
    with ValidActions(opened(faulty_path), hang_seconds=0.1) as valid_actions:
        assert "count" in (listed := valid_actions())
        assert not {"hang", "halt", "crash"} & set(listed)
        monkeypatch.setattr(subprocess, "Popen", None)  # A fault would need a new process.
        assert all(valid_actions() == listed for _ in range(4))


def test_a_fork_gets_a_process_of_its_own():
    program = f"""
import os, jericho, sys
from ae_jax.games import ValidActions
env = jericho.FrotzEnv({str(DEMO_PATH)!r})
valid_actions = ValidActions(env)
first, child = valid_actions(), os.fork()
if not child:
    env.step(first[0])
assert all((valid_actions() == first) == bool(child) for _ in range(50))
assert not child or os.wait()[1] == 0
assert not {{"jax", "spacy"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-W", "ignore", "-c", program], check=True, timeout=60)


def count_tries(valid_actions, monkeypatch):
    tried, trials = [], valid_actions._search._trials
    play = trials.play
    monkeypatch.setattr(trials, "play", lambda *given: tried.extend(given[1]) or play(*given))
    return valid_actions(), len(tried)


def test_what_it_has_learned_is_saved_and_spares_tries(tmp_path, monkeypatch):
    env = opened(DEMO_PATH)
    with ValidActions(env) as new, ValidActions(env) as loaded:
        listed, tries = count_tries(new, monkeypatch)
        new.save(tmp_path / "learned")
        again, fewer = count_tries(loaded.load(tmp_path / "learned"), monkeypatch)
    assert again == listed
    assert fewer < tries / 2


def test_mistakes_are_named_and_lose_nothing(tmp_path, faulty_path):
    with pytest.raises(UserError, match=r"takes a jericho\.FrotzEnv, not a str"):
        ValidActions("zork1.z5")
    with pytest.raises(UserError, match="hang_seconds"):
        ValidActions(opened(DEMO_PATH), hang_seconds=0)
    ValidActions(opened(faulty_path)).save(tmp_path / "other")
    (tmp_path / "cut").write_bytes((tmp_path / "other").read_bytes()[:200])
    with ValidActions(opened(DEMO_PATH)) as valid_actions:
        listed = valid_actions()
        for name, cause in ("other", "was not saved by"), ("cut", "Cannot read"), ("no", "No such"):
            with pytest.raises(UserError, match=cause):
                valid_actions.load(tmp_path / name)
        with pytest.raises(UserError, match="Make another for"):
            valid_actions(opened(faulty_path))
        assert valid_actions() == listed


def test_a_game_has_the_list_only_if_asked_and_a_copy_has_it_too():
    with GameEnv("demo") as plain, GameEnv("demo", valid_actions=True) as env:
        assert "valid_actions" not in plain.reset()[1] | plain.step(0)[4]
        command = env.reset(seed=1)[1]["valid_actions"][0]
        with copy.deepcopy(env) as twin:
            assert twin.send(command)[4] == env.send(command)[4]


@pytest.fixture
def zork(suite_path):
    return opened(suite_path("zork1.z5"), seed=None)


def test_in_zork_it_has_what_trying_every_template_finds(zork):
    for command in zork.get_walkthrough()[:8]:  # to the kitchen window
        zork.step(command)
    zork.step("enter window")
    things = str.split("egg table sack bottle water window chimney all")
    every = zork._filter_candidate_actions(zork.act_gen.generate_actions(things), use_ctypes=True)
    with ValidActions(zork) as valid_actions:
        listed = valid_actions()
    ours = zork._filter_candidate_actions(listed, use_ctypes=True)
    assert len(every) > 10 and every.keys() <= ours.keys()
    assert all(len(commands) == 1 for commands in ours.values())
    assert {"take bottle", "drop egg", "close window", "west"} <= set(listed)


def test_in_zork_the_walkthrough_is_listed_and_its_words_are_whole(zork):
    words = set()
    with ValidActions(zork) as valid_actions:
        for command in zork.get_walkthrough()[:24]:
            listed = valid_actions()
            words.update(itertools.chain(*map(str.split, listed)))
            played = zork._filter_candidate_actions([command], use_ctypes=True)
            assert played.keys() <= zork._filter_candidate_actions(listed, use_ctypes=True).keys()
            zork.step(command)
    assert "lantern" in words and "lanter" not in words
