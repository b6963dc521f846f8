"""Where an episode returns to and by which route, and what the return teaches."""

import numpy as np

from ae_jax.frontier import edits
from ae_jax.frontier.archive import Archive, Fact
from ae_jax.frontier.atlas import Atlas
from ae_jax.frontier.episode import Episode
from ae_jax.frontier.race import Race
from ae_jax.frontier.routes import Follower, points, trimmed

# Shares of the episodes
_RACING, _NOVEL, _SHORTENED, _JOINED = 0.12, 0.5, 0.5, 0.3
_DRAWS = 16  # facts at a time, since weighing them all takes as long as an episode
PATIENCE = 40  # steps of exploring, after a return and after each discovery


class Starts:
    def __init__(self, atlas: Atlas, fixed_dice: bool) -> None:
        self._atlas, self._fixed_dice = atlas, fixed_dice
        self.archive, self.race = Archive(atlas), Race()
        self.novel: list[Fact] = []
        self.promising: list[Fact] = []

    def _draw(self, novel: bool, rng: np.random.Generator) -> Fact:
        if not (self.novel if novel else self.promising):
            self.novel, self.promising = self.archive.draw(_DRAWS, rng)
        return (self.novel if novel else self.promising).pop()

    def send_off(self, episode: Episode, rng: np.random.Generator) -> None:
        racing, novel, shortened, joined = (
            rng.random(4) < (_RACING, _NOVEL, _SHORTENED, _JOINED)
        ).tolist()
        if racing and not self._fixed_dice:
            route, episode.racing = self.race.next_route(trimmed(self.archive.best().route)), True
        else:
            fact = self._draw(novel, rng)
            entry = self.archive.entries[fact]
            entry.chosen += 1
            entry.fact_chosen += 1
            route = entry.route
            for _ in range(rng.geometric(0.4) if shortened else 0):
                route = edits.shortened(route, self._atlas, rng)
            episode.judged = fact if route == entry.route else None
            if novel and joined:
                episode.joins = self.archive.entries[self._draw(False, rng)].route
        episode.follower = Follower(route)
        episode.patience = PATIENCE + len(route) // 3
        if episode.joins:
            episode.patience = int(rng.integers(2)) * int(rng.integers(PATIENCE))

    def stop_following(self, episode: Episode) -> None:
        """Ends a return or a trip, which may have been cut short."""
        if episode.follower is None:
            return
        route = episode.follower.route
        if episode.racing:
            self.race.note(route, episode.result)
        if episode.judged:
            there = not route or episode.view.place == route[-1].after
            self.archive.judge(episode.judged, route, there and episode.earned >= points(route))
        episode.follower, episode.judged, episode.goal = None, None, ()
        episode.racing = episode.returning = False

    def join(self, episode: Episode, rng: np.random.Generator) -> None:
        """Goes on along a promising route, with whatever this episode has found."""
        rest = edits.rest_of(episode.joins, episode.view.place, episode.collected, self._atlas, rng)
        episode.follower, episode.joins, episode.returning = Follower(rest), (), True
        episode.patience = PATIENCE + len(rest) // 3
