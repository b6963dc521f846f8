import numpy as np
import pytest

from ae_jax.agents.dqn.replay import Replay
from ae_jax.agents.dqn.samplers import Prioritised
from ae_jax.agents.dqn.tables import Memo
from ae_jax.core.transitions import Transitions


def filled(priority, count, capacity=50):
    replay = Replay(capacity, priority, networks=2)
    for numbers in np.arange(count).reshape(-1, 7):
        replay.add(
            Transitions(numbers, numbers, numbers, numbers + 1, numbers % 10 > 0, numbers < 0)
        )
    return replay


@pytest.mark.parametrize("priority", [0, 0.7])
@pytest.mark.parametrize("count", [21, 133])
def test_samples_are_the_newest_steps_and_stay_whole_across_the_write_position(priority, count):
    replay = filled(priority, count)
    for sampler in replay.samplers:
        places = sampler.sample(np.random.default_rng(0), 4000)
        assert set(replay.steps.s_tm1[places]) == set(range(max(0, count - 50), count))
        np.testing.assert_array_equal(replay.steps.s_t[places], replay.steps.s_tm1[places] + 1)


def test_half_of_the_papers_aen_batch_is_valid():
    replay = filled(0, 133)
    places = replay.samplers[1].sample(np.random.default_rng(0), 32)
    assert replay.steps.refused[places].sum() == 16


def test_priorities_set_the_odds():
    sampler = Prioritised(5000, exponent=0.5)
    sampler.note_errors(np.array([3, 40, 4999, 3]), np.array([100.0, 4.0, -9.0, 1.0]))
    places, counts = np.unique(sampler.sample(np.random.default_rng(0), 30_000), return_counts=True)
    assert list(places) == [3, 40, 4999]
    np.testing.assert_allclose(counts / 30_000, [1 / 6, 2 / 6, 3 / 6], atol=0.01)


def test_a_memo_computes_each_state_once_until_cleared():
    asked = []
    memo, compute = Memo((), int), lambda ids: asked.extend(ids) or ids * 10
    assert list(memo(compute, np.array([5, 2, 5]))) == [50, 20, 50]
    assert list(memo(compute, np.array([2, 900]))) == [20, 9000]
    memo.clear()
    memo(compute, np.array([2]))
    assert asked == [2, 5, 900, 2]


@pytest.mark.parametrize("known", [6, 50])
def test_a_memo_keeps_its_values_when_states_are_numbered_anew(known):
    memo = Memo((), int)
    memo(lambda ids: ids * 10, np.array([5, 2, 3]))
    memo.keep(~np.isin(np.arange(known), [1, 3]))
    assert memo.size == 2 * np.dtype(int).itemsize
    assert list(memo(np.negative, np.arange(5))) == [0, 20, -2, 50, -4]
