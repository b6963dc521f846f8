"""What a game's replies say about a command: a reply that comes for many things says nothing."""

_MANY = 6


class Replies:
    """Knows replies by their patterns, in which names are struck out."""

    def __init__(self) -> None:
        self._subjects: dict[int, list[tuple[int, ...]]] = {}  # the first few that got each
        self._repeated: set[int] = set()  # those that have answered a command's repeat

    def record(self, pattern: int, subject: tuple[int, ...]) -> float:
        """Returns how much of a surprise the reply is: 1 if it is new, and 0 if heard for these."""
        subjects = self._subjects.setdefault(pattern, [])
        if len(subjects) == _MANY**2 or subject in subjects:
            return 0.0
        subjects.append(subject)
        return 1 / len(subjects) if len(subjects) <= _MANY else 0.0

    def peculiarity(self, pattern: int, slot: int) -> float:
        """Returns 1 if the reply comes with just one thing in a slot, and 0 if with many."""
        things = {subject[slot : slot + 1] for subject in self._subjects[pattern]}
        return 1 / len(things) if len(things) < _MANY else 0.0

    def is_common(self, pattern: int) -> bool:
        return len(self._subjects[pattern]) > 2 * _MANY

    def record_repeat(self, pattern: int) -> None:
        self._repeated.add(pattern)

    def is_stock(self, pattern: int) -> bool:
        """`Unlocked.` comes for many things too, but never twice in a row."""
        return pattern in self._repeated and len(self._subjects.get(pattern, ())) > _MANY
