"""The frontier agent on actors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ae_jax.actor_loop import ActorLoop, Player, games_of
from ae_jax.frontier.agent import Frontier
from ae_jax.frontier.routes import Follower, view_of
from ae_jax.games.actors import Outcome
from ae_jax.learning import Job
from ae_jax.settings import GameSettings, next_due


class FrontierLearner(ActorLoop):
    def __init__(self, jobs: list[Job], log: Callable[[str], None] = print) -> None:
        (job,) = jobs
        assert isinstance(job.settings, GameSettings)
        task, open_actors, audited = games_of(job, log, lambda: self.step)
        self.agent = Frontier(job.settings, task)
        self._episodes: list[Any] = [None] * job.settings.games
        self._audited: list[tuple[str, str]] = []
        self._next_refit = job.settings.refit_every
        super().__init__(job, task, open_actors, audited)

    def _begin(self, games: np.ndarray, openings: list[Outcome]) -> None:
        for game, opening in zip(games.tolist(), openings, strict=True):
            if self._episodes[game]:
                self.agent.stop_following(self._episodes[game])
            self._episodes[game] = self.agent.begin(opening, self._rng)

    def _play(self, count: int) -> tuple[list[Outcome], Any]:
        agent, settings, episodes = self.agent, self.settings, self._episodes[:count]
        actions = [agent.act(episode, self._rng) for episode in episodes]
        self.actors.submit(range(count), [self.task.commands[action] for action in actions])
        if self.step >= self._next_refit:
            agent.eliminator.refit()
            agent.atlas.redraw()
            self._next_refit = next_due(self.step, settings.refit_every, settings.refit_growth)
        outcomes = self.actors.collect()
        return outcomes, list(map(agent.observe, episodes, actions, outcomes))

    def _state_id(self, game: int) -> int:
        self._audited.append((self._episodes[game].look, self._episodes[game].inventory))
        return len(self._audited) - 1

    def _masks(self, ids: np.ndarray) -> np.ndarray:
        return np.array([self.agent.eliminator.mask(self.agent.scene(*self._audited[n])) for n in ids])

    def _greedy_player(self) -> Player:
        route = self.agent.race.leader.route

        def player(memories, seen):
            out, actions = [], []
            for memory, outcome in zip(memories, seen):
                view = view_of(outcome.look, outcome.inventory)
                follower, before = memory or (Follower(route), None)
                if before:
                    follower.observe(before, view, outcome.refused)
                action = follower.action(view)
                out.append((follower, None if action is None else view))
                actions.append(self.agent.eliminator.most_refused if action is None else action)
            return out, actions

        return player

    def _count_admissible(self, memory: Any, seen: Outcome) -> int:
        return 0

    def _state(self): return {}
    def _load(self, state): pass
