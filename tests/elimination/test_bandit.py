import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ae_jax import elimination
from ae_jax.elimination import counts, rule


def exact(features, actions, signals, num_actions, ridge, x, beta=0.5):
    """The textbook form, in float64: estimates, widths and log(det V / det λI)."""
    features, x = np.asarray(features, np.float64), np.asarray(x, np.float64)
    rows = []
    for action in range(num_actions):
        mine = features[actions == action]
        gram = ridge * np.eye(len(x)) + mine.T @ mine
        theta = np.linalg.solve(gram, mine.T @ signals[actions == action])
        width = np.sqrt(beta * x @ np.linalg.solve(gram, x))
        rows.append((theta @ x, width, np.linalg.slogdet(gram / ridge)[1]))
    return np.array(rows).T


def sample(seed, count, num_actions, width):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(count, width)).astype(np.float32)
    return features, rng.integers(0, num_actions, count), rng.integers(0, 2, count).astype(float)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("pieces", [1, 4])
def test_equals_float64(seed, pieces):
    data = sample(seed, 1200, 5, 6)
    bandit = elimination.init(6, 6, ridge=0.3)  # the last action is never taken
    for part in zip(*(np.split(column, pieces) for column in data), strict=True):
        bandit = elimination.update(bandit, *part)
    x = data[0][0]
    estimate, width, log_det = exact(*data, 6, 0.3, x)
    for form in (bandit, elimination.freeze(bandit)):
        np.testing.assert_allclose(elimination.bounds(form, x, 0.5), [estimate, width], atol=2e-5)
    radius = 0.5 * np.sqrt(2 * np.log(np.exp(log_det / 2) / (0.05 / 6))) + np.sqrt(0.3) * 2
    np.testing.assert_allclose(elimination.theoretical_beta(bandit, 0.5, 2, 0.05), radius**2, 1e-5)


def test_four_refusals_eliminate():
    # n/(n + 0.1) − sqrt(0.5/(n + 0.1)) is 0.566 at n = 3 and 0.626 at n = 4.
    bandit, x = elimination.init(2, 2, ridge=0.1), jnp.array([1.0, 0.0])
    kept = []
    for _ in range(4):
        bandit = elimination.update(bandit, x[None], jnp.array([0]), jnp.array([1]))
        kept.append(bool(elimination.admissible(bandit, x, beta=0.5, threshold=0.6)[0]))
    assert kept == [True, True, True, False]
    assert elimination.admissible(bandit, jnp.array([0.0, 1.0])).all()


def test_everything_is_admissible_when_nothing_is():
    ones = jnp.ones(40)
    bandit = elimination.update(elimination.init(2, 1), ones[:, None], jnp.arange(40) % 2, ones)
    assert elimination.admissible(bandit, jnp.ones(1)).all()


def test_weights_count_as_repeats_and_padding_is_ignored():
    features, actions, signals = sample(0, 30, 3, 4)
    repeats = np.arange(30) % 4
    actions[:5] = [-1, 3, -1, 7, -2]
    weighted = elimination.update(elimination.init(3, 4), features, actions, signals, repeats)
    repeated = (np.repeat(column, repeats, axis=0) for column in (features, actions, signals))
    expected = exact(*repeated, 3, 0.1, features[0])[:2]
    np.testing.assert_allclose(elimination.bounds(weighted, features[0]), expected, atol=1e-5)


def test_stays_definite_where_a_float32_gram_matrix_does_not():
    rng = np.random.default_rng(0)
    states = rng.uniform(0, 5, (3, 20)).astype(np.float32)
    weights, signals = np.array([3e7, 2e7, 1.0]), np.array([1.0, 1.0, 0.0])
    gram = np.float32(0.1) * np.eye(20, dtype="f") + (states.T * weights.astype("f")) @ states
    assert np.linalg.eigvalsh(gram.astype(float)).min() < 0
    bandit = elimination.update(elimination.init(1, 20), states, np.zeros(3, int), signals, weights)
    root = np.sqrt(weights)
    for x in (*states, rng.uniform(0, 5, 20)):
        expected = exact(states * root[:, None], np.zeros(3), signals * root, 1, 0.1, x)[:2]
        np.testing.assert_allclose(elimination.bounds(bandit, x), expected, atol=0.01, rtol=0.01)


