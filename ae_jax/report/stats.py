"""Interquartile means and medians over seeds, with percentile bootstrap intervals.

Both are trimmed means, and a trimmed mean of a resample is a weighted sum of the sorted sample.
The weights depend on the sample's size alone, so one matrix product resamples a whole curve.
`scipy.stats.bootstrap` would sort every resample at every step, and gives NaN where seeds that
never solved the task make a sample infinite.
"""

import functools
from typing import NamedTuple

import numpy as np

RESAMPLES = 2000
_BATCH = 100  # Resamples drawn at once, which bounds the temporary memory.


class Estimate(NamedTuple):
    """A statistic and its 95% interval. The interval of a single value is NaN."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


def interquartile_mean(samples: np.ndarray) -> Estimate:
    """Of `samples` [seeds, ...], over the first axis. They may hold +inf, but not NaN."""
    return _trimmed_mean(samples, cut=len(samples) // 4)


def median(samples: np.ndarray) -> Estimate:
    """Of `samples` [seeds, ...], over the first axis. They may hold +inf, but not NaN."""
    return _trimmed_mean(samples, cut=(len(samples) - 1) // 2)


def stratified_mean(strata: list[np.ndarray]) -> Estimate:
    """The mean of the strata's means. Each is resampled by itself, as a benchmark's games are."""
    value = np.mean([samples.mean() for samples in strata])
    if min(map(len, strata)) == 1:
        return Estimate(*np.array([value, np.nan, np.nan]))
    rng = np.random.default_rng(0)
    means = [rng.choice(samples, (RESAMPLES, len(samples))).mean(1) for samples in strata]
    return Estimate(*np.array([value, *np.quantile(np.mean(means, 0), [0.025, 0.975])]))


def defined_mean(samples: np.ndarray) -> np.ndarray:
    """The mean over the first axis of what is not NaN; quietly NaN where nothing is."""
    with np.errstate(invalid="ignore"):
        return np.nansum(samples, axis=0) / (~np.isnan(samples)).sum(axis=0)


def _trimmed_mean(samples: np.ndarray, cut: int) -> Estimate:
    size = len(samples)
    ordered = np.sort(samples, axis=0)
    value = ordered[cut : size - cut].mean(axis=0)
    if size == 1:
        return Estimate(value, np.full_like(value, np.nan), np.full_like(value, np.nan))
    counts = _kept_counts(size, cut)
    infinite = np.isinf(ordered)
    resampled = counts @ np.where(infinite, 0.0, ordered) / (size - 2 * cut)
    if infinite.any():
        resampled[counts @ infinite > 0] = np.inf
    # No interpolation between resamples, since one of the two may be infinite.
    low, high = np.quantile(resampled, [0.025, 0.975], axis=0, method="inverted_cdf")
    return Estimate(value, low, high)


@functools.lru_cache(maxsize=2)
def _kept_counts(size: int, cut: int) -> np.ndarray:
    """[RESAMPLES, size]: how often each rank is in each resample, once that has been trimmed."""
    rng = np.random.default_rng(0)
    counts = np.empty((RESAMPLES, size))
    for batch in counts.reshape(-1, _BATCH, size):
        ranks = np.sort(rng.integers(size, size=batch.shape, dtype=np.int32))[:, cut : size - cut]
        slots = ranks + size * np.arange(_BATCH)[:, None]
        batch[:] = np.bincount(slots.ravel(), minlength=batch.size).reshape(batch.shape)
    return counts
