"""Where an episode returns to and by which route, and what the return teaches."""

import numpy as np

from ae_jax.frontier import edits
from ae_jax.frontier.archive import Fact
from ae_jax.frontier.draws import weighted
from ae_jax.frontier.episode import PATIENCE, Episode
from ae_jax.frontier.knowledge import Knowledge
from ae_jax.frontier.race import Race
from ae_jax.frontier.rewards import Goal
from ae_jax.frontier.routes import Follower, Route, points, trimmed

# Shares of the episodes
_RACING, _GUESSING, _NOVEL = 0.12, 0.15, 0.5
_ON_AN_ERRAND, _SHORTENED, _JOINED = 0.5, 0.5, 0.3
_FAINT_HOPE = 0.05  # below which errands get rarer
_DRAWS = 16  # facts at a time, since weighing them all takes as long as an episode


class Starts:
    def __init__(self, known: Knowledge, fixed_dice: bool) -> None:
        self._archive, self._atlas, self._rewards = known.archive, known.atlas, known.rewards
        self._guesses, self._fixed_dice = known.guesses, fixed_dice
        self.race = Race()
        self.novel: list[Fact] = []
        self.promising: list[Fact] = []

    def _draw(self, novel: bool, rng: np.random.Generator) -> Fact:
        if not (self.novel if novel else self.promising):
            self.novel, self.promising = self._archive.draw(_DRAWS, rng)
        return (self.novel if novel else self.promising).pop()

    def send_off(self, episode: Episode, rng: np.random.Generator) -> None:
        if rng.random() < _RACING and not self._fixed_dice:
            route, episode.racing = self.race.next_route(trimmed(self._archive.best().route)), True
        elif rng.random() < _GUESSING and (guess := self._guesses.draw(rng)):
            route, episode.guided = self._to_guess(guess, rng), True
        else:
            route = self._to_fact(episode, rng)
        episode.follower = Follower(route)
        episode.patience = PATIENCE + len(route) // 3
        if episode.joins:
            episode.patience = int(rng.integers(2)) * int(rng.integers(PATIENCE))

    def _to_guess(self, guess: Goal, rng: np.random.Generator) -> Route:
        fact = self._draw(False, rng) if rng.random() < 0.5 else (guess.leg.place, 0)
        route = self._archive.entries[fact].route
        route = tuple(leg for leg in route if leg.takes or leg.loses != guess.leg.loses)
        route = edits.with_errand(route, guess, self._rewards, self._atlas, rng)
        return route[: route.index(guess.leg) + 1]

    def _to_fact(self, episode: Episode, rng: np.random.Generator) -> Route:
        shares = _NOVEL, _ON_AN_ERRAND, _SHORTENED, _JOINED
        novel, on_an_errand, shortened, joined = (rng.random(4) < shares).tolist()
        fact = self._draw(novel, rng)
        entry = self._archive.entries[fact]
        entry.chosen += 1
        entry.fact_chosen += 1
        route, episode.ambitious = entry.route, not novel
        if on_an_errand and not novel:
            route = self._with_errand(episode, route, rng)
        elif shortened:
            for _ in range(rng.geometric(0.4)):
                route = edits.shortened(route, self._atlas, rng)
        episode.guided = route != entry.route
        episode.judged = None if episode.guided else fact
        if novel and joined:
            episode.joins = self._archive.entries[self._draw(False, rng)].route
        return route

    def _with_errand(self, episode: Episode, route: Route, rng: np.random.Generator) -> Route:
        lacking = self._rewards.lacking({self._rewards.numbers.get(leg) for leg in route})
        hopes = [reward.leg.gain**0.5 * reward.on_errands.hope for _, reward in lacking]
        if sum(hopes) <= _FAINT_HOPE * rng.random():
            return route
        number, reward = weighted(lacking, hopes, rng.random())
        reward.on_errands.tries += 1
        episode.aim_for(number, points(route))
        return edits.with_errand(route, reward, self._rewards, self._atlas, rng)

    def stop_following(self, episode: Episode) -> None:
        """Ends a return or a trip, which may have been cut short."""
        if episode.follower is None:
            return
        route, gained = episode.follower.route, episode.earned > episode.to_beat
        if episode.racing:
            self.race.note(route, episode.result)
        if episode.judged:
            there = not route or episode.view.place == route[-1].after
            self._archive.judge(episode.judged, route, there and episode.earned >= points(route))
        if episode.goal is not None:
            reward = self._rewards.known[episode.goal]
            (reward.on_errands if episode.returning else reward.on_trips).successes += gained
        episode.eager, episode.spare_drops = episode.ambitious and gained, 0
        episode.follower = episode.judged = episode.goal = None
        episode.racing = episode.returning = episode.guided = False

    def join(self, episode: Episode, rng: np.random.Generator) -> None:
        """Goes on along a promising route, with whatever this episode has found."""
        numbers, route = self._rewards.numbers, episode.joins
        lacking = {
            leg for leg in route if leg.gain > 0 and numbers.get(leg) not in episode.collected
        }
        rest = edits.rest_of(route, episode.view.place, lacking, self._atlas, rng)
        episode.follower, episode.joins = Follower(rest), ()
        episode.returning = episode.guided = True
        episode.patience = PATIENCE + len(rest) // 3
