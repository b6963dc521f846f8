"""Measures a mask against the truth: which actions are invalid. Learning never sees it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ae_jax.core.jobs import Row, share
from ae_jax.core.templates import Templates
from ae_jax.interfaces import ActionSpace, Environment

STATES_PER_EVALUATION, MAX_STATES, MAX_ACTIONS = 8, 64, 2048
_COMMANDS_LISTED, _MOST_TRIES_PER_STEP = 15, 4


def count_pairs(counted: Any, masks: Any, valid: Any, tried: Any = slice(None)) -> Row:
    """Audits masks [states, actions] in the `counted` states [states, 1], inside jit or not.

    `valid` is the truth about the `tried` actions, or None.
    """
    counts = {"states": counted.sum(), "admissible": (counted & masks).sum()}
    if valid is not None:
        for name, pairs in (("valid", counted & valid), ("invalid", counted & ~valid)):
            counts |= {name: pairs.sum(), f"{name}_eliminated": (pairs & ~masks[:, tried]).sum()}
    return counts


def measures(counts: Row) -> Row:
    return {"admissible": share(counts["admissible"], counts["states"])} | {
        f"{name}_eliminated": share(counts.get(f"{name}_eliminated"), counts.get(name))
        for name in ("invalid", "valid")
    }


def _no_commands() -> np.ndarray:
    return np.zeros(0, bool)


class Sample:
    """The truth about a rolling sample of the host-side loop's states: trying actions is costly."""

    def __init__(self, env: Environment, commands: ActionSpace, rng: np.random.Generator) -> None:
        # Next to none of a sample of templates' commands would ever be valid.
        knows = env.can_probe and not isinstance(commands, Templates)
        count = len(commands) * knows
        self._env, self._actions = env, np.sort(rng.permutation(count)[:MAX_ACTIONS])
        self.commands = [commands[action] for action in self._actions.tolist()]
        self._seed, self.due = int(rng.integers(2**63)), 0
        self._known = np.zeros((0, len(self._actions)), bool)
        self._awaited: Callable[[], np.ndarray] | None = None

    def _invalid(self) -> np.ndarray:
        """[states, actions]. It waits for the latest state's."""
        if self._awaited:
            self._known = np.vstack([self._known, self._awaited()])[-MAX_STATES:]
            self._awaited = None
        return self._known

    def add(self, slots: int, mark: Callable[[int], None], gap: int) -> None:
        """Adds one slot's state, and sets when the next is due, for evaluations `gap` apart.

        The time is random because slots run in step: at an evaluation all may have just begun.
        """
        rng = np.random.default_rng([self._seed, self.due])
        mark(slot := int(rng.integers(slots)))
        self._invalid()
        self._awaited = self._env.probe(slot, self.commands) if self.commands else _no_commands
        mean_wait = max(gap / STATES_PER_EVALUATION, len(self.commands) / _MOST_TRIES_PER_STEP)
        self.due += 1 + int(rng.random() * 2 * mean_wait)

    def measure(self, masks: np.ndarray) -> Row:
        counted = np.ones((len(masks), 1), bool)
        return measures(count_pairs(counted, masks, ~self._invalid(), self._actions))

    def wrongly_eliminated(self, masks: np.ndarray) -> list[Row]:
        """Lists the commands most often eliminated where they were valid."""
        valid = ~self._invalid()
        wrong, chances = (valid & ~masks[:, self._actions]).sum(0), valid.sum(0)
        return [
            {"command": self.commands[a], "eliminated": int(wrong[a]), "valid": int(chances[a])}
            for a in np.argsort(-wrong, kind="stable")[:_COMMANDS_LISTED]
            if wrong[a]
        ]

    def state(self) -> dict[str, np.ndarray]:
        return {"invalid": self._invalid(), "due": np.array(self.due)}

    def load(self, state: dict[str, np.ndarray]) -> None:
        self._known, self.due = state["invalid"], int(state["due"])
