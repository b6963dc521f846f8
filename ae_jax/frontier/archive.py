"""The best route to each fact: a place, alone or with an item, a line of its text or a reply."""

import dataclasses
from collections.abc import Iterable

import numpy as np

from ae_jax.frontier.atlas import Atlas
from ae_jax.frontier.routes import Leg, Route

Fact = tuple[int, int]

# A route's rank, in points: what it can expect to earn, the worth of what it carries, and these.
_FOR_SURVIVING, _FOR_A_STEP = 20.0, -0.1
_AFTER_A_MISS = 0.9  # a rank's factor for each return that failed, less those that succeeded


def rank_of(worth: float, safety: float, carried: float, steps: int) -> float:
    return worth + _FOR_SURVIVING * safety + carried + _FOR_A_STEP * steps


@dataclasses.dataclass(slots=True)
class Entry:
    route: Route
    rank: float
    carried: float
    misses: float = 0
    chosen: int = 0  # this route
    fact_chosen: int = 0  # any route to this fact


class Archive:
    def __init__(self, atlas: Atlas) -> None:
        self._atlas = atlas
        self.entries: dict[Fact, Entry] = {}

    def offer(self, facts: Iterable[Fact], trail: list[Leg], rank: float, carried: float) -> bool:
        """Keeps the trail for each fact that it serves best. Returns whether a fact is new."""
        entries, route, new = self.entries, None, False
        for fact in facts:
            old = entries.get(fact)
            if old is None or rank > old.rank + 0.05:
                route = route or tuple(trail)
                if old is None or route != old.route:
                    entries[fact] = Entry(route, rank, carried, 0, 0, old.fact_chosen if old else 0)
                new |= old is None
        return new

    def judge(self, fact: Fact, route: Route, arrived: bool) -> None:
        """Hears how a return went, and ranks its route by what is now known of the dangers."""
        entry = self.entries[fact]
        if entry.route != route:
            return
        entry.misses = entry.misses / 2 if arrived else entry.misses + 1
        worth, safety = 0.0, 1.0
        for leg in route:
            safety *= self._atlas.safety(leg.place, leg.action)
            worth += safety * leg.gain
        rank = rank_of(worth, safety, entry.carried, len(route))
        entry.rank = rank - abs(rank) * (1 - _AFTER_A_MISS**entry.misses)

    def best(self) -> Entry:
        return max(self.entries.values(), key=lambda entry: entry.rank)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[list[Fact], list[Fact]]:
        """Returns some facts that are little explored, and as many with a high rank."""
        facts, steps_at = list(self.entries), self._atlas.steps_at
        rank, chosen, fact_chosen, steps = np.array(
            [
                (entry.rank, entry.chosen, entry.fact_chosen, steps_at(*fact))
                for fact, entry in self.entries.items()
            ]
        ).T
        _, place, crowd = np.unique(np.array(facts)[:, 0], return_inverse=True, return_counts=True)
        novelty = 1 / ((1 + fact_chosen) * (30 + steps) * np.sqrt(crowd[place]))
        promise = np.exp((rank - rank.max()) / (1 + 0.04 * abs(rank.max()))) / (1 + chosen)
        novel, promising = (
            [facts[n] for n in rng.choice(len(facts), count, p=weights / weights.sum())]
            for weights in (novelty, promise / np.sqrt(crowd[place]))
        )
        return novel, promising
