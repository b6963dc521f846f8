"""The replay: a ring of steps, which hold state ids and so cost 25 bytes each."""

from typing import NamedTuple

import numpy as np


class Steps(NamedTuple):
    s_tm1: np.ndarray
    a_tm1: np.ndarray
    r_t: np.ndarray
    s_t: np.ndarray  # the state that was reached, never the next episode's first
    refused: np.ndarray
    terminal: np.ndarray  # nothing follows: death, victory or the goal
    last: np.ndarray  # the episode ended, also by its time limit


_DTYPES = (np.int32, np.int32, np.float32, np.int32, bool, bool, bool)


class Replay:
    """Games add their steps in turn, so a game's next step stands `games` places on."""

    def __init__(self, capacity: int, games: int) -> None:
        self._capacity, self._games = capacity, games
        self._steps = Steps(*(np.zeros(capacity, dtype) for dtype in _DTYPES))
        # For each signal, a ring of the places of its steps, and how many came and were overwritten.
        self._places = np.zeros((2, capacity), np.int32)
        self._came, self._left = np.zeros(2, np.int64), np.zeros(2, np.int64)

    @property
    def added(self) -> int:
        return int(self._came.sum())

    def __len__(self) -> int:
        return min(self.added, self._capacity)

    @property
    def steps(self) -> Steps:
        """Views of all stored steps."""
        return Steps(*(column[: len(self)] for column in self._steps))

    def add(self, steps: Steps) -> None:
        numbers = self.added + np.arange(len(steps.s_t))
        places = numbers % self._capacity
        self._left += np.bincount(self._steps.refused[places[numbers >= self._capacity]], None, 2)
        for column, values in zip(self._steps, steps, strict=True):
            column[places] = values
        for signal in (0, 1):
            chosen = places[steps.refused == signal]
            ring = (self._came[signal] + np.arange(len(chosen))) % self._capacity
            self._places[signal, ring] = chosen
            self._came[signal] += len(chosen)

    def sample_returns(
        self, rng: np.random.Generator, size: int, n_step: int, discount: float
    ) -> tuple[np.ndarray, ...]:
        """Returns states, actions, n-step rewards, the discounts after them, and the end states.

        A return stops early at the end of its episode and at the newest step.
        """
        steps, added = self._steps, self.added
        numbers = (
            rng.integers(added - len(self), added, (size, 1)) + np.arange(n_step) * self._games
        )
        places = numbers % self._capacity
        counted = numbers < added
        counted[:, 1:] &= np.logical_and.accumulate(~steps.last[places[:, :-1]], axis=1)
        rewards = (steps.r_t[places] * counted) @ discount ** np.arange(n_step)
        lengths = counted.sum(1)
        first, end = places[:, 0], places[np.arange(size), lengths - 1]
        discounts = discount**lengths * ~steps.terminal[end]
        return steps.s_tm1[first], steps.a_tm1[first], rewards, discounts, steps.s_t[end]

    def sample_signals(self, rng: np.random.Generator, size: int) -> tuple[np.ndarray, ...]:
        """Returns states, actions and signals; valid and refused steps alternate if both exist."""
        stored = self._came - self._left
        signals = np.resize(np.flatnonzero(stored), size)
        ring = self._left[signals] + (rng.random(size) * stored[signals]).astype(np.int64)
        places = self._places[signals, ring % self._capacity]
        return self._steps.s_tm1[places], self._steps.a_tm1[places], signals

    def state(self) -> dict[str, np.ndarray]:
        counts = {"came": self._came, "left": self._left}
        return self.steps._asdict() | counts | {"places": self._places[:, : len(self)]}

    def load(self, state: dict[str, np.ndarray]) -> None:
        self._came, self._left = state["came"], state["left"]
        for name, column in self.steps._asdict().items():
            column[:] = state[name]
        self._places[:, : len(self)] = state["places"]
