"""Commands that are worth fetching an item for, as `tie rope to railing` is where a railing is."""

import numpy as np

from ae_jax.frontier.rewards import Deeds, Goal
from ae_jax.frontier.routes import Leg
from ae_jax.sharing.wording import Wording

_DRAWS = 32  # commands at a time, since a list may be very long
_SURE_TRIES = 4  # after these, a guess is made less and less often


class Guesses:
    def __init__(self, wording: Wording) -> None:
        self._wording = wording
        self._commands = [n for n in range(len(wording)) if len(wording.objects_of(n)) > 1]
        # By an object's word: the deed that first took it, and the places that show it.
        self.sources: dict[int, Goal] = {}
        self.sights: dict[int, set[int]] = {}
        # By place and command: how often it was guessed, and whether it has worked.
        self.guessed: dict[tuple[int, int], int] = {}
        self.settled: set[tuple[int, int]] = set()

    def note_place(self, place: int, words: tuple[int, ...]) -> None:
        for word in words:
            self.sights.setdefault(word, set()).add(place)

    def note_taking(self, leg: Leg, words: set[int], done: Deeds) -> None:
        for word in sorted(words):
            source = self.sources.get(word)
            if source is None:
                self.sources[word] = Goal(leg, dict(done))
            elif source.leg.place == leg.place:
                source.reached_after(done)

    def _places_for(self, action: int) -> list[int]:
        """Returns where a command's fixed things are, if its others can be fetched."""
        words = self._wording.objects_of(action)
        fixed = [self.sights.get(word, set()) for word in words if word not in self.sources]
        return sorted(set.intersection(*fixed)) if 0 < len(fixed) < len(words) else []

    def draw(self, rng: np.random.Generator) -> Goal | None:
        """Returns a guess that has seldom been made. Its leg `loses` the item, as it may."""
        if not self._commands:
            return None
        drawn = (self._commands[n] for n in rng.integers(len(self._commands), size=_DRAWS))
        pairs = ((place, action) for action in drawn for place in self._places_for(action))
        options = [(self.guessed.get(pair, 0), pair) for pair in pairs if pair not in self.settled]
        if not options:
            return None
        count, (place, action) = min(options, key=lambda option: option[0])
        if rng.random() * (1 + count) > _SURE_TRIES:
            return None
        self.guessed[place, action] = count + 1
        needs: Deeds = {}
        for word in self._wording.objects_of(action):
            if source := self.sources.get(word):
                item = source.leg.takes
                needs |= source.needs | {item: source.leg}
        return Goal(Leg(place, action, place, 0, 0, 0, 0, 0, loses=item), needs)
