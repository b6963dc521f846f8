"""One factor of commands, as one-hot bandits: a row for each key, a column for each template."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from ae_jax.core import snapshots, tagged
from ae_jax.elimination import counts


def chance(tries: Any, signals: Any, ridge: float, beta: float) -> Any:
    """Returns 1 − (estimate − width): at most how likely the next try is to be of use."""
    estimate, width = counts.bounds(tries, signals, ridge, beta)
    return 1 - estimate + width


class Factor:
    def __init__(self, columns: int, ridge: float, beta: float) -> None:
        self._bound = ridge, beta
        self._blank = np.array([0, 0, 1, 0], np.float32)[:, None].repeat(columns, 1)
        self._rows: dict[Hashable, np.ndarray] = {}  # tries, signals, chances and shares

    def add(self, key: Hashable, column: int, signal: float) -> None:
        if (row := self._rows.get(key)) is None:
            row = self._rows[key] = self._blank.copy()
        row[0, column] = tries = row.item(0, column) + 1
        row[1, column] = signals = row.item(1, column) + signal
        row[2, column] = min(1, chance(tries, signals, *self._bound))
        row[3, column] = (tries - signals) / (tries + 1)

    def total(self, key: Hashable, column: int) -> float:
        """Returns how many tries were of use."""
        row = self._rows.get(key, self._blank)
        return row.item(0, column) - row.item(1, column)

    def shares(self, key: Hashable) -> np.ndarray:
        """Returns the share of tries that were of use. Unlike a chance, it starts at 0."""
        return self._rows.get(key, self._blank)[3]

    def chances(self, key: Hashable) -> np.ndarray:
        return self._rows.get(key, self._blank)[2]

    def state(self) -> dict[str, np.ndarray]:
        keys = snapshots.pack(tagged.tag(list(self._rows)))
        return {"keys": keys, "rows": np.array(list(self._rows.values()), np.float32)}

    def load(self, state: dict[str, np.ndarray]) -> None:
        keys = tagged.untag(snapshots.unpack(state["keys"]))
        self._rows = dict(zip(keys, state["rows"].copy(), strict=True))
