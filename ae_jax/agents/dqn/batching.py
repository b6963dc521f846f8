"""Runs compiled functions on any number of rows, in a few fixed sizes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np


def sizes_for(num_actions: int, shares_products: bool = False) -> tuple[int, ...]:
    """Returns batch sizes for outputs of all actions.

    A large batch pays where its states share wide word vectors' products, unless many actions make
    its padding cost more.
    """
    if num_actions > 4096:
        return (16,)
    return (32, 128, 640) if shares_products and num_actions <= 512 else (32, 128)


def in_batches(
    function: Callable[..., Any], sizes: Sequence[int], *columns: np.ndarray
) -> np.ndarray:
    """Each batch has the smallest of the ascending `sizes` that fits, padded with zeros."""
    results = None
    for start in range(0, len(columns[0]), sizes[-1]):
        parts = [column[start : start + sizes[-1]] for column in columns]
        count = len(parts[0])
        size = next(size for size in sizes if size >= count)
        result = np.asarray(function(*(padded(part, size) for part in parts)))
        if results is None:
            results = np.empty((len(columns[0]), *result.shape[1:]), result.dtype)
        results[start : start + count] = result[:count]
    return np.asarray(results)


def padded(rows: np.ndarray, size: int) -> np.ndarray:
    if len(rows) == size:
        return rows
    whole = np.zeros((size, *rows.shape[1:]), rows.dtype)
    whole[: len(rows)] = rows
    return whole
