"""What a game's replies say about a command: one that comes for many things says nothing."""

from typing import Any

_MANY = 6  # subjects
_COMMON, _MOST_KEPT = 2 * _MANY, _MANY**2


class Replies:
    """Knows replies by their patterns, in which names are struck out."""

    def __init__(self) -> None:
        self._subjects: dict[int, list[tuple[int, ...]]] = {}  # the first that got each
        self._repeated: set[int] = set()  # those that have answered a command's repeat
        self.absences: set[int] = set()  # those that have rejected a probe
        self._last: dict[int, int] = {}  # that each thing got by itself

    def record(self, pattern: int, subject: tuple[int, ...]) -> tuple[float, bool]:
        """Returns its surprise, and whether it was this thing's last reply too.

        The surprise is 1 for a new reply, and 0 for one that this subject or many others have got.
        """
        again = len(subject) == 1 and self._last.get(subject[0]) == pattern
        if len(subject) == 1:
            self._last[subject[0]] = pattern
        subjects = self._subjects.setdefault(pattern, [])
        if len(subjects) == _MOST_KEPT or subject in subjects:
            return 0.0, again
        subjects.append(subject)
        return (len(subjects) <= _MANY) / len(subjects), again

    def peculiarity(self, pattern: int, slot: int) -> float:
        """Returns 1 if the reply comes with just one thing in a slot, and 0 if with many."""
        things = {subject[slot : slot + 1] for subject in self._subjects[pattern]}
        return (len(things) < _MANY) / len(things)

    def is_widespread(self, pattern: int) -> bool:
        return len(self._subjects.get(pattern, ())) > _MANY

    def is_common(self, pattern: int) -> bool:
        return len(self._subjects[pattern]) > _COMMON

    def record_repeat(self, pattern: int) -> None:
        self._repeated.add(pattern)

    def is_stock(self, pattern: int) -> bool:
        """`Unlocked.` comes for many things too, but never twice in a row."""
        return pattern in self._repeated and self.is_widespread(pattern)

    def state(self) -> Any:
        return self._subjects, self._repeated, self.absences, self._last

    def load(self, state: Any) -> None:
        self._subjects, self._repeated, self.absences, self._last = state
