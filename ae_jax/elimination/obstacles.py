"""Retries: a command that met an obstacle gets another try wherever something is new to it."""

from collections.abc import Iterable


class Obstacles:
    """A *feature* is any fact of a state: its room, a line of its text, or a thing in hand."""

    def __init__(self) -> None:
        self.bits: dict[int, int] = {}  # a number for each feature
        # By subject and action: its claim to a retry, its tries, and the features they came with
        self.known: dict[int, dict[int, tuple[float, int, int]]] = {}

    def _mask(self, features: Iterable[int]) -> int:
        return sum(1 << self.bits.setdefault(one, len(self.bits)) for one in set(features))

    def record(self, subject: int, action: int, features: Iterable[int], claim: float) -> None:
        before, tries, seen = self.known.get(subject, {}).get(action, (0.0, 0, 0))
        if claim < 0:
            self.known.get(subject, {}).pop(action, None)
        elif claim := max(claim, before):
            seen |= self._mask(features)
            self.known.setdefault(subject, {})[action] = claim, tries + 1, seen

    def best(self, subjects: Iterable[int], features: Iterable[int]) -> tuple[float, int]:
        """Returns the chance of the best retry, or 0, and its action."""
        mask = self._mask(features)
        retries = (
            (claim / tries, action)
            for subject in self.known.keys() & subjects
            for action, (claim, tries, seen) in self.known[subject].items()
            if mask & seen != mask
        )
        return max(retries, default=(0.0, 0))