def test_works_under_jit_vmap_and_scan():
    features, actions, signals = sample(1, 60, 3, 4)

    def learn(ridge):
        steps = features.reshape(20, 3, 4), actions.reshape(20, 3), signals.reshape(20, 3)
        bandit = elimination.init(3, 4, ridge)
        bandit, _ = jax.lax.scan(lambda b, s: (elimination.update(b, *s), None), bandit, steps)
        return elimination.bounds(bandit, features[0])[0]

    estimates = jax.jit(jax.vmap(learn))(jnp.array([0.1, 5.0]))
    expected = [exact(features, actions, signals, 3, ridge, features[0])[0] for ridge in (0.1, 5)]
    np.testing.assert_allclose(estimates, expected, atol=1e-5)


def test_counts_equal_the_general_form_on_one_hot_features():
    rng = np.random.default_rng(2)
    states, actions = rng.integers(0, 5, 300), rng.integers(0, 8, 300)
    signals = rng.random(300) < (actions % 4) / 3
    bandit = elimination.update(elimination.init(8, 5), np.eye(5)[states], actions, signals)
    tries, refusals = np.zeros((2, 5, 8))
    log_det = np.zeros(8)
    for state, action, signal in zip(states, actions, signals, strict=True):
        log_det[action] += counts.log_det_gain(tries[state, action], 0.1)
        tries[state, action] += 1
        refusals[state, action] += signal
    kept = rule.admits(*counts.bounds(tries, refusals, 0.1, 0.5), 0.6)
    stored = rule.evidence(refusals / (0.1 + tries), 0.1 + tries, 0.6)
    np.testing.assert_array_equal(rule.admits_evidence(stored, np.sqrt(0.5)), kept)
    assert 0 < kept.sum() < kept.size
    np.testing.assert_array_equal(kept, [elimination.admissible(bandit, x) for x in np.eye(5)])
    expected = exact(np.eye(5)[states], actions, signals, 8, 0.1, np.ones(5))[2]
    np.testing.assert_allclose(log_det, expected, rtol=1e-5)


def test_products_ask_for_full_precision():
    # Accelerators round default products to fewer bits; a CPU would not show it in the values.
    features, actions, signals = sample(0, 8, 3, 4)

    def all_of_it(bandit):
        bandit = elimination.update(bandit, features, actions, signals)
        return elimination.admissible(elimination.freeze(bandit), features[0])

    text = jax.jit(all_of_it).lower(elimination.init(3, 4)).as_text()
    products = [line for line in text.splitlines() if "dot_general" in line]
    assert products and all("HIGHEST" in line for line in products)


def test_wrong_shapes_and_ridge_are_refused():
    with pytest.raises(AssertionError, match="shape"):
        elimination.update(elimination.init(3, 4), np.ones((2, 5)), np.ones(2, int), np.ones(2))
    with pytest.raises(ValueError, match="ridge"):
        elimination.init(3, 4, ridge=0)


@pytest.mark.parametrize("size", [128, 301])
def test_a_wide_frozen_bandit_equals_float64(size):
    data = sample(0, 1200, 2, size)
    frozen = elimination.freeze(elimination.update(elimination.init(2, size, ridge=0.3), *data))
    xs = data[0][:3]
    found = np.stack(jax.vmap(lambda x: elimination.bounds(frozen, x, 0.5))(xs), axis=1)
    np.testing.assert_allclose(found, [exact(*data, 2, 0.3, x)[:2] for x in xs], atol=1e-4)
