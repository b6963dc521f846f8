"""Tells when a state is so like earlier ones that it need not be searched again."""

import dataclasses
from collections.abc import Hashable, Iterable

from ae_jax.games.valid.objects import Objects

_SEARCHED_VISITS = 1, 4, 16, 64
_MOST_VALUES = 4  # An object whose properties take more has a timer, and would make all seem new.
_MOST_SITUATIONS = 2**16


@dataclasses.dataclass
class Situation[Command]:
    visits: int = 0
    worked: set[Command] = dataclasses.field(default_factory=set)

    @property
    def needs_search(self) -> bool:
        return self.visits in _SEARCHED_VISITS


class Situations[Command]:
    def __init__(self, objects: Objects) -> None:
        self._properties = objects.properties
        self._values: dict[int, set[bytes]] = {}  # of the properties of each object met
        self._known: dict[int, Situation[Command]] = {}

    def visit(
        self, view: Hashable, memory: memoryview, at_hand: Iterable[int]
    ) -> Situation[Command]:
        """All objects met so far count: a spell stays learned wherever its book is."""
        for number in at_hand:
            self._values.setdefault(number, set())
        properties = []
        for number, values in self._values.items():
            if len(values) <= _MOST_VALUES:
                values.add(now := self._properties(memory, number))
                properties.append(now)
        if len(self._known) == _MOST_SITUATIONS:
            self._known.clear()
        situation = self._known.setdefault(hash((view, *properties)), Situation())
        situation.visits += 1
        return situation
