import jax
import numpy as np
import pytest

from ae_jax.elimination import shared


def ridge_regression(x, signals, weights, ridge):
    covariance = np.linalg.inv((x.T * weights) @ x + np.diag(np.broadcast_to(ridge, x.shape[1])))
    return covariance, covariance @ (x.T * weights) @ signals


def test_worked_value_one_refusal_tells_about_a_command_that_shares_a_word():
    take_lamp, rub_lamp, take_key = np.array([[1.0, 0, 1, 0], [0, 1, 1, 0], [1, 0, 0, 1]])
    bandit = shared.fit(take_lamp[None], np.ones(1), ridge=1.0)
    estimate, variance = shared.predict(bandit, np.array([take_lamp, rub_lamp, take_key]))
    # V⁻¹ = I − xxᵀ/3 and θ = x/3
    np.testing.assert_allclose(estimate, [2 / 3, 1 / 3, 1 / 3], rtol=1e-6)
    np.testing.assert_allclose(variance, [2 / 3, 5 / 3, 5 / 3], rtol=1e-6)
    rows = np.array([take_lamp, rub_lamp])
    assert shared.admissible(bandit, rows, beta=0.06, threshold=0.4).tolist() == [False, True]
    assert shared.admissible(bandit, rows, beta=0.0, threshold=0.1).all()  # never empty


@pytest.mark.parametrize("seed", range(3))
def test_dense_and_sparse_rows_equal_the_plain_regression(seed):
    rng = np.random.default_rng(seed)
    rows = shared.Sparse(rng.integers(12, size=(50, 3)), rng.normal(size=(50, 3)))
    x = np.zeros((50, 12))
    np.add.at(x, (np.arange(50)[:, None], rows.indices), rows.values)
    signals, weights, ridge = rng.integers(2, size=50), rng.random(50), 0.1 + rng.random(12)
    covariance, theta = ridge_regression(x, signals, weights, ridge)
    for features in (x, rows):
        got = shared.predict(shared.fit(features, signals, weights, ridge, 12), features)
        np.testing.assert_allclose(got, (x @ theta, (x @ covariance * x).sum(1)), atol=1e-4)


def test_a_hybrid_equals_one_regression_with_a_feature_for_each_group():
    rng = np.random.default_rng(0)
    x, group = rng.normal(size=(6, 3)), rng.integers(5, size=40)  # the last group has no sample
    signals, whole = rng.integers(2, size=40), np.hstack([x, np.eye(6)])
    covariance, theta = ridge_regression(whole[group], signals, 1, [0.5] * 3 + [2] * 6)
    count = np.bincount(group, minlength=6)
    mean = np.bincount(group, signals, 6) / np.maximum(count, 1)
    bandit = shared.fit(x, mean, shared.pooled(count, 2), ridge=0.5)
    got = shared.refine(*shared.predict(bandit, x), count, mean, 2)
    np.testing.assert_allclose(got, (whole @ theta, (whole @ covariance * whole).sum(1)), atol=1e-5)


def test_it_works_under_vmap():
    x, signals = np.tile(np.eye(2), (2, 5, 1)), np.array([[1.0, 0] * 5, [0, 1] * 5])
    masks = jax.vmap(lambda x, e: shared.admissible(shared.fit(x, e), x[:2]))(x, signals)
    assert masks.tolist() == [[False, True], [True, False]]
