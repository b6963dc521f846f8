"""What has been learned of the game: its map, what commands do where, its rewards and dangers."""

import dataclasses
import heapq
from collections.abc import Collection, Iterable

from ae_jax.frontier.routes import Leg, Route, View

Ways = dict[int, tuple[float, Route]]  # to each place, with its cost

ANYWHERE, ANY_PRESENCE = 0, -1
_ROOMS_IN_A_MAZE = 4


@dataclasses.dataclass(slots=True)
class Effect:
    """One thing that can be done in a place. Of several commands that do it, the first is kept."""

    leg: Leg
    presence: int
    successes: int = 0
    chosen: int = 0  # by exploration


class Atlas:
    """All attributes are saved with a run, but for `_ways`."""

    def __init__(self) -> None:
        self._homes: dict[int, int] = {}  # of each line of text: its one place, or anywhere
        self._odds: dict[tuple[int, int], list[int]] = {}  # of a command in a place: tries, deaths
        self.effects: dict[int, dict[tuple[int, ...], Effect]] = {}
        self.losses: dict[int, list[int]] = {}  # of a command that costs an item: tries, deaths
        # A command and its presence, for each effect that leads on or takes something
        self.staples: list[tuple[int, int]] = []
        self.staples_tried: set[tuple[str, int]] = set()  # by the place of a scene
        self.movers: set[int] = set()  # the commands that have led to another place
        self.idle: dict[int, int] = {}  # how often a command did nothing; 0 once it has an effect
        self.repeats: dict[int, tuple[bool, bool]] = {}  # after a remark: another reply? a refusal?
        self._roads: dict[int, list[tuple[float, Leg]]] = {}
        self._ways: dict[int, Ways] = {}
        self.mazes: set[int] = set()  # places that are several rooms which look alike
        self.explored: dict[int, float] = {}  # steps in each place
        self._read: dict[int, int] = {}  # and with each line in view
        self._explored_in_all = self._explored_at_discovery = 0.0

    def is_local(self, line: int, place: int) -> bool:
        """Whether a line has only been seen here. Others tell of things that move about."""
        if self._homes.setdefault(line, place) == place:
            return True
        self._homes[line] = ANYWHERE
        return False

    def local_lines(self, view: View) -> list[int]:
        return [line for line in view.lines if self._homes.get(line, view.place) == view.place]

    def note_view(self, view: View) -> None:
        self._homes.update(dict.fromkeys(view.items, ANYWHERE))
        for line in view.lines:
            self.is_local(line, view.place)

    def note_exploring(self, place: int, lines: Iterable[int]) -> float:
        """Returns how much the place has been explored, against the mean of all places."""
        for line in lines:
            self._read[line] = self._read.get(line, 0) + 1
        step = 1 / _ROOMS_IN_A_MAZE if place in self.mazes else 1
        self.explored[place] = self.explored.get(place, 0) + step
        self._explored_in_all += step
        return self.explored[place] * len(self.explored) / self._explored_in_all

    def steps_at(self, place: int, line: int) -> float:
        """A line that is a place's own makes it a new place to explore. An item does not."""
        if self._homes.get(line) == place:
            return self._read.get(line, 0)
        return self.explored.get(place, 0)

    def note_discovery(self) -> None:
        self._explored_at_discovery = self._explored_in_all

    @property
    def stagnation(self) -> float:
        """The share of all exploring that has come since the last new fact."""
        return 1 - (self._explored_at_discovery + 1) / (self._explored_in_all + 1)

    def note_try(self, leg: Leg, died: bool) -> None:
        """Counts from a command's first effect or death, since most have neither."""
        key = leg.place, leg.action
        odds = self._odds.setdefault(key, [0, 0]) if died else self._odds.get(key)
        if odds:
            odds[0] += 1
            odds[1] += died

    def note_idle(self, action: int) -> None:
        if (count := self.idle.get(action)) != 0:
            self.idle[action] = (count or 0) + 1

    def note_effect(self, leg: Leg, presence: int) -> None:
        self.idle[leg.action] = 0
        if leg.after != leg.place:
            if not leg.loses:  # as putting out the light, which only changes what is seen
                self.movers.add(leg.action)
            key: tuple[int, ...] = (leg.after,)
        elif leg.appears or leg.vanishes or leg.takes or leg.loses:
            key = (leg.appears, leg.vanishes, leg.takes, leg.loses)
        else:
            key = (leg.place, leg.action)  # a move among rooms that look alike
        effects = self.effects.setdefault(leg.place, {})
        if (effect := effects.get(key)) is None:
            # What a deed shows varies with what lies about, so one effect stands for all of them.
            if len(key) > 1 and any(
                old.leg.action == leg.action and old.presence == presence
                for old in effects.values()
            ):
                return
            effect = effects[key] = Effect(leg, presence)
            self._odds.setdefault((leg.place, leg.action), [1, 0])
        effect.successes += effect.leg.action == leg.action

    def knows(self, place: int, action: int) -> bool:
        return (place, action) in self._odds

    def reliability(self, effect: Effect) -> float:
        return (effect.successes + 1) / (self._odds[effect.leg.place, effect.leg.action][0] + 1)

    def recklessness(self, action: int) -> float:
        """The chance of dying soon after a command has cost an item."""
        tries, deaths = self.losses.get(action, (0, 0))
        return deaths / (tries + 3)

    def deaths(self, place: int, action: int) -> int:
        return self._odds.get((place, action), (0, 0))[1]

    def deadly_actions(self) -> list[int]:
        return [action for (_, action), (_, deaths) in self._odds.items() if deaths]

    def safety(self, place: int, action: int) -> float:
        """The chance of surviving a command."""
        odds = self._odds.get((place, action))
        return 1 - odds[1] / (odds[0] + 1) if odds else 1.0

    def redraw(self) -> None:
        """Brings the map up to date. Doubtful and dangerous moves cost more."""
        self._roads, self._ways, self.staples = {}, {}, []
        for place, effects in self.effects.items():
            for effect in effects.values():
                leg, moves = effect.leg, effect.leg.after != place
                if moves:
                    tries, deaths = self._odds[place, leg.action]
                    cost = (tries + 1 + 50 * deaths) / (effect.successes + 1)
                    self._roads.setdefault(place, []).append((cost, leg))
                if (moves or leg.takes) and not leg.loses:
                    self.staples.append((leg.action, ANY_PRESENCE if moves else effect.presence))

    def ways_from(self, start: int, barred: Collection[tuple[int, int, int]] = ()) -> Ways:
        """Returns the cheapest ways without some moves: a place, a command, and its end or any."""
        if barred:
            return self._search(start, set(barred))
        if start not in self._ways:
            self._ways[start] = self._search(start, set())
        return self._ways[start]

    def _search(self, start: int, barred: set[tuple[int, int, int]]) -> Ways:
        ways: Ways = {}
        queue: list[tuple[float, int, Route]] = [(0.0, start, ())]
        while queue:
            cost, place, route = heapq.heappop(queue)
            if place in ways:
                continue
            ways[place] = cost, route
            for step, leg in self._roads.get(place, ()):
                # All dark rooms are one place, so a lamp put out and lit would lead anywhere.
                if leg.after in ways or (leg.loses and route):
                    continue
                if leg[:3] not in barred and (place, leg.action, ANYWHERE) not in barred:
                    heapq.heappush(queue, (cost + step, leg.after, (*route, leg)))
        return ways
