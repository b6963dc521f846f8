import numpy as np
import pytest

from ae_jax.agents.dqn import host
from ae_jax.agents.dqn.tables import BLANK
from ae_jax.core.jobs import Job
from ae_jax.games.actors import Actors

from ..support import opened


def trained(settings, steps, agent="ae", seed=0):
    return opened([Job("cell", settings, agent, seed)], steps)


def test_a_time_limit_is_not_terminal_and_no_stack_crosses_an_episode(small):
    with trained(small(horizon=3, frames=3, learn_after=1000), 120, "oracle") as one:
        steps, stacks = one.player.replay.steps, one.player.states.state()["stacks"]
        s_tm1, s_t = steps.s_tm1.reshape(6, 20), steps.s_t.reshape(6, 20)
        assert not steps.terminal.any()
        np.testing.assert_array_equal(s_tm1[[1, 2, 4, 5]], s_t[[0, 1, 3, 4]])
        assert (stacks[s_tm1[3], :2] == BLANK).all()
        assert (stacks[s_t[2]] != BLANK).all()  # the state reached, not the next episode's first


def test_every_episode_draws_its_own_seed_and_evaluation_uses_others(small, monkeypatch):
    seeds, reset = [], Actors.reset

    def noting(actors, slots, drawn):
        seeds.extend(drawn)
        return reset(actors, slots, drawn)

    monkeypatch.setattr(Actors, "reset", noting)
    for seed in (0, 1):
        with trained(small(horizon=2, learn_after=1000), 40, "vanilla", seed) as one:
            training = len(seeds)
            one.play(10)
            assert max(seeds[training - 40 : training]) < 2**30 <= min(seeds[training:])
    assert len(set(seeds)) == len(seeds) == 100
    with trained(small(horizon=2, learn_after=1000, game_seed=7), 40, "vanilla") as one:
        one.play(10)
    assert set(seeds[100:]) == {7}


def test_forgetting_unused_states_changes_no_stored_step(small, monkeypatch):
    settings, texts = small(frames=4, replay=200, learn_after=10**6, epsilon=1.0), []
    for clean_up_at in (10**9, 50):
        monkeypatch.setattr(host, "_FIRST_CLEAN_UP", clean_up_at)
        with trained(settings, 4000, "oracle") as one:
            states, steps = one.player.states.state(), one.player.replay.steps
            texts.append((states["frames"][states["stacks"][[steps.s_tm1, steps.s_t]]], states))
    np.testing.assert_array_equal(texts[0][0], texts[1][0])
    assert len(texts[1][1]["stacks"]) < 0.7 * len(texts[0][1]["stacks"])


def test_remembered_masks_follow_their_states_when_unused_ones_are_forgotten(small):
    with trained(small(frames=4, replay=200, refit_every=500), 1500) as one:
        agent, known = one.player, len(one.player.states)
        before = agent.eliminator(agent.replay.steps.s_t)
        agent._forget_unused_states()
        assert len(agent.states) < known and len(np.unique(before, axis=0)) > 1
        agent.eliminator._frozen = None  # so that none can be worked out anew
        np.testing.assert_array_equal(agent.eliminator(agent.replay.steps.s_t), before)


def test_the_audit_counts_against_the_games_own_signal(small):
    with trained(small(learn_after=1000), 2000, "oracle") as one:
        (row,) = one.evaluate()
        # Every game has just begun anew, but the sample is of the steps before.
        assert len(set(one.snapshot()[0]["agent.marked"])) > 2
        truth = np.array([one.env.probe(slot, one.task.commands)() for slot in range(20)])
    assert row["admissible"] == len(one.task.useful)
    eliminated = ~np.isin(range(truth.shape[1]), one.task.useful)
    expected = (truth & eliminated).sum() / truth.sum()
    assert row["invalid_eliminated"] == pytest.approx(expected, abs=0.01)
