"""One contract for every environment, one for every agent, and one for every eliminator."""

import contextlib
import functools

import jax
import numpy as np
import pytest

from ae_jax import agents, elimination
from ae_jax.core import snapshots
from ae_jax.elimination.by_words import WordEliminator
from ae_jax.elimination.wording import Wording
from ae_jax.envs.opening import open_environment
from ae_jax.envs.own.intake import receive

from ..runs.support import DEMO, FRONTIER, SHARED, VANILLA
from ..support import jobs_of, opened, train
from . import worlds
from .code import Hashing

pytestmark = pytest.mark.usefixtures("warm_trial")
GRID, GAME = {"grid_size": 4, "categories": 2}, {"task": "demo", "horizon": 10}
OWN = {"table": worlds.Corridor, "vectors": worlds.VectorCorridor, "gym": worlds.gym_corridor}
MLP = {"games": 4, "learn_after": 8, "update_every": 4, "target_every": 16, "replay": 40}
MLP |= {"batch": 8, "q_units": 4, "hidden": 4}
AEN = {"agents": "ae", "refit_every": 24, "aen_units": 4}
PPO = {"learner": "ppo", "games": 4, "rollout": 8, "batch": 16, "hidden": 4}
AGENTS = {
    **{f"{m} table": ("", GRID | {"agents": m}) for m in ("ae", "vanilla", "oracle")},
    "ae own table": ("table", {"agents": "ae"}),
    "ae compiled": ("vectors", MLP | AEN | {"valid_weight": "ratio", "beta": "theory"}),
    "oracle compiled": ("", GRID | MLP | {"agents": "oracle", "learner": "dqn"}),
    "ae calibrated compiled": ("vectors", MLP | {"agents": "ae"}),
    "ae calibrated gym": ("gym", MLP | {"agents": "ae"}),
    "ae ppo": ("vectors", PPO | {"agents": "ae"}),
    "vanilla ppo": ("", GRID | PPO | {"agents": "vanilla"}),
    "ae gym": ("gym", MLP | AEN),
    "vanilla gym": ("gym", MLP | {"agents": "vanilla"}),
    "ae game": ("", DEMO),
    "vanilla game": ("", VANILLA),
    "oracle game": ("", VANILLA | {"agents": "oracle"}),
    "shared game": ("", SHARED),
    "frontier game": ("", FRONTIER),
    **{f"own {env}": (env, {"agents": [Hashing], "games": 4}) for env in OWN},
    "own grid": ("", GRID | {"agents": [Hashing], "games": 4}),
    "own game": ("", GAME | {"agents": [Hashing], "games": 4}),
}


@functools.cache
def received(env):
    return receive(OWN[env]) if env else None


def copied(arrays):
    return {name: array.copy() for name, array in arrays.items()}


def test_the_contract_covers_every_agent_and_learner():
    assert {name.split()[0] for name in AGENTS} == {*agents.NAMES, "own"}
    jobs = [jobs_of(received(env), **given)[0] for env, given in AGENTS.values()]
    assert {getattr(job.settings, "learner", None) for job in jobs} == {*agents.LEARNERS, None}


