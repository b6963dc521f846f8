"""What has been learned of the game: its map, what commands do where, its rewards and dangers."""

import dataclasses
import heapq
from typing import Any

from ae_jax.frontier.routes import Leg, Route, View

_ANYWHERE = 0


@dataclasses.dataclass(slots=True)
class Effect:
    """One thing that can be done in a place. Of several commands that do it, the first is kept."""

    leg: Leg
    presence: int
    successes: int = 0
    chosen: int = 0  # by exploration


class Atlas:
    def __init__(self) -> None:
        self._homes: dict[int, int] = {}  # of each line of text: its one place, or anywhere
        self._odds: dict[tuple[int, int], list[int]] = {}  # of a command in a place: tries, deaths
        self.effects: dict[int, dict[tuple[int, ...], Effect]] = {}
        self.rewards: dict[tuple[int, ...], Effect] = {}  # counted when they are a trip's goal
        self.movers: set[int] = set()  # the commands that have led to another place
        self.lasting: dict[int, bool] = {}  # of a remark: did doing it again get another reply?
        self._roads: dict[int, list[tuple[float, Leg]]] = {}
        self._ways: dict[int, dict[int, tuple[float, Route]]] = {}
        self.explored: dict[int, int] = {}  # steps in each place

    def is_local(self, line: int, place: int) -> bool:
        """Whether a line has only been seen here. Others tell of things that move or are carried."""
        if self._homes.setdefault(line, place) == place:
            return True
        self._homes[line] = _ANYWHERE
        return False

    def local_lines(self, view: View) -> list[int]:
        self._homes.update(dict.fromkeys(view.items, _ANYWHERE))
        return [line for line in view.lines if self.is_local(line, view.place)]

    def note_try(self, leg: Leg, died: bool) -> None:
        """Counts from a command's first effect or death, since most have neither."""
        key = leg.place, leg.action
        odds = self._odds.setdefault(key, [0, 0]) if died else self._odds.get(key)
        if odds:
            odds[0] += 1
            odds[1] += died

    def note_effect(self, leg: Leg, presence: int) -> None:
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
                old.leg.action == leg.action and old.presence == presence for old in effects.values()
            ):
                return
            effect = effects[key] = Effect(leg, presence)
            self._odds.setdefault((leg.place, leg.action), [1, 0])
        effect.successes += effect.leg.action == leg.action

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

    def state(self) -> Any:
        def listed(effects: dict[tuple[int, ...], Effect]) -> list[Any]:
            return [(k, e.leg, e.presence, e.successes, e.chosen) for k, e in effects.items()]

        effects = [(place, listed(own)) for place, own in self.effects.items()]
        tables = (self._homes, self._odds, self.explored, self.lasting)
        return effects, listed(self.rewards), sorted(self.movers), *(list(t.items()) for t in tables)

    def load(self, state: Any) -> None:
        def table(rows: list[Any]) -> dict[tuple[int, ...], Effect]:
            return {tuple(key): Effect(Leg(*leg), *counts) for key, leg, *counts in rows}

        effects, rewards, movers, homes, odds, explored, lasting = state
        self.effects = {place: table(rows) for place, rows in effects}
        self.rewards, self.movers = table(rewards), set(movers)
        self._homes, self.explored, self.lasting = dict(homes), dict(explored), dict(lasting)
        self._odds = {tuple(key): counts for key, counts in odds}


def reward_key(leg: Leg) -> tuple[int, ...]:
    """Names a reward, which a game pays once: by the place that it is for entering, or the deed."""
    if leg.after != leg.place:
        return (leg.after,)
    return (leg.place, int(leg.gain), leg.loses)
