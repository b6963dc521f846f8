"""Changes to a route that are tried on the way back. The archive keeps those that turn out well."""

import itertools
from collections.abc import Container

import numpy as np

from ae_jax.frontier.atlas import Atlas
from ae_jax.frontier.rewards import Goal, Rewards
from ae_jax.frontier.routes import Leg, Route, is_stop

_SKIPPING = (0.0, 0.3, 0.6)  # shares of a goal's needs to leave out, since most are not real
_OUT_OF_ORDER, _NO_WAY = 4.0, 100.0  # costs, in steps
_NOISE = 0.5


def shortened(route: Route, atlas: Atlas, rng: np.random.Generator) -> Route:
    """Drops a deed, or crosses a stretch that earns nothing by the map's shortest way."""
    if not route:
        return route
    start = int(len(route) * rng.random() ** 0.6)  # the end is newest, so it has most to lose
    first = route[start]
    if first.gain <= 0 and first.after == first.place and rng.random() < 0.7:
        return route[:start] + route[start + 1 :]
    ways, cuts = atlas.ways_from(first.place), []
    for stop in range(start, len(route)):
        if route[stop].gain > 0:
            break
        way = ways.get(route[stop].after)
        if way and len(way[1]) <= stop - start:
            cuts.append((stop + 1, way[1]))
    if not cuts:
        return route
    stop, shortcut = cuts[-1] if rng.random() < 0.5 else cuts[rng.integers(len(cuts))]
    return route[:start] + shortcut + route[stop:]


def rest_of(
    route: Route, place: int, lacking: Container[Leg], atlas: Atlas, rng: np.random.Generator
) -> Route:
    """Returns the way from a place to one of the nearest on a route, and the route from there."""
    ways = atlas.ways_from(place)
    joins = [(ways[leg.place][0], n) for n, leg in enumerate(route) if leg.place in ways]
    if not joins:
        return ()
    nearest = min(joins)[0] + 2 * rng.random()
    near = [n for cost, n in joins if cost <= nearest]
    # Joining after a reward that is still to be had would lose it.
    last = next((n for n in range(near[0], len(route)) if route[n] in lacking), len(route))
    starts = [n for n in near if n <= last or rng.random() < 0.1]
    start = starts[rng.integers(len(starts))]
    return ways[route[start].place][1] + route[start:]


def with_errand(
    route: Route, goal: Goal, rewards: Rewards, atlas: Atlas, rng: np.random.Generator
) -> Route:
    """Adds a goal, and what it needs, where the detours are short. A guide finds the ways."""
    skipping, floor = rng.choice(_SKIPPING), 0
    for feat, deed in goal.needs.items():
        done = next((n for n, leg in enumerate(route) if feat in rewards.feats(leg)), None)
        if done is None and rng.random() >= skipping:
            done = _best_gap(route, deed, floor, _OUT_OF_ORDER, atlas, rng)
            route = (*route[:done], deed, *route[done:])
            floor += done < floor
        if done is not None:
            floor = max(floor, done + 1)
    gap = _best_gap(route, goal.leg, floor, np.inf, atlas, rng)
    return (*route[:gap], goal.leg, *route[gap:])


def _best_gap(
    route: Route, deed: Leg, floor: int, if_earlier: float, atlas: Atlas, rng: np.random.Generator
) -> int:
    """Returns an index that follows a stop. One before `floor` costs `if_earlier` more."""

    def cost(start: int, end: int) -> float:
        return atlas.ways_from(start).get(end, (_NO_WAY,))[0]

    stops, best = [n for n, leg in enumerate(route) if is_stop(leg)], (np.inf, -len(route))
    for (n, then), noise in zip(
        itertools.pairwise([*stops, -1]), rng.lognormal(0, _NOISE, len(stops)), strict=True
    ):
        detour = cost(route[n].after, deed.place)
        if then >= 0:
            detour += cost(deed.after, route[then].place) - cost(route[n].after, route[then].place)
        price = 1 + max(0, detour) + (if_earlier if n + 1 < floor else 0)
        best = min(best, (price * noise, -n - 1))
    return -best[1]
