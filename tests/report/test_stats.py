import numpy as np
import pytest
import scipy.stats

from ae_jax.report import stats

STATISTICS = [
    (stats.interquartile_mean, lambda x, axis=0: scipy.stats.trim_mean(x, 0.25, axis=axis)),
    (stats.median, lambda x, axis=0: np.median(x, axis=axis)),
]


@pytest.mark.parametrize(("ours", "reference"), STATISTICS)
@pytest.mark.parametrize("seeds", [1, 2, 3, 4, 5, 8, 17])
def test_values_equal_scipys(ours, reference, seeds):
    samples = np.random.default_rng(seeds).normal(size=(seeds, 3))
    np.testing.assert_allclose(ours(samples).value, reference(samples))


@pytest.mark.parametrize(("ours", "reference"), STATISTICS)
def test_intervals_agree_with_scipys_bootstrap(ours, reference):
    samples = np.random.default_rng(1).lognormal(size=(200, 3))
    low, high = scipy.stats.bootstrap(
        (samples,), reference, method="percentile", rng=np.random.default_rng(2)
    ).confidence_interval
    estimate = ours(samples)
    assert (abs(estimate.low - low) < 0.06 * (high - low)).all()
    assert (abs(estimate.high - high) < 0.06 * (high - low)).all()


def test_two_seeds_span_their_interval():
    # A quarter of the resamples draw the lower seed twice, and a quarter the higher.
    assert stats.interquartile_mean(np.array([3.0, 1.0])) == (2, 1, 3)


def test_an_infinite_seed_counts_only_where_it_is_not_trimmed():
    # One resample in four draws the infinite seed at least twice.
    assert stats.interquartile_mean(np.array([1, 2, 4, np.inf])) == (3, 1, np.inf)
    assert stats.interquartile_mean(np.array([1, 2, np.inf, np.inf])).value == np.inf
    assert stats.median(np.array([1, 2, 3, np.inf, np.inf])).value == 3
