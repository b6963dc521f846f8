"""The actor loop, for games and Gymnasium: act, step while the networks learn, store."""

import dataclasses
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ae_jax import snapshots
from ae_jax.dqn import audit
from ae_jax.dqn.agent import Actions, Agent
from ae_jax.dqn.replay import Steps
from ae_jax.dqn.tables import Memo
from ae_jax.dqn.texts import BLANK
from ae_jax.games.actors import Actors, Outcome
from ae_jax.games.tasks import load_task
from ae_jax.learning import EVALUATION_SEEDS, TRAINING_SEEDS, Arrays, Job, Row, share
from ae_jax.settings import ActorSettings, GameSettings

_TRAINING, _EVALUATION, _AUDIT, _PLAY = range(4)
_EVALUATION_GAMES = 32
_SECONDS_PER_CALL = 0.5
_FIRST_CLEAN_UP = 20_000  # states


@dataclasses.dataclass
class Episode:
    """One greedy episode."""

    reward: float = 0.0
    steps: int = 0
    success: bool = False
    turns: list[tuple[int, int, Outcome]] = dataclasses.field(default_factory=list)
    opening: str = ""


class ActorLearner:
    """A `Learner` for one job. `open_actors(slots)` gives environments that behave as `Actors`.

    The audit asks them for the truth about the `audited` commands.
    """

    def __init__(
        self, job: Job, task: Actions, open_actors: Callable[[int], Any], audited: Sequence[Any]
    ) -> None:
        settings = job.settings
        assert isinstance(settings, ActorSettings)
        self._job, self.task = job, task
        self.settings, self.step, self.stride = settings, 0, settings.games
        self.agent = Agent(settings, job.agent, job.seed, task)
        self._rng = self._generator(_TRAINING)
        self._audit = audit.Audit(audited, self._generator(_AUDIT))
        self._ids = np.zeros(settings.games, np.int32)
        self._ages, self._rewards = np.zeros(settings.games, int), np.zeros(settings.games)
        self._tally = {"steps": 0, "refused": 0, "episodes": 0, "reward": 0.0}
        self._clean_up_at = _FIRST_CLEAN_UP
        self.actors = open_actors(settings.games + _EVALUATION_GAMES)
        self._begin_episodes(np.arange(settings.games))

    def _generator(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._job.seed, *purpose])

    def _dice(self, seeds: np.ndarray) -> list[int]:
        return seeds.tolist()

    def start_games(self, slots: Any, seeds: np.ndarray) -> tuple[np.ndarray, list[Outcome]]:
        outcomes = self.actors.reset(slots, self._dice(seeds))
        return self.agent.states.after(np.full(len(outcomes), BLANK), outcomes), outcomes

    def _begin_episodes(self, games: np.ndarray) -> None:
        seeds = self._rng.integers(*TRAINING_SEEDS, len(games))
        self._ids[games] = self.start_games(games, seeds)[0]
        self._ages[games] = self._rewards[games] = 0

    def train(self, until: int) -> None:
        deadline = time.monotonic() + _SECONDS_PER_CALL
        while self.step < until and time.monotonic() < deadline:
            self._play_round(min(self.stride, until - self.step))

    def _play_round(self, count: int) -> None:
        settings, agent, commands = self.settings, self.agent, self.task.commands
        while self._audit.due <= self.step:
            gap = max(settings.eval_every, int(self.step * settings.eval_growth))
            self._audit.sample(self._ids, self.actors.probe, gap)
        s_tm1 = self._ids[:count].copy()
        a_tm1 = agent.act(s_tm1, self.step, self._rng)
        self.actors.submit(range(count), [commands[action] for action in a_tm1.tolist()])
        # A last, partial round is never saved, so it must not change the networks.
        if count == self.stride:
            agent.learn(self.step, self.step + count, self._rng)
        outcomes = self.actors.collect()
        self.step += count

        columns = outcomes[0]._make(zip(*outcomes, strict=True))
        r_t, refused, terminal, fault = map(
            np.array, (columns.reward, columns.refused, columns.terminal, columns.fault)
        )
        s_t = self._ids[:count] = np.where(fault, s_tm1, agent.states.after(s_tm1, outcomes))
        self._ages[:count] += 1
        self._rewards[:count] += r_t
        last = terminal | columns.truncated | (self._ages[:count] == settings.horizon)
        # A command that hangs the game is as pointless as a refused one.
        agent.observe(Steps(s_tm1, a_tm1, settings.scaled(r_t), s_t, refused | fault, terminal))

        self._tally["steps"] += count
        self._tally["refused"] += int(refused.sum())
        if len(ended := np.flatnonzero(last)):
            self._tally["episodes"] += len(ended)
            self._tally["reward"] += float(self._rewards[ended].sum())
            self._begin_episodes(ended)
        if len(agent.states) >= self._clean_up_at:
            agent.forget_unused_states(self._ids, self._audit.ids)
            self._clean_up_at = max(_FIRST_CLEAN_UP, len(agent.states) * 3 // 2)

    def _greedy_episodes(self, count: int, rng: np.random.Generator) -> list[Episode]:
        seeds = rng.integers(*EVALUATION_SEEDS, count)
        greedy = Memo(self.agent.greedy, (), np.int32)
        episodes = [Episode() for _ in seeds]
        for first in range(0, count, _EVALUATION_GAMES):
            batch = episodes[first : first + _EVALUATION_GAMES]
            slots = self.stride + np.arange(len(batch))
            ids, outcomes = self.start_games(slots, seeds[first : first + len(batch)])
            for episode, outcome in zip(batch, outcomes, strict=True):
                episode.opening = outcome.look
            for _ in range(self.settings.horizon):
                actions = greedy(ids).tolist()
                outcomes = self.actors.step(
                    slots.tolist(), [self.task.commands[a] for a in actions]
                )
                for slot, state, action, outcome in zip(
                    slots.tolist(), ids.tolist(), actions, outcomes, strict=True
                ):
                    episode = batch[slot - self.stride]
                    episode.steps += 1
                    if count == 1:  # for a transcript; many episodes' text would fill the memory
                        episode.turns.append((state, action, outcome))
                    episode.reward += outcome.reward
                    episode.success = outcome.success
                going = [not (outcome.terminal or outcome.truncated) for outcome in outcomes]
                ids, slots = self.agent.states.after(ids, outcomes)[going], slots[going]
                if not len(slots):
                    break
        return episodes

    def evaluate(self) -> list[Row]:
        rng = self._generator(_EVALUATION, self.step)
        episodes = self._greedy_episodes(self.settings.eval_episodes, rng)
        tally, self._tally = self._tally, dict.fromkeys(self._tally, 0)
        successes = sum(episode.success for episode in episodes)
        return [
            {
                "train_return": share(tally["reward"], tally["episodes"]),
                "eval_return": share(sum(episode.reward for episode in episodes), len(episodes)),
                "eval_success": share(successes, len(episodes) * self.task.has_goal),
                "refused": share(tally["refused"], tally["steps"]),
                "faults": self.actors.faults,
                **self._audit.measure(self.agent.mask),
            }
        ]

    def details(self, job: int) -> Row:
        (episode,) = self._greedy_episodes(1, self._generator(_PLAY))
        texts = [episode.opening, *(outcome.look for _, _, outcome in episode.turns)]
        transcript = [
            {
                "text": text,
                "command": self.task.commands[action],
                "reply": outcome.reply,
                "reward": outcome.reward,
                "refused": outcome.refused,
                "admissible": int(self.agent.masks(np.array([state])).sum()),
            }
            for text, (state, action, outcome) in zip(texts, episode.turns, strict=False)
        ]
        wrong = self._audit.wrongly_eliminated(self.agent.mask)
        audited = {"wrongly_eliminated": wrong} if self._audit.commands else {}
        return {"transcript": transcript} | audited

    def play(self, episodes: int) -> list[list[tuple[float, int]]]:
        played = self._greedy_episodes(episodes, self._generator(_PLAY))
        return [[(episode.reward, episode.steps) for episode in played]]

    def _state(self) -> dict[str, Any]:
        counters = [
            self._rng.bit_generator.state,
            self._tally,
            self._clean_up_at,
            self.actors.faults,
        ]
        return {
            "agent": self.agent.state(),
            "audit": self._audit.state(),
            "games": self.actors.snapshot(),
            "episodes": (self._ids, self._ages, self._rewards),
            "counters": snapshots.pack(counters),
        }

    def snapshot(self) -> list[Arrays]:
        return [snapshots.flatten(self._state())]

    def restore(self, step: int, saved: list[Arrays]) -> None:
        state = snapshots.unflatten(self._state(), saved[0])
        self.step = step
        self.agent.load(state["agent"])
        self._audit.load(state["audit"])
        self.actors.restore(state["games"])
        self._ids, self._ages, self._rewards = state["episodes"]
        self._rng.bit_generator.state, self._tally, self._clean_up_at, self.actors.faults = (
            snapshots.unpack(state["counters"])
        )

    def close(self) -> None:
        self.actors.close()


class GameLearner(ActorLearner):
    def __init__(self, jobs: list[Job], log: Callable[[str], None] = print) -> None:
        (job,), self._log = jobs, log
        settings = job.settings
        assert isinstance(settings, GameSettings)
        self._game_seed = settings.game_seed
        task = load_task(settings.task, settings.story, settings.actions, settings.refusals)

        def open_actors(slots: int) -> Actors:
            return Actors(task, slots, settings.hang_seconds, self._log_fault)

        super().__init__(job, task, open_actors, task.commands)

    def _dice(self, seeds: np.ndarray) -> list[int]:
        return [self._game_seed or seed for seed in seeds.tolist()]

    def _log_fault(self, command: str, cause: str) -> None:
        run = f"cell {self._job.cell}, {self._job.agent}, seed {self._job.seed}, step {self.step}"
        self._log(f"{run}: {cause}" + (f" on {command!r}" if command else ""))
