"""`frontier` in the host-side loop."""

from typing import Any

import numpy as np

from ae_jax.agents.frontier import saving
from ae_jax.agents.frontier.policy import Policy
from ae_jax.agents.frontier.search import Search
from ae_jax.agents.frontier.settings import FrontierSettings
from ae_jax.agents.frontier.templated import Templated
from ae_jax.core import snapshots
from ae_jax.core.jobs import Job, Row
from ae_jax.errors import UserError
from ae_jax.games.game import Outcome
from ae_jax.games.signal import is_refusal
from ae_jax.games.tasks import Task
from ae_jax.loops.audit import MAX_STATES
from ae_jax.loops.host import Greedy, Player


class FrontierPlayer(Player):
    def __init__(self, job: Job, task: Task) -> None:
        self._settings, self._task = job.settings.of(FrontierSettings), task
        deterministic = getattr(job.settings, "game_seed", None) is not None
        self.search = Search(self._settings, task, deterministic)
        self._repertoire = self.search.knowledge.repertoire
        self.teams = 2 if isinstance(self._repertoire, Templated) else 1
        self._episodes: list[Any] = [None] * self._settings.games
        self._marked: list[Any] = []  # what makes each state's scene
        self._next_refit = self._settings.refit_after(0)

    def begin(self, slots: np.ndarray, openings: Any, rng: np.random.Generator) -> None:
        for slot, opening in zip(slots.tolist(), openings, strict=True):
            if self._episodes[slot]:
                self.search.returner.stop_following(self._episodes[slot])
            self._episodes[slot] = self.search.begin(opening, rng)

    def act(self, slots: slice, step: int, rng: np.random.Generator) -> list[int]:
        return [self.search.act(episode, rng) for episode in self._episodes[slots]]

    def learn(self, start: int, stop: int, rng: np.random.Generator) -> None:
        if start >= self._next_refit:
            self.search.knowledge.refresh()
            self._next_refit = self._settings.refit_after(start)

    def observe(self, slots: slice, actions: list[int], outcomes: Any) -> list[bool]:
        return list(map(self.search.observe, self._episodes[slots], actions, outcomes, strict=True))

    def greedy(self, rng: np.random.Generator) -> Greedy:
        def greedy(policies: list[Any], seen: list[Outcome]) -> tuple[list[Any], list[int]]:
            policies = [p or self.search.policy(o) for p, o in zip(policies, seen, strict=True)]
            return policies, list(map(Policy.act, policies, seen, strict=True))

        return greedy

    def mask(self, memory: Any, seen: Outcome) -> np.ndarray:
        return self._repertoire.mask(self.search.knowledge.scene(seen.look, seen.inventory))

    def judge(self, observations: Any) -> Any:
        """A shortlist that is shorter than another in its batch repeats."""
        judged = list(map(self._judge, observations))
        length = max(len(one.values) for one in judged)
        parts = zip(*judged, strict=True)
        return judged[0]._make(np.array([np.resize(row, length) for row in rows]) for rows in parts)

    def _judge(self, history: list[Outcome]) -> Any:
        """An observation does not hold the signal, so that is read from its reply again."""
        if not isinstance(history, list):
            raise UserError(
                "`frontier` follows a plan. Give it the list of all observations so far."
            )
        policy, verdict = self.search.policy(history[0]), self._task.rules.judge().verdict
        for before, now in zip([history[0], *history], history, strict=False):
            unchanged = (now.look, now.inventory) == (before.look, before.inventory)
            refused = is_refusal(verdict(now.reply), now.reply, now.look, unchanged, now.inventory)
            action = policy.act(now._replace(refused=refused and now.score == before.score))
        return self._repertoire.judge(self.search.knowledge.scene(now.look, now.inventory), action)

    def mark(self, slot: int) -> None:
        episode = self._episodes[slot]
        marked = episode.look, episode.inventory, episode.hidden.copy()
        self._marked = [*self._marked, marked][-MAX_STATES:]

    def marked_masks(self) -> np.ndarray:
        """Those of templates differ in length, and are filled up with eliminated commands."""
        masks = [self._repertoire.kept(scene) for scene in self._marked_scenes()]
        length = max(map(len, masks), default=0)
        return np.array([np.pad(mask, (0, length - len(mask))) for mask in masks])

    def _marked_scenes(self) -> list[Any]:
        return [self.search.knowledge.scene(*marked) for marked in self._marked]

    def details(self) -> Row:
        """Why commands of templates were eliminated in the marked states, with an example."""
        if not isinstance(self._repertoire, Templated) or not self._marked:
            return {}
        lists = map(self._repertoire.judge, self._marked_scenes())
        _, _, actions, reasons = map(np.concatenate, zip(*lists, strict=True))
        found = [(actions[reasons == reason], reason) for reason in sorted(set(reasons) - {""})]
        return {
            "dropped": [
                {
                    "reason": reason,
                    "share": len(some) / len(actions),
                    "example": self._task.commands[some[len(some) // 2]],
                }
                for some, reason in found
            ]
        }

    def state(self) -> dict[str, Any]:
        own = {"marked": snapshots.pack(self._marked), "next_refit": self._next_refit}
        return saving.state(self.search, self._episodes) | own

    def load(self, state: dict[str, Any]) -> None:
        self._episodes, self._next_refit = saving.load(self.search, state), int(state["next_refit"])
        self._marked = snapshots.unpack(state["marked"])[-MAX_STATES:]
