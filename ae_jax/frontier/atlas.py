"""What has been learned of the game: its map, what commands do where, its rewards and dangers."""

import dataclasses
import heapq

from ae_jax.frontier.routes import Leg, Route, View

_ANYWHERE = 0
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
        self.rewards: dict[tuple[int, ...], Effect] = {}  # counted when they are a trip's goal
        self.movers: set[int] = set()  # the commands that have led to another place
        self.idle: dict[int, int] = {}  # how often a command did nothing; 0 once it has an effect
        self.repeats: dict[int, tuple[bool, bool]] = {}  # after a remark: another reply? a refusal?
        self._roads: dict[int, list[tuple[float, Leg]]] = {}
        self._ways: dict[int, dict[int, tuple[float, Route]]] = {}
        self.mazes: set[int] = set()  # places that are several rooms which look alike
        self.explored: dict[int, float] = {}  # steps in each place
        self._explored_in_all = self._explored_at_discovery = 0.0

    def is_local(self, line: int, place: int) -> bool:
        """Whether a line has only been seen here. Others tell of things that move about."""
        if self._homes.setdefault(line, place) == place:
            return True
        self._homes[line] = _ANYWHERE
        return False

    def local_lines(self, view: View) -> list[int]:
        return [line for line in view.lines if self._homes.get(line, view.place) == view.place]

    def note_view(self, view: View) -> None:
        self._homes.update(dict.fromkeys(view.items, _ANYWHERE))
        for line in view.lines:
            self.is_local(line, view.place)

    def note_exploring(self, place: int) -> float:
        """Returns how much the place has been explored, against the mean of all places."""
        step = 1 / _ROOMS_IN_A_MAZE if place in self.mazes else 1
        self.explored[place] = self.explored.get(place, 0) + step
        self._explored_in_all += step
        return self.explored[place] * len(self.explored) / self._explored_in_all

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
        if leg.gain > 0 and reward_key(leg) not in self.rewards:
            self.rewards[reward_key(leg)] = Effect(leg, presence)
        if leg.after != leg.place:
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
        self._roads, self._ways = {}, {}
        for place, effects in self.effects.items():
            for effect in effects.values():
                if effect.leg.after != place:
                    tries, deaths = self._odds[place, effect.leg.action]
                    cost = (tries + 1 + 50 * deaths) / (effect.successes + 1)
                    self._roads.setdefault(place, []).append((cost, effect.leg))

    def ways_from(self, start: int) -> dict[int, tuple[float, Route]]:
        """Returns the cheapest way to each place, with its cost."""
        if start in self._ways:
            return self._ways[start]
        ways = self._ways[start] = {}
        queue: list[tuple[float, int, Route]] = [(0.0, start, ())]
        while queue:
            cost, place, route = heapq.heappop(queue)
            if place in ways:
                continue
            ways[place] = cost, route
            for step, leg in self._roads.get(place, ()):
                if leg.after not in ways:
                    heapq.heappush(queue, (cost + step, leg.after, (*route, leg)))
        return ways


def reward_key(leg: Leg) -> tuple[int, ...]:
    """Names a reward, which a game pays once: by the place that it is for entering, or the deed."""
    if leg.after != leg.place:
        return (leg.after,)
    return (leg.place, leg.gain, leg.loses)
