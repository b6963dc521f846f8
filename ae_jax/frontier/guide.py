"""Helps a follower, in training, along a route that has gaps or has never been played."""

import numpy as np

from ae_jax.frontier.atlas import ANYWHERE, Atlas
from ae_jax.frontier.episode import Episode
from ae_jax.frontier.rewards import Rewards
from ae_jax.frontier.routes import Follower, Leg, View, is_stop

_MAX_BARRED = 6


class Guide:
    def __init__(self, atlas: Atlas, rewards: Rewards) -> None:
        self._atlas, self._rewards = atlas, rewards

    def action(self, episode: Episode, follower: Follower, rng: np.random.Generator) -> int | None:
        """Returns None when the route is over."""
        if episode.overloaded:
            episode.overloaded = False
            follower.mending = int(rng.choice(self._rewards.drops_for(episode.view.items)))
        if episode.guided and len(episode.barred) <= _MAX_BARRED:
            self._bridge(episode, follower)
        return follower.action(episode.view)

    def _bridge(self, episode: Episode, follower: Follower) -> None:
        """Leads a follower that is off its route to the next stop that the map can reach."""
        route, index, place = follower.route, follower.index, episode.view.place
        if index == len(route) or route[index].place == place:
            return
        ways = self._atlas.ways_from(place, episode.barred)
        for n in range(index, len(route)):
            if (is_stop(route[n]) or n == len(route) - 1) and route[n].place in ways:
                follower.route = route[:index] + ways[route[n].place][1] + route[n:]
                return

    def observe(
        self, episode: Episode, follower: Follower, before: View, leg: Leg, refused: bool
    ) -> None:
        index, mending = follower.index, follower.mending >= 0
        follower.observe(before, episode.view, refused)
        if mending or follower.index <= index:
            return
        planned = follower.route[index]
        if planned.place != planned.after != leg.after:
            end = ANYWHERE if leg.after == leg.place else planned.after
            episode.barred.append((planned.place, planned.action, end))
        elif planned.takes and planned.gain > leg.gain and episode.spare_drops:
            # A prize that cannot be taken may be too heavy: put something down, and try again.
            episode.spare_drops -= 1
            episode.overloaded = bool(self._rewards.drops_for(episode.view.items))
            follower.index -= episode.overloaded