@pytest.mark.parametrize("name", [*OWN, "grid", "game"])
def test_an_environment_repeats_itself_and_its_slots_and_probes_disturb_nothing(name):
    own = received(name) if name in OWN else None
    (job,) = jobs_of(own, agents="ae", **{"grid": GRID, "game": GAME}.get(name, {}))
    (task, env), (_, other) = open_environment(job, 3), open_environment(job, 3)
    rng, commands = np.random.default_rng(0), list(task.commands)[:8]

    def step(env, slots, command):
        env.submit(slots, [command] * len(slots))
        return env.collect()[-1]

    with contextlib.closing(env), contextlib.closing(other):
        np.testing.assert_equal(
            tuple(env.reset([0, 1, 2], [3, 4, 5])[2]), tuple(other.reset([1], [5])[0])
        )
        slot, signals = 1, set()
        for number in range(40):
            if number == 20:
                saved = copied(snapshots.flatten({"env": env.snapshot()}))
                other.restore(snapshots.unflatten({"env": other.snapshot()}, saved)["env"])
                slot = 2
            action, invalid = rng.integers(len(commands)), env.probe(2, commands)()
            outcome = step(env, [2], commands[action])
            np.testing.assert_equal(tuple(outcome), tuple(step(other, [slot], commands[action])))
            assert outcome.refused == invalid[action] and isinstance(outcome.reward, float)
            signals.add(outcome.refused)
            env.reset([0], [number + 1])
            step(env, [0], commands[0])
            if outcome.terminal or outcome.truncated:
                env.reset([2], [number + 1])
                other.reset([slot], [number + 1])
        assert signals == {False, True} and env.faults == 0


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_resumes_exactly_and_its_policy_needs_only_its_snapshot(name):
    env, given = AGENTS[name]
    (job,) = jobs = jobs_of(received(env), **given)
    agent = agents.of(job)
    assert (
        agent.memory(job.settings | ({"num_actions": 1, "word_width": 1} if "game" in name else {}))
        >= 0
    )
    with opened(jobs, 100) as first, opened(jobs) as second:
        (row,) = first.evaluate()
        assert np.isfinite(row["eval_return"]) and row["admissible"] > 0 and row["refused"] <= 1
        second.restore(100, [copied(first.snapshot()[0])])
        first.play(2), first.details(0)  # neither may change what is learned
        rows = [train(one, 200).evaluate() for one in (first, second)]
        assert rows[0] == rows[1] and first.play(2) == second.play(2)
        (saved,) = map(copied, second.snapshot())
        np.testing.assert_equal(first.snapshot(), [saved])
    task, env = open_environment(job, 1)
    with contextlib.closing(env):
        (seen,) = env.reset([0], [1])
    batch = [[seen]] * 2 if "game" in name else np.array([seen.observation] * 2)
    judged = agent.policy(job, saved)(batch)
    assert {np.shape(part) for part in jax.tree.leaves(judged)} == {(2, len(task.commands))}
    assert judged.mask.any(1).all()
    assert (judged.estimate is None) == (job.agent in ("vanilla", "oracle", "hashing"))


@contextlib.contextmanager
def eliminators(name):
    """Yields two new eliminators, a state, and what shows them steps in it."""
    if name in ("ae", "shared"):
        jobs = jobs_of(**{"ae": DEMO, "shared": SHARED}[name])
        with opened(jobs) as first, opened(jobs) as second:
            player = first.player

            def show(state, actions, refused):
                s = np.full(len(actions), state)
                player.store(type(player.replay.steps)(s, actions, 0.0 * s, s, refused, refused))

            yield player.eliminator, second.player.eliminator, int(player.state()["ids"][0]), show
        return
    calibrated = functools.partial(elimination.CalibratedEliminator, elimination.MaskLearner(6, 5))
    wording = Wording([f"verb{n} thing" for n in range(6)], str)
    make, state = {
        "counts": (lambda: elimination.CountEliminator(6), 3),
        "calibrated": (lambda: calibrated().started(np.zeros((1, 1), int)), 3),
        "words": (lambda: WordEliminator(wording, 0.012, 0.6, 0.1), wording.scene("A\nthing", "")),
    }[name]
    first = make()

    def show(state, actions, refused):
        for action, signal in zip(actions.tolist(), refused.tolist(), strict=True):
            first.observe(
                np.array([state]) if name == "calibrated" else [state], [action], [signal]
            )

    yield first, make(), state, show


@pytest.mark.parametrize("name", ["counts", "calibrated", "words", "ae", "shared"])
def test_an_eliminator_judges_candidates_as_it_does_all_and_saves_what_it_learned(name):
    with eliminators(name) as (eliminator, fresh, state, show):
        assert eliminator.judge(state, np.arange(6)).admissible.all()
        actions = np.tile([1, 4], 50)
        show(state, actions, actions == 1)
        eliminator.refit()
        every, some = (eliminator.judge(state, c) for c in (np.arange(6), np.array([4, 1])))
        assert some.admissible.tolist() == [True, False]
        np.testing.assert_allclose(np.array(every)[:, [4, 1]], some, atol=1e-5)
        saved = copied(snapshots.flatten({"e": eliminator.state()}))
        fresh.load(snapshots.unflatten({"e": fresh.state()}, saved)["e"])
        np.testing.assert_equal(fresh.judge(state, np.arange(6)), every)
