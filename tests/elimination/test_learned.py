"""The pure functions, against rules whose truth is known."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ae_jax import elimination
from ae_jax.elimination import MaskLearner, calibration, memory, replay, retries
from ae_jax.errors import UserError

COPIES = 16


@functools.cache
def walker(learner, observe, valid):
    """An agent that draws from its mask. With the chance `noise` the signal is a coin's."""

    def walk(state, rounds, noise, refusing):
        def one_round(number, state):
            keys = jax.random.split(jax.random.fold_in(jax.random.key(1), state.steps), 4)
            seen = observe(keys[0], COPIES)
            masks = learner.masks(state, seen, keys[1])
            actions = jax.random.categorical(keys[2], elimination.masked_logits(0.0 * masks, masks))
            tossed, coin = jax.random.uniform(keys[3], (2, COPIES))
            refused = ~valid(seen, state.steps)[jnp.arange(COPIES), actions]
            signals = jnp.where(tossed < noise, coin < refusing, refused)
            return learner.update(state, seen, actions, signals)

        return jax.lax.fori_loop(0, rounds, one_round, state)

    init = jax.jit(lambda: learner.init(jax.random.key(0), observe(jax.random.key(0), 1)))
    return init, jax.jit(walk)


def judged(learner, observe, valid, steps, noise=0.0, refusing=0.5):
    """Returns the shares of invalid and valid pairs eliminated in fresh states, and the stats."""
    init, walk = walker(learner, observe, valid)
    state, seen = walk(init(), steps // COPIES, noise, refusing), observe(jax.random.key(2), 500)
    masks, truth = jax.device_get((jax.jit(learner.masks)(state, seen), valid(seen, steps)))
    masks, truth = masks[truth.any(1)], truth[truth.any(1)]  # a mask is never empty
    return 1 - masks[~truth].mean(), 1 - masks[truth].mean(), learner.stats(state)


def picture(key, count):
    pixels, noise = jax.random.uniform(key, (2, count, 3, 3))
    return {"image": (pixels > 0.5) * 255, "noise": noise[:, 0]}


def neighbours_differ(seen, steps):
    rows = seen["image"] > 0
    return (rows[:, :, 1:] ^ rows[:, :, :-1]).reshape(len(rows), 6)


XOR = MaskLearner(6), picture, neighbours_differ


def test_it_learns_what_is_not_linear_from_a_dict_with_an_image():
    invalid, valid, stats = judged(*XOR, 8000)
    assert invalid > 0.95 and valid < 0.02
    assert stats["steps"] == 8000 and stats["share_eliminated"] == pytest.approx(0.5, abs=0.1)
    assert stats["retries"] > stats["retries_worked"] >= 0


def test_it_sees_through_noise():
    invalid, valid, _ = judged(*XOR, 24_000, noise=0.2)
    assert invalid > 0.8 and valid < 0.05


@pytest.mark.parametrize("refusing", [0.1, 0.5, 0.9, 1.0])
def test_a_signal_that_nothing_predicts_eliminates_nothing(refusing):
    assert judged(*XOR, 4000, noise=1.0, refusing=refusing)[:2] == (0, 0)


def test_factors_share_their_evidence():
    def switches(key, count):
        return jax.random.bernoulli(key, 0.7, (count, 10))

    def first_factor_is_on(seen, steps):
        return jnp.repeat(seen, 100, axis=1)

    # Most of the 1,000 actions have been refused once or never, which alone eliminates none.
    invalid, valid, _ = judged(MaskLearner([10, 10, 10]), switches, first_factor_is_on, 3200)
    assert invalid > 0.8 and valid < 0.05


def test_an_action_that_begins_to_work_is_found_again():
    def number(key, count):
        return jax.random.randint(key, (count,), 0, 5)

    def late(seen, steps):
        return (seen[:, None] == jnp.arange(8)) | ((jnp.arange(8) == 7) & (steps > 2000))

    case = MaskLearner(8, num_states=5), number, late
    assert judged(*case, 2000)[:2] == (1, 0)
    invalid, valid, stats = judged(*case, 40_000)
    assert (invalid, valid) == (1, 0) and stats["retries"] < 0.02 * 40_000


def test_a_retry_is_one_eliminated_action_as_often_as_its_rate_says():
    masks = np.tile([True, True, False, False], (20_000, 1))
    shown = retries.with_retries(jax.random.key(0), masks, np.array([9, 9, 0.1, 0.3]))
    kinds, counts = np.unique(shown, axis=0, return_counts=True)
    assert kinds.tolist() == [[0, 0, 0, 1], [0, 0, 1, 0], [1, 1, 0, 0]]
    np.testing.assert_allclose(counts / len(masks), [0.15, 0.05, 0.8], atol=0.01)


def test_the_warm_up_takes_the_least_tried_action_that_is_owed_a_try_and_ends():
    admissible = np.tile([True, True, False], (3, 1))
    tries = np.array([[4, 4, 1], [4, 3, 1], [1, 1, 0]], np.uint8)
    during, after = (
        retries.with_warm_up(jax.random.key(0), admissible, admissible, tries, jnp.int32(steps))
        for steps in (19_999, 20_000)
    )
    assert during.tolist() == [[1, 1, 0], [0, 1, 0], [0, 0, 1]]
    assert (after == admissible).all()


def test_the_threshold_counts_from_the_signals_noise():
    def admissible(*rates):
        tries, refusals = np.zeros((2, len(calibration.init().tries)))
        tries[2:5], refusals[2:5] = 1e6, np.multiply(rates, 1e6)
        verdict = calibration.judge(calibration.Tallies(tries, refusals), 0.5, 0.6, 0.1)
        return verdict.admissible[2:5].tolist()

    assert admissible(0, 0.59, 0.61) == [True, True, False]
    assert admissible(0.5, 0.79, 0.81) == [True, True, False]  # 0.5 + 0.6 × 0.5


def test_the_memory_counts_pairs_and_gives_a_row_to_its_latest_state():
    held = memory.init(3, num_states=4)
    for keys, actions, refused in ([1, 2], [0, 2], [1, 0]), ([1, 6], [0, 1], [1, 1]):
        rows = memory.recall(held, jnp.array(keys, jnp.uint32))
        held = memory.record(held, rows, jnp.array(actions), jnp.array(refused), jnp.ones(2, bool))
    rows = memory.recall(held, jnp.array([1, 2, 6], jnp.uint32))
    assert rows.visits.tolist() == [2, 0, 1]
    assert rows.balance.tolist() == rows.tries.tolist() == [[2, 0, 0], [0, 0, 0], [0, 1, 0]]
    assert len(np.unique(memory.keys_of(jnp.eye(2000)))) == 2000


def test_the_replay_draws_a_rare_success_as_often_as_a_common_one():
    actions, refused = np.r_[1, [0] * 5000, 2, 2], np.r_[[False] * 5001, True, False]
    rows, counted = np.arange(5003.0, dtype=np.float32)[:, None], np.arange(5003) < 5002
    held = replay.add(replay.init(3, rows), rows, actions, refused, counted)
    seen, drawn, signals = replay.sample(held, jax.random.bits(jax.random.key(0), (2, 4000)))
    np.testing.assert_allclose(np.bincount(drawn) / 4000, [0.25, 0.25, 0.5], atol=0.02)
    places = np.asarray(seen[:, 0], int)
    assert (actions[places] == drawn).all() and (refused[places] == signals).all()


def test_masked_logits_have_a_finite_entropy_and_no_gradient_where_masked():
    def entropy(logits):
        log_p = jax.nn.log_softmax(
            elimination.masked_logits(logits, jnp.array([True, False, True]))
        )
        return -(jnp.exp(log_p) * log_p).sum()

    value, gradient = jax.value_and_grad(entropy)(jnp.array([1.0, 50.0, 1.0]))
    assert value == pytest.approx(np.log(2)) and gradient.tolist() == [0, 0, 0]


def test_sizes_are_refused_before_anything_is_allocated():
    with pytest.raises(UserError, match="1 to 65,536 actions"):
        MaskLearner([1000, 1000])
    with pytest.raises(UserError, match="features are too many"):
        MaskLearner(60_000).init(jax.random.key(0), np.zeros((1, 10_000)))
