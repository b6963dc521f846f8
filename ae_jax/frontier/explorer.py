"""The choice of a command while exploring."""

import bisect
import itertools
from typing import Any

import numpy as np

from ae_jax.frontier.atlas import Atlas, Effect
from ae_jax.frontier.episode import Episode
from ae_jax.frontier.routes import Follower, Route
from ae_jax.settings import GameSettings
from ae_jax.sharing.eliminator import Eliminator
from ae_jax.sharing.wording import ABSENT, HELD, Scene, Wording

# The chance of each kind of step, if the kinds before it were not chosen or had nothing to offer
_TRIP, _UNTRIED, _WHEN_STUCK, _ANY_ADMISSIBLE = 0.1, 0.8, 0.5, 0.1
_MOVING = 0.35  # of the known effects
_FOR_A_REWARD = 0.5  # of the trips
_FAINT_HOPE = 0.05  # in points by distance², below which a trip to a place gets likelier
_PUTTING_DOWN = 0.2


def _weighted(options: list[Any], weights: list[float], mark: float) -> Any:
    sums = list(itertools.accumulate(weights))
    return options[bisect.bisect_left(sums, mark * sums[-1])]


class Explorer:
    def __init__(
        self, settings: GameSettings, wording: Wording, eliminator: Eliminator, atlas: Atlas
    ) -> None:
        self._wording, self._eliminator, self._atlas = wording, eliminator, atlas
        self._eliminates = settings.masks("acting")
        self._retries = settings.unmasked_exploration

    def mask(self, scene: Scene) -> np.ndarray:
        mask = self._eliminator.mask(scene)
        return mask | (not (self._eliminates and mask.any()))

    def act(self, episode: Episode, scene: Scene, rng: np.random.Generator) -> int | None:
        """Returns None if it sends the episode on a trip."""
        trip, untried, retry, stuck, admissible, moving, mark = rng.random(7).tolist()
        if trip < _TRIP and self._plan_trip(episode, scene, rng):
            return None
        if untried < _UNTRIED:
            for action in self._eliminator.untried(scene, rng, self._eliminates):
                if mark * self._atlas.idle.get(action, 0) ** 2 < 1 / 2:
                    return action
        if self._eliminates and retry < self._retries:
            return self._eliminator.retry(scene, self._eliminator.mask(scene), rng)
        presences = self._wording.presences(scene)
        if stuck < _WHEN_STUCK * self._atlas.stagnation:
            # A command may need something that it does not name, as `fill lamp` needs oil.
            (in_view,) = (presences < ABSENT).nonzero()
            if len(in_view):
                return int(in_view[int(mark * len(in_view))])
        known = self._atlas.effects.get(episode.view.place, {}).values()
        listed = presences.data  # it is read much faster than an array
        options = [effect for effect in known if listed[effect.leg.action] == effect.presence]
        if admissible < _ANY_ADMISSIBLE or not options:
            (kept,) = self.mask(scene).nonzero()
            return int(kept[int(mark * len(kept))])
        # Things to shuffle soon outnumber the ways out, and would take all the steps.
        if moving < _MOVING:
            options = [e for e in options if e.leg.action in self._atlas.movers] or options
        effect = _weighted(options, list(map(self._appeal, options)), mark)
        effect.chosen += 1
        return effect.leg.action

    def _appeal(self, effect: Effect) -> float:
        """Prefers what is safe, has seldom been done, and leads somewhere little explored."""
        leg, done = effect.leg, float(effect.chosen)
        if leg.after != leg.place:
            done = (done + self._atlas.explored.get(leg.after, 0) / 8) / 2
        appeal = self._atlas.safety(leg.place, leg.action) ** 2 / (1 + done) ** 0.5
        return appeal * (_PUTTING_DOWN if leg.loses and not leg.takes else 1)

    def _plan_trip(self, episode: Episode, scene: Scene, rng: np.random.Generator) -> bool:
        """Sets out for a reward that this episode lacks, or for a little-explored place."""
        atlas, ways = self._atlas, self._atlas.ways_from(episode.view.place)
        for_a_reward, faint, mark = rng.random(3).tolist()
        trips: list[tuple[float, Route, tuple[int, ...]]] = []
        for key, reward in atlas.rewards.items() if for_a_reward < _FOR_A_REWARD else ():
            leg = reward.leg
            if key in episode.collected or leg.place not in ways:
                continue
            if self._wording.presence(scene, leg.action) & HELD == reward.presence & HELD:
                cost, route = ways[leg.place]
                hope = leg.gain * (reward.successes + 1) / (reward.chosen + 2)
                trips.append((hope / (1 + cost) ** 2, (*route, leg), key))
        if sum(trip[0] for trip in trips) <= _FAINT_HOPE * faint:
            trips = [
                (1 / ((30 + atlas.explored.get(place, 0)) * cost**2), route, ())
                for place, (cost, route) in ways.items()
                if route
            ]
        if not trips:
            return False
        _, route, episode.goal = _weighted(trips, [trip[0] for trip in trips], mark)
        if episode.goal:
            atlas.rewards[episode.goal].chosen += 1
        episode.follower = Follower(route)
        return True
