"""The frontier agent. An episode first returns to a cell of the archive, then explores."""

import numpy as np

from ae_jax.agents.frontier.episode import Episode
from ae_jax.agents.frontier.explorer import Explorer
from ae_jax.agents.frontier.knowledge import Knowledge
from ae_jax.agents.frontier.learning import Learning
from ae_jax.agents.frontier.policy import Policy
from ae_jax.agents.frontier.replanning import Replanner
from ae_jax.agents.frontier.returning import Returner
from ae_jax.agents.frontier.settings import FrontierSettings
from ae_jax.agents.frontier.trajectories import transition_of
from ae_jax.games.game import STEP_REWARD, Outcome
from ae_jax.games.tasks import Task


class Search:
    def __init__(self, settings: FrontierSettings, task: Task, deterministic: bool) -> None:
        self._settings, self._deterministic = settings, deterministic
        self._step_reward = STEP_REWARD * task.has_goal
        self.knowledge = known = Knowledge(settings, task)
        self.returner = Returner(known, deterministic)
        self.explorer, self._learning = Explorer(known), Learning(known)
        self._replanner = Replanner(known.model, known.subgoals, settings)

    def policy(self, opening: Outcome) -> Policy:
        """With a fixed game seed, training has seen where playing on leads: to no higher score."""
        best = self.returner.candidates.best.trajectory
        return Policy(self.knowledge, best, opening, plays_on=not self._deterministic)

    def begin(self, opening: Outcome, rng: np.random.Generator) -> Episode:
        episode = Episode(opening.look, opening.inventory)
        episode.total_reward = self._step_reward * self._settings.horizon
        self.knowledge.update_archive(episode)
        self.returner.start(episode, rng)
        return episode

    def act(self, episode: Episode, rng: np.random.Generator) -> int:
        action = None
        while action is None:
            if episode.follower:
                uniform = rng.random() if episode.overloaded else 0
                action = self._replanner.action(episode, episode.follower, uniform)
                if action is None:
                    self.returner.stop_following(episode)
            elif episode.splice and episode.budget <= 0:
                self.returner.start_splice(episode, rng)
            elif episode.retest:
                action = episode.retest[0]
            else:
                action = self.explorer.act(episode, rng)
        return action

    def observe(self, episode: Episode, action: int, outcome: Outcome) -> bool:
        """Learns from a step. Returns whether the episode has explored for long enough."""
        before, texts = episode.view, (episode.look, episode.inventory)
        episode.see(outcome.look, outcome.inventory)
        step = transition_of(before, action, episode.view, int(outcome.reward - self._step_reward))
        episode.history.append(step)
        episode.score += step.reward
        # A quest that is not finished costs every step that is left.
        length = len(episode.history) if outcome.terminal else self._settings.horizon
        episode.total_reward = episode.score + self._step_reward * length
        episode.budget -= not episode.returning
        self._learning.learn(episode, texts, step, outcome)
        if step.reward > 0:
            episode.renew_budget(self._settings.frontier_explore_steps)
            if self._deterministic:
                self.returner.candidates.record_deterministic(episode.history, episode.total_reward)
        if episode.follower:
            refused = outcome.refused or outcome.fault
            self._replanner.observe(episode, episode.follower, before, step, refused)
        return episode.budget <= 0 and not (episode.splice or episode.returning)
