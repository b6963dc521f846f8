"""Changes to a route that are tried on the way back. The archive keeps those that turn out well."""

from collections.abc import Container
from typing import Any

import numpy as np

from ae_jax.frontier.atlas import Atlas, reward_key
from ae_jax.frontier.routes import Route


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
    route: Route, place: int, collected: Container[Any], atlas: Atlas, rng: np.random.Generator
) -> Route:
    """Returns the way from a place to one of the nearest on a route, and the route from there."""
    ways = atlas.ways_from(place)
    joins = [(ways[leg.place][0], n) for n, leg in enumerate(route) if leg.place in ways]
    if not joins:
        return ()
    nearest = min(joins)[0] + 2 * rng.random()
    near = [n for cost, n in joins if cost <= nearest]
    # Joining after a reward that is still to be had would lose it.
    lacking = (
        n for n, leg in enumerate(route) if leg.gain > 0 and reward_key(leg) not in collected
    )
    last = max(near[0], next((n for n in lacking if n >= near[0]), len(route)))
    starts = [n for n in near if n <= last or rng.random() < 0.1]
    start = starts[rng.integers(len(starts))]
    return ways[route[start].place][1] + route[start:]
