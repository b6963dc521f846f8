"""Retries: a command that met an obstacle gets another try wherever something is new to it."""

import functools
from collections.abc import Set

type Retry = tuple[float, int]  # a chance and an action
NO_RETRY = 0.0, 0
_MOST_ANSWERS = 64


class Obstacles:
    """A *feature* is any fact of a state, such as its room, a line of its text, or a thing held."""

    def __init__(self) -> None:
        self.bits: dict[int, int] = {}  # a number for each feature
        # By subject and action: its claim to a retry, its tries, and the features they came with
        self.known: dict[int, dict[int, tuple[float, int, int]]] = {}
        self._mask = functools.lru_cache(maxsize=4096)(self._find_mask)
        self._answers: dict[int, dict[int, Retry]] = {}  # by subject and mask

    def _find_mask(self, features: tuple[int, ...]) -> int:
        bits = (self.bits.setdefault(one, len(self.bits)) for one in dict.fromkeys(features))
        return sum(1 << bit for bit in bits)

    def record(self, subject: int, action: int, features: tuple[int, ...], claim: float) -> None:
        """A command that has ever had a claim keeps it, shared among its tries."""
        before, tries, seen = self.known.get(subject, {}).get(action, (0.0, 0, 0))
        if claim := max(claim, before):
            seen |= self._mask(features)
            self.known.setdefault(subject, {})[action] = claim, tries + 1, seen
            self._answers.pop(subject, None)

    def forget(self, subject: int, action: int) -> None:
        if self.known.get(subject, {}).pop(action, None):
            self._answers.pop(subject, None)

    def best(self, subjects: Set[int], features: tuple[int, ...]) -> Retry:
        mask, best = self._mask(features), NO_RETRY
        for subject in self.known.keys() & subjects:
            answers = self._answers.get(subject)
            if answers is None or len(answers) == _MOST_ANSWERS:
                answers = self._answers[subject] = {}
            if (retry := answers.get(mask)) is None:
                retry = answers[mask] = self._best_of(subject, mask)
            best = max(best, retry)
        return best

    def _best_of(self, subject: int, mask: int) -> Retry:
        known = self.known[subject].items()
        retries = [(claim / n, action) for action, (claim, n, seen) in known if mask & seen != mask]
        return max(retries, default=NO_RETRY)
