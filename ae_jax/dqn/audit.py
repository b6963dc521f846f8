"""Measures a mask against the truth: the signal that each action gets from a saved state.

Trying every action is costly, so each evaluation adds a few visited states to a rolling sample.
Learning never reads it.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ae_jax.learning import Row, share

STATES_PER_EVALUATION, MAX_STATES, MAX_ACTIONS = 8, 64, 2048
_COMMANDS_LISTED = 15


class Audit:
    def __init__(self, commands: Sequence[str], rng: np.random.Generator) -> None:
        self._actions = np.sort(rng.permutation(len(commands))[:MAX_ACTIONS])
        self.commands = [commands[action] for action in self._actions]
        self.ids = np.zeros(0, np.int32)
        self._invalid = np.zeros((0, len(self._actions)), bool)

    def add(self, ids: np.ndarray, signals: Sequence[np.ndarray]) -> None:
        self.ids = np.concatenate([self.ids, ids])[-MAX_STATES:]
        self._invalid = np.vstack([self._invalid, *signals])[-MAX_STATES:]

    def measure(self, masks_of: Callable[[np.ndarray], np.ndarray]) -> Row:
        masks = masks_of(self.ids)
        eliminated, invalid = ~masks[:, self._actions], self._invalid
        return {
            "admissible": share(masks.sum(), len(masks)),
            "invalid_eliminated": share((eliminated & invalid).sum(), invalid.sum()),
            "valid_eliminated": share((eliminated & ~invalid).sum(), (~invalid).sum()),
        }

    def wrongly_eliminated(self, masks_of: Callable[[np.ndarray], np.ndarray]) -> list[Row]:
        """Lists the commands most often eliminated where they were valid."""
        valid = ~self._invalid
        wrong = (valid & ~masks_of(self.ids)[:, self._actions]).sum(0)
        return [
            {
                "command": self.commands[a],
                "eliminated": int(wrong[a]),
                "valid": int(valid[:, a].sum()),
            }
            for a in np.argsort(-wrong, kind="stable")[:_COMMANDS_LISTED]
            if wrong[a]
        ]

    def state(self) -> dict[str, np.ndarray]:
        return {"ids": self.ids, "invalid": self._invalid}

    def load(self, state: dict[str, np.ndarray]) -> None:
        self.ids, self._invalid = state["ids"], state["invalid"]
