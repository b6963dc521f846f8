"""Trips over the map while exploring: to a reward that is lacking, or to a little-known place."""

from typing import NamedTuple

import numpy as np

from ae_jax.frontier.atlas import Ways
from ae_jax.frontier.draws import weighted
from ae_jax.frontier.episode import Episode
from ae_jax.frontier.knowledge import Knowledge
from ae_jax.frontier.routes import Follower, Route
from ae_jax.sharing.wording import HELD, Scene

_FOR_A_REWARD = 0.5  # of the trips
_FAINT_HOPE = 0.05  # in points by distance, below which a trip to a place gets likelier
_PER_LACKING_NEED, _MOST_LACKING = 0.3, 3


class Trip(NamedTuple):
    weight: float
    route: Route
    goal: int | None = None  # the number of its reward


def set_out(
    episode: Episode, scene: Scene, eager: bool, known: Knowledge, rng: np.random.Generator
) -> bool:
    """Returns whether it found a trip. An eager episode goes far, but only for a reward."""
    ways = known.atlas.ways_from(episode.view.place, episode.barred)
    for_a_reward, faint, mark = rng.random(3).tolist()
    trips: list[Trip] = []
    if eager or for_a_reward < _FOR_A_REWARD:
        trips = _to_rewards(episode, scene, ways, 1 if eager else 2, known)
    if sum(trip.weight for trip in trips) <= _FAINT_HOPE * faint:
        trips = [] if eager else _to_places(ways, known)
    if not trips:
        return False
    _, route, goal = weighted(trips, (trip.weight for trip in trips), mark)
    # The trail tells the follower what opened a way before.
    episode.follower = Follower((*episode.trail, *route), len(episode.trail))
    episode.guided, episode.to_beat = True, episode.earned
    if goal is not None:
        known.rewards.known[goal].on_trips.tries += 1
        episode.aim_for(goal, episode.earned)
    return True


def _to_rewards(
    episode: Episode, scene: Scene, ways: Ways, reluctance: int, known: Knowledge
) -> list[Trip]:
    trips: list[Trip] = []
    for number, reward in known.rewards.lacking(episode.collected):
        leg = reward.leg
        held = known.wording.presence(scene, leg.action) & HELD
        if leg.place in ways and held == reward.presence & HELD:
            cost, route = ways[leg.place]
            lacking = min(_MOST_LACKING, len(reward.needs.keys() - episode.done.keys()))
            hope = leg.gain * reward.on_trips.hope * _PER_LACKING_NEED**lacking
            trips.append(Trip(hope / (1 + cost) ** reluctance, (*route, leg), number))
    return trips


def _to_places(ways: Ways, known: Knowledge) -> list[Trip]:
    return [
        Trip(1 / ((30 + known.atlas.explored.get(place, 0)) * cost**2), route)
        for place, (cost, route) in ways.items()
        if route
    ]
