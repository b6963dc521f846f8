"""The frontier agent's choices in training, and what it learns from each step."""

import bisect
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ae_jax.frontier import edits
from ae_jax.frontier.archive import Archive, Fact, rank_of
from ae_jax.frontier.atlas import Atlas, reward_key
from ae_jax.frontier.episode import Episode
from ae_jax.frontier.race import Race, points, trimmed
from ae_jax.frontier.routes import Follower, Leg, View, leg_of, name_of, view_of
from ae_jax.games.dictionary import Dictionary
from ae_jax.games.game import STEP_REWARD, Outcome
from ae_jax.games.tasks import Task
from ae_jax.settings import GameSettings
from ae_jax.sharing.eliminator import Eliminator
from ae_jax.sharing.wording import HELD, Scene, Wording

import os
K = dict(race=0.12, novel=0.5, cut=0.5, join=0.3, patience=40, untried=0.8, trip=0.1, reward=0.5, lose=0.2, retry=0.07, any=0.1, hope=0.05) | eval(os.environ.get("K", "{}"))
_DRAWS = 16


def _weighted(options: list[Any], weights: list[float], mark: float) -> Any:
    sums = list(itertools.accumulate(weights))
    return options[bisect.bisect_left(sums, mark * sums[-1])]


class Frontier:
    def __init__(self, settings: GameSettings, task: Task) -> None:
        self._settings = settings
        self._step_reward = STEP_REWARD * task.has_goal
        self._eliminates = settings.mask_in in ("both", "acting")
        self.wording = Wording(task.commands, Dictionary(task.story).stem)
        self.eliminator = Eliminator(self.wording, settings)
        self.atlas = Atlas()
        self.archive, self.race = Archive(self.atlas), Race()
        self.drawn: tuple[list[Fact], list[Fact]] = [], []

    def scene(self, look: str, inventory: str, unseen: Sequence[Fact] = ()) -> Scene:
        """A place counts as new when a line of its own changes: a door opens, a troll is gone."""
        view = view_of(look, inventory)
        place = view.place + sum(self.atlas.local_lines(view))
        place += sum({remark for where, remark in unseen if where == view.place})
        return self.wording.scene(look, inventory)._replace(place=str(place))

    def _draw(self, promising: bool, rng: np.random.Generator) -> Fact:
        if not self.drawn[promising]:
            self.drawn = self.archive.draw(_DRAWS, rng)
        return self.drawn[promising].pop()

    def begin(self, opening: Outcome, rng: np.random.Generator) -> Episode:
        """Picks where to return to, and by which route."""
        episode = Episode(opening.look, opening.inventory, view_of(opening.look, opening.inventory))
        self._offer(episode)
        racing, novel, cut, joins = rng.random(4).tolist()
        if racing < K["race"] and not self._settings.game_seed:
            route, episode.racing = self.race.next_route(trimmed(self.archive.best().route)), True
        else:
            fact = self._draw(novel >= K["novel"], rng)
            entry = self.archive.entries[fact]
            entry.chosen += 1
            entry.fact_chosen += 1
            route = entry.route
            if cut < K["cut"]:
                for _ in range(rng.geometric(0.4)):
                    route = edits.shortened(route, self.atlas, rng)
            episode.judged = fact if route == entry.route else None
            if novel < K["novel"] and joins < K["join"]:
                episode.joins = self.archive.entries[self._draw(True, rng)].route
        episode.follower = Follower(route)
        episode.patience = K["patience"] + len(route) // 3
        return episode

    def act(self, episode: Episode, rng: np.random.Generator) -> int:
        while episode.follower:
            action = episode.follower.action(episode.view)
            if action is not None:
                return action
            self.stop_following(episode)
            if episode.joins:
                rest = edits.rest_of(episode.joins, episode.view.place, self.atlas, rng)
                episode.follower, episode.joins, episode.returning = Follower(rest), (), True
        return self._explore(episode, rng)

    def stop_following(self, episode: Episode) -> None:
        if episode.follower is None:
            return
        route = episode.follower.route
        if episode.racing:
            self.race.note(route, self._result(episode))
        if episode.judged:
            there = not route or episode.view.place == route[-1].after
            self.archive.judge(episode.judged, route, there and episode.earned >= points(route))
        episode.follower, episode.judged, episode.goal = None, None, ()
        episode.racing = episode.returning = False

    def _result(self, episode: Episode) -> float:
        return episode.earned

    def _explore(self, episode: Episode, rng: np.random.Generator) -> int:
        atlas, place = self.atlas, episode.view.place
        atlas.explored[place] = atlas.explored.get(place, 0) + 1
        if episode.testing:
            return episode.testing[0]
        scene = self.scene(episode.look, episode.inventory, episode.unseen)
        untried, retry, trip, mark = rng.random(4).tolist()
        if trip < K["trip"] and self._plan_trip(episode, scene, rng):
            return self.act(episode, rng)
        if untried < K["untried"]:
            action = self.eliminator.untried(scene, rng, self._eliminates)
            if action is not None:
                return action
        presences = self.wording.presences(scene).data
        options = [
            effect
            for effect in atlas.effects.get(place, {}).values()
            if presences[effect.leg.action] == effect.presence
        ]
        if retry < K["retry"] + K["any"] or not options:
            if not self._eliminates:
                return int(mark * len(self.wording))
            mask = self.eliminator.mask(scene)
            if retry < K["retry"] or not mask.any():
                return self.eliminator.retry(scene, mask, rng)
            (kept,) = mask.nonzero()
            return int(kept[int(mark * len(kept))])
        effect = _weighted(options, [self._appeal(e.leg, e.chosen) for e in options], mark)
        effect.chosen += 1
        return effect.leg.action

    def _appeal(self, leg: Leg, chosen: int) -> float:
        """Prefers what has seldom been done, is safe, and does not put things down."""
        if leg.after != leg.place:
            chosen = (chosen + self.atlas.explored.get(leg.after, 0) // 8) // 2
        appeal = self.atlas.safety(leg.place, leg.action) ** 2 / (1 + chosen) ** 0.5
        return appeal * (K["lose"] if leg.loses and not leg.takes else 1)

    def _plan_trip(self, episode: Episode, scene: Scene, rng: np.random.Generator) -> bool:
        """Sets out for a reward that this episode lacks, or for a little-explored place."""
        atlas, ways = self.atlas, self.atlas.ways_from(episode.view.place)
        trips = []
        if rng.random() < K["reward"]:
            for key, reward in atlas.rewards.items():
                leg = reward.leg
                held = self.wording.presence(scene, leg.action) & HELD
                if key in episode.collected or leg.place not in ways or held != reward.presence & HELD:
                    continue
                cost, route = ways[leg.place]
                hope = leg.gain * (reward.successes + 1) / (reward.chosen + 2)
                trips.append((hope / (1 + cost) ** 2, (*route, leg), key))
        if sum(trip[0] for trip in trips) < K["hope"] * rng.random():
            trips = []
            for place, (cost, route) in ways.items():
                if route:
                    trips.append((1 / ((30 + atlas.explored.get(place, 0)) * cost**2), route, ()))
        if not trips:
            return False
        _, route, episode.goal = _weighted(trips, [trip[0] for trip in trips], rng.random())
        if episode.goal:
            atlas.rewards[episode.goal].chosen += 1
        episode.follower = Follower(route)
        return True

    def observe(self, episode: Episode, action: int, outcome: Outcome) -> bool:
        """Learns from a step. Returns whether the episode has explored for long enough."""
        before, look, inventory = episode.view, episode.look, episode.inventory
        refused = outcome.refused or outcome.fault
        gain = outcome.reward - self._step_reward
        died = outcome.fault or (outcome.terminal and gain <= 0)
        scene = None
        if episode.follower is None:
            scene = self.scene(look, inventory, episode.unseen)
            self.eliminator.observe(scene, action, refused)
        episode.see(outcome.look, outcome.inventory)
        leg = leg_of(before, action, episode.view, gain)
        self.atlas.note_try(leg, died)
        episode.earned += gain
        episode.patience -= not episode.returning
        if self._settings.game_seed:
            episode.played.append(leg)
            if gain > 0:
                self.race.note_certain(episode.played, episode.earned)
        if gain > 0:
            key = reward_key(leg)
            episode.collected.append(key)
            episode.patience = max(episode.patience, K["patience"])
            if key == episode.goal:
                self.atlas.rewards[key].successes += 1
        testing, episode.testing = episode.testing, ()
        if testing and action == testing[0]:
            self.atlas.lasting[testing[1]] = self._remark(action, outcome) != testing[1]
        if not (refused or died) and self._record(episode, before, leg, outcome) and gain >= 0:
            scene = scene or self.wording.scene(look, inventory)
            self.atlas.note_effect(leg, self.wording.presence(scene, action))
        if episode.follower:
            episode.follower.observe(before, episode.view, refused)
        return episode.patience <= 0

    def _record(self, episode: Episode, before: View, leg: Leg, outcome: Outcome) -> bool:
        """Adds an accepted step to the trail, if it may matter. Returns whether it showed."""
        after, change, remark = episode.view, 0, 0
        if after.place != before.place:
            shows = True
        elif after != before or leg.gain:
            shows, change = True, before.look ^ after.look
        else:
            title = outcome.look.partition("\n")[0]
            shows = leg.action in self.atlas.movers and title in outcome.reply
            if not shows:
                # A remark that is made elsewhere too, as to `wait`, tells of no change.
                remark = self._remark(leg.action, outcome)
                if title in outcome.reply or not self.atlas.is_local(remark, leg.place):
                    return False
                if remark not in self.atlas.lasting and episode.follower is None:
                    episode.testing = leg.action, remark
                if shows := self.atlas.lasting.get(remark, False):
                    episode.unseen.append((leg.place, remark))
            change = hash((len(episode.trail), leg.action))
        episode.extend(leg, change, self.atlas.safety(leg.place, leg.action))
        if self._offer(episode):
            episode.patience = max(episode.patience, K["patience"])
        return shows

    def _remark(self, action: int, outcome: Outcome) -> int:
        """Names a reply together with the command's objects, so that synonyms share it."""
        return name_of(f"{self.wording.phrase_of[action]} " + outcome.reply.partition("\n")[0])

    def _offer(self, episode: Episode) -> bool:
        view, (_, worth, safety) = episode.view, episode.marks[-1]
        details = (0, *view.items, *self.atlas.local_lines(view))
        rank = rank_of(worth, safety, len(view.items), len(episode.trail))
        facts = [(view.place, detail) for detail in details]
        facts += [fact for fact in episode.unseen if fact[0] == view.place]
        return self.archive.offer(facts, episode.trail, rank, len(view.items))
