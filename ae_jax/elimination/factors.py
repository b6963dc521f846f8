"""One factor of commands, as one-hot bandits: a row for each key, a column for each template."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from ae_jax.elimination import counts


def chance(tries: Any, signals: Any, ridge: float, beta: float) -> Any:
    """Returns 1 − (estimate − width): at most how likely the next try is to be of use."""
    estimate, width = counts.bounds(tries, signals, ridge, beta)
    return 1 - estimate + width


class Factor:
    def __init__(self, columns: int, ridge: float, beta: float) -> None:
        self._bound = ridge, beta
        self._blank = np.array([0, 0, 1.0], np.float32)[:, None].repeat(columns, 1)
        self.rows: dict[Hashable, np.ndarray] = {}  # each has tries, signals and chances

    def add(self, key: Hashable, column: int, signal: float) -> None:
        if (row := self.rows.get(key)) is None:
            row = self.rows[key] = self._blank.copy()
        row[0, column] = tries = row.item(0, column) + 1
        row[1, column] = signals = row.item(1, column) + signal
        row[2, column] = min(1, chance(tries, signals, *self._bound))

    def tries(self, key: Hashable, column: int) -> float:
        return self.rows.get(key, self._blank).item(0, column)

    def chances(self, key: Hashable) -> np.ndarray:
        return self.rows.get(key, self._blank)[2]
