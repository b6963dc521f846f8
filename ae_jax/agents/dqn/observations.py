"""Turns a Gymnasium environment's observations into states. Each is stored once."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ae_jax.agents.dqn.tables import Interner
from ae_jax.envs.spaces import Spaces


class ObservedStates:
    """The counterpart of `TextStates`. A state is the latest observation alone."""

    def __init__(self, spaces: Spaces) -> None:
        blank = spaces.blank()
        self._rows = Interner(len(blank), blank.dtype)

    def __len__(self) -> int:
        return len(self._rows)

    def after(self, previous: np.ndarray, outcomes: Sequence[Any]) -> np.ndarray:
        return self._rows.add(np.array([outcome.observation for outcome in outcomes]))

    def batch(self, ids: np.ndarray) -> np.ndarray:
        return self._rows.rows.take(ids, 0)

    def coverage(self) -> dict[str, Any]:
        return {}

    def keep(self, ids: np.ndarray) -> None:
        self._rows.load(self.batch(ids))

    def state(self) -> dict[str, np.ndarray]:
        return {"rows": self._rows.rows}

    def load(self, state: dict[str, np.ndarray]) -> None:
        self._rows.load(state["rows"])
