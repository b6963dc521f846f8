"""The rewards that have been found, what each seems to need, and what items are good for."""

import dataclasses
from collections.abc import Container

from ae_jax.frontier.routes import Leg, View
from ae_jax.sharing.wording import ABSENT, HELD

Name = tuple[int | str, ...]
Deeds = dict[int, Leg]  # by what they achieved, in their order

_FOR_AN_ITEM, _FOR_A_PRIZE = 0.15, 1.5  # in points, while it is carried


@dataclasses.dataclass(slots=True)
class Odds:
    tries: int = 0
    successes: int = 0

    @property
    def hope(self) -> float:
        return ((self.successes + 1) / (self.tries + 2)) ** 1.5


@dataclasses.dataclass(slots=True)
class Goal:
    """A deed that pays, takes an item, or is guessed to work."""

    leg: Leg
    needs: Deeds  # those that came before it every time
    presence: int = 0
    on_trips: Odds = dataclasses.field(default_factory=Odds)
    on_errands: Odds = dataclasses.field(default_factory=Odds)

    def reached_after(self, done: Deeds) -> None:
        self.needs = {feat: deed for feat, deed in self.needs.items() if feat in done}


class Rewards:
    def __init__(self) -> None:
        self.known: list[Goal] = []
        self.numbers: dict[Name, int] = {}  # among the known, by each name and leg of a reward
        self.prizes: set[int] = set()  # items that paid when taken
        self.hauls: dict[Name, tuple[int, ...]] = {}  # of a deed that took several things
        self.drops: dict[int, int] = {}  # for each item, a command that puts it down

    def feats(self, leg: Leg) -> tuple[int, ...]:
        """Names what a leg achieves: the items that it takes, or else its command."""
        if leg.takes:
            return self.hauls.get((leg.place, leg.action, leg.takes), (leg.takes,))
        return (leg.action,) if leg.after == leg.place else ()

    def note_items(self, leg: Leg, before: View, after: View, objects: int) -> None:
        taken, lost = (
            tuple(item for item in one.items if item not in other.items)
            for one, other in ((after, before), (before, after))
        )
        if len(taken) > 1:
            self.hauls[leg.place, leg.action, leg.takes] = taken
        elif taken and leg.gain > 0:
            self.prizes.add(leg.takes)
        put_down = not (taken or leg.gain) and after.look != before.look
        if put_down and len(lost) == objects == 1 < len(before.items):
            self.drops.setdefault(leg.loses, leg.action)

    def _names(self, leg: Leg, presence: int) -> list[Name]:
        """A game pays a reward once, so two legs that share a name are the same reward."""
        deed_here: Name = "deed here", leg.place, leg.action
        if leg.after != leg.place:
            return [("entering", leg.after, leg.gain), deed_here]
        if leg.loses and not leg.takes and presence & HELD:
            return [deed_here]
        names: list[Name] = [("found here", leg.place, leg.gain)]
        if 0 < presence < ABSENT:  # else, as `take all`, it may earn as much elsewhere
            names += [("deed", leg.action, leg.gain), deed_here]
        if leg.takes and len(self.feats(leg)) == 1:
            names.append(("item", leg.takes, leg.gain))
        return names

    def note_gain(self, leg: Leg, presence: int, done: Deeds) -> int:
        """Returns the reward's number."""
        names = self._names(leg, presence)
        number = next((self.numbers[n] for n in names if n in self.numbers), len(self.known))
        if number == len(self.known):
            self.known.append(Goal(leg, dict(done), presence))
        for name in (*names, tuple(leg)):
            self.numbers.setdefault(name, number)
        goal = self.known[number]
        goal.reached_after(done)
        if leg.gain > goal.leg.gain:
            goal.leg, goal.presence = leg, presence
        return number

    def lacking(self, collected: Container[int | None]) -> list[tuple[int, Goal]]:
        return [pair for pair in enumerate(self.known) if pair[0] not in collected]

    def worth_of(self, items: tuple[int, ...]) -> float:
        return _FOR_AN_ITEM * len(items) + _FOR_A_PRIZE * len(self.prizes.intersection(items))

    def drops_for(self, items: tuple[int, ...]) -> list[int]:
        return [self.drops[item] for item in items if item in self.drops]
