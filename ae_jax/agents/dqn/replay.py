"""The replay: a ring of steps, which hold state ids and so cost about 30 bytes each."""

from typing import Any

import numpy as np

from ae_jax.agents.dqn.samplers import HalfValid, Prioritised, Uniform
from ae_jax.core.transitions import Transitions

_DTYPES = (np.int32, np.int32, np.float32, np.int32, bool, bool)


class Replay:
    """`samplers` draw the places of steps: the first for Q, and a second for the AEN, if any."""

    def __init__(self, capacity: int, priority: float, networks: int) -> None:
        self._capacity, self.added = capacity, 0
        self._steps = Transitions(*(np.zeros(capacity, dtype) for dtype in _DTYPES))
        self.samplers: list[Uniform] = [
            Prioritised(capacity, priority) if priority else plain(capacity)
            for plain in (Uniform, HalfValid)[:networks]
        ]

    @property
    def steps(self) -> Transitions:
        """Views of all stored steps."""
        return Transitions(*(column[: self.added] for column in self._steps))

    def at(self, places: np.ndarray) -> Transitions:
        return self._steps.at(places)

    def latest(self, count: int) -> Transitions:
        return self.at(np.arange(max(0, self.added - count), self.added) % self._capacity)

    def add(self, steps: Transitions) -> None:
        numbers = self.added + np.arange(len(steps.s_t))
        places = numbers % self._capacity
        overwritten = self._steps.refused[places[numbers >= self._capacity]]
        for column, values in zip(self._steps, steps, strict=True):
            column[places] = values
        for sampler in self.samplers:
            sampler.add(places, steps.refused, overwritten)
        self.added += len(places)

    def state(self) -> dict[str, Any]:
        samplers = [sampler.arrays for sampler in self.samplers]
        return {"added": self.added, "steps": self.steps, "samplers": samplers}

    def load(self, state: dict[str, Any]) -> None:
        self.added = int(state["added"])
        for column, saved in zip(self.steps, state["steps"], strict=True):
            column[:] = saved
        for sampler, saved in zip(self.samplers, state["samplers"], strict=True):
            sampler.arrays = saved
