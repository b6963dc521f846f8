"""A table of one-hot bandits, for one factor of commands: a row for a key, a column for a template."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ae_jax.elimination import counts

_TRIES, _SIGNALS, _STAMP = range(3)


class Factor:
    def __init__(self, columns: int, ridge: float, beta: float) -> None:
        self._ridge, self._beta = ridge, beta
        self._rows: dict[int, int] = {}
        self._cells = np.zeros((3, 16, columns), np.float32)  # row 0 stays blank, for new keys

    def row(self, key: int) -> int:
        row = self._rows.setdefault(key, len(self._rows) + 1)
        if row == self._cells.shape[1]:
            self._cells = np.pad(self._cells, ((0, 0), (0, row // 2), (0, 0)))
        return row

    def rows(self, keys: Iterable[int]) -> np.ndarray:
        return np.array([self._rows.get(key, 0) for key in keys], np.intp)

    def add(self, key: int, column: Any, signal: float, weight: float = 1.0) -> None:
        row = self.row(key)
        self._cells[_TRIES, row, column] += weight
        self._cells[_SIGNALS, row, column] += weight * signal

    def chances(self, rows: np.ndarray) -> np.ndarray:
        """Returns 1 − (estimate − width): at most how likely a try is to be of use."""
        tries, signals = self._cells[_TRIES].take(rows, 0), self._cells[_SIGNALS].take(rows, 0)
        estimate, width = counts.bounds(tries, signals, self._ridge, self._beta)
        return np.minimum(1 - estimate + width, 1)

    def stamps(self, rows: np.ndarray) -> np.ndarray:
        """Returns the situation in which each was last tried, or 0."""
        return self._cells[_STAMP].take(rows, 0)

    def stamp(self, key: int, column: int, situation: int) -> float:
        """Returns the stamp before."""
        cell = _STAMP, self.row(key), column
        before, self._cells[cell] = self._cells[cell], situation
        return before

    def state(self) -> dict[str, np.ndarray]:
        cells = self._cells[:, : len(self._rows) + 1].reshape(3, -1)
        used = np.flatnonzero(cells.any(0))
        return {"keys": np.array(list(self._rows), np.int64), "at": used, "cells": cells[:, used]}

    def load(self, state: dict[str, np.ndarray]) -> None:
        self._rows = {key: row for row, key in enumerate(state["keys"].tolist(), 1)}
        self._cells = np.zeros((3, len(self._rows) + 16, self._cells.shape[2]), np.float32)
        self._cells.reshape(3, -1)[:, state["at"]] = state["cells"]
