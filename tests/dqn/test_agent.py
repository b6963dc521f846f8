"""The agent in probe worlds whose values are known."""

import types

import numpy as np
import pytest

from ae_jax.agents.dqn import update
from ae_jax.agents.dqn.host import DqnPlayer
from ae_jax.agents.dqn.tables import BLANK
from ae_jax.core.jobs import Job
from ae_jax.core.transitions import Transitions
from ae_jax.runs.values import resolve

TASK = types.SimpleNamespace(commands=("north", "south", "xyzzy"), useful=(0, 1))


def taught(settings, screen, name, rows, rounds=500):
    """Returns an agent that has learned from rows of (s, a, r, s', refused, terminal)."""
    agent = DqnPlayer(Job("", settings, name, 0), TASK)
    rooms = agent.states.after(np.array([BLANK] * 2), [screen("red hall"), screen("blue cellar")])
    s_tm1, a, r, s_t, refused, terminal = map(np.array, zip(*rows * 20, strict=True))
    agent.store(Transitions(rooms[s_tm1], a, r, rooms[s_t], refused > 0, terminal > 0))
    rng = np.random.default_rng(0)
    for step in range(20, 20 * rounds, 20):
        agent.learn(step, step + 20, rng)
    return agent, rooms


def acted(agent, state, step, rounds):
    agent._ids[:], rng = state, np.random.default_rng(0)
    return np.ravel([agent.act(slice(20), step, rng) for _ in range(rounds)])


# The refused action pays best, so it shows wherever the mask is missing.
CORRIDOR = [
    (0, 0, 0.0, 1, 0, 0),
    (0, 1, 0.1, 0, 0, 1),
    (0, 2, 0.9, 0, 1, 1),
    (1, 0, 0.5, 1, 0, 1),
    (1, 1, 0.0, 0, 0, 0),
    (1, 2, 1.0, 1, 1, 1),
]


@pytest.mark.parametrize(
    ("name", "mask_in", "ahead", "greedy"),
    [
        ("ae", "both", 0.5, 0),
        ("oracle", "both", 0.5, 0),
        ("vanilla", "both", 1.0, 2),
        ("ae", "acting", 1.0, 0),
        ("ae", "targets", 0.5, 2),
    ],
)
def test_the_mask_holds_in_greedy_choice_random_choice_and_target(
    small, screen, name, mask_in, ahead, greedy
):
    settings = small(mask_in=mask_in, unmasked_exploration=0.0, epsilon=0.0)
    agent, rooms = taught(settings, screen, name, CORRIDOR)
    # Q learns from every step, also those of an eliminated action.
    np.testing.assert_allclose(
        agent.judge_states(rooms[:1]).values[0], [0.8 * ahead, 0.1, 0.9], atol=0.03
    )
    assert set(acted(agent, rooms[0], settings.epsilon_steps, 5)) == {greedy}
    assert set(acted(agent, rooms[0], 0, 5)) == {0, 1, greedy}


def test_when_all_is_refused_everything_is_admissible_and_targets_are_finite(small, screen):
    agent, rooms = taught(small(), screen, "ae", [(0, a, -0.1, 0, 1, 0) for a in range(3)])
    _, mask, estimate, width = agent.judge_states(rooms[:1])
    assert (estimate - width > 0.6).all() and mask.all()
    np.testing.assert_allclose(agent.judge_states(rooms[:1]).values[0], -0.1 / (1 - 0.8), atol=0.03)


def test_the_aid_lets_random_steps_try_eliminated_actions(small, screen):
    agent, rooms = taught(small(unmasked_exploration=0.3), screen, "ae", CORRIDOR, rounds=40)
    actions = acted(agent, rooms[0], 0, 150)
    assert np.mean(actions == 2) == pytest.approx(0.1, abs=0.02)


def test_the_novelty_bonus_falls_with_visits_and_ends_with_the_episode(small, screen):
    agent, _ = taught(small(novelty=0.5, discount=0.0), screen, "vanilla", CORRIDOR, rounds=0)
    np.testing.assert_allclose(agent.targets(np.array([0, 1])), [0.5 / np.sqrt(61), 0.1], 1e-6)


def test_updates_never_compile_again(small, screen):
    def compiled(rounds):
        agent, _ = taught(small(), screen, "ae", CORRIDOR, rounds=rounds)
        return [descend._cache_size() for descend in update.descents(agent._model)]

    assert [0, 0] < compiled(3) == compiled(60)


def test_the_update_reuses_its_memory(small, screen):
    agent, _ = taught(small(), screen, "ae", CORRIDOR, rounds=2)
    before = agent.state()["weights"].q.params["params"]["head"]
    agent.learn(40, 60, np.random.default_rng(0))
    assert before.is_deleted()


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_reaching_the_troll_beats_dying(preset):
    s = resolve({"task": "troll", "preset": preset})

    def value(rewards):
        scaled = np.clip(rewards, s.min_reward, s.max_reward) / s.max_reward
        return scaled @ s.discount ** np.arange(len(rewards))

    assert value([-1] * 11 + [99]) > value([-11])
