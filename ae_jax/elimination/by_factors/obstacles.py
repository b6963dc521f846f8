"""Retries: a command that met an obstacle gets another try wherever something is new to it."""

import functools
from typing import Any

import numpy as np

type Retry = tuple[float, int]  # a chance and an action
NO_RETRY = 0.0, 0
_MOST_ANSWERS = 64


class Obstacles:
    """A *feature* is any fact of a state, such as its room, a line of its text, or a thing held."""

    def __init__(self) -> None:
        self.load(([], []))

    def load(self, state: Any) -> None:
        self._bits = {feature: bit for bit, feature in enumerate(state[0])}
        # By subject and action: its claim to a retry, its tries, and the features they came with
        self._known: dict[int, dict[int, tuple[float, int, int]]] = {}
        self._mask = functools.lru_cache(maxsize=4096)(self._find_mask)
        self._answers: dict[int, dict[int, Retry]] = {}  # by subject and a hash of the features
        self._highest = np.zeros(1)  # each subject's chance, were all features new; the last is 0
        for subject, action, claim, tries, seen in state[1]:
            self._known.setdefault(subject, {})[action] = claim, tries, int(seen, 16)
            self._note_change(subject)

    def state(self) -> Any:
        return list(self._bits), sorted(
            (subject, action, claim, tries, hex(seen))
            for subject, known in self._known.items()
            for action, (claim, tries, seen) in known.items()
        )

    def _find_mask(self, features: tuple[int, ...]) -> int:
        bits = (self._bits.setdefault(one, len(self._bits)) for one in dict.fromkeys(features))
        return sum(1 << bit for bit in bits)

    def _note_change(self, subject: int) -> None:
        if subject + 1 >= len(self._highest):
            self._highest = np.pad(self._highest, (0, subject + 2))
        chances = [claim / tries for claim, tries, _ in self._known[subject].values()]
        self._highest[subject], self._answers[subject] = max(chances, default=0), {}

    def record(self, subject: int, action: int, features: tuple[int, ...], claim: float) -> None:
        """A command that has ever had a claim keeps it, shared among its tries."""
        before, tries, seen = self._known.get(subject, {}).get(action, (0.0, 0, 0))
        if claim := max(claim, before):
            seen |= self._mask(features)
            self._known.setdefault(subject, {})[action] = claim, tries + 1, seen
            self._note_change(subject)

    def forget(self, subject: int, action: int) -> None:
        if self._known.get(subject, {}).pop(action, None):
            self._note_change(subject)

    def best(self, subjects: np.ndarray, features: tuple[int, ...], least: float) -> Retry:
        """It may pass over retries whose chance is at most `least`."""
        key, mask, best = hash(features), self._mask(features), NO_RETRY
        for subject in subjects[self._highest.take(subjects, mode="clip") > least].tolist():
            answers = self._answers[subject]
            if (retry := answers.get(key)) is None:
                if len(answers) == _MOST_ANSWERS:
                    answers.clear()
                retry = answers[key] = self._best_of(subject, mask)
            if retry > best:
                best = retry
        return best

    def due(self, subject: int, features: tuple[int, ...], least: float) -> list[int]:
        """Returns all of a subject's retries whose chance is over `least`."""
        if self._highest.item(min(subject, len(self._highest) - 1)) <= least:
            return []
        mask, known = self._mask(features), self._known[subject].items()
        return [one for one, (claim, n, seen) in known if claim > least * n and mask & seen != mask]

    def _best_of(self, subject: int, mask: int) -> Retry:
        known = self._known[subject].items()
        retries = [(claim / n, action) for action, (claim, n, seen) in known if mask & seen != mask]
        return max(retries, default=NO_RETRY)
