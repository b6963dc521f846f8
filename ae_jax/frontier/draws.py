"""A weighted draw from a short list, without NumPy's cost for each call."""

import bisect
import itertools
from collections.abc import Iterable, Sequence
from typing import TypeVar

_Option = TypeVar("_Option")


def weighted(options: Sequence[_Option], weights: Iterable[float], mark: float) -> _Option:
    """`mark` is uniform in [0, 1)."""
    sums = list(itertools.accumulate(weights))
    return options[bisect.bisect_left(sums, mark * sums[-1])]
