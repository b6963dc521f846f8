"""The host-side loop: plays rounds of episodes side by side, evaluates, audits and saves."""

import abc
import dataclasses
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ae_jax.core import snapshots
from ae_jax.core.jobs import (
    EVALUATION_SEEDS,
    SECONDS_PER_CALL,
    TRAINING_SEEDS,
    Arrays,
    Job,
    Row,
    share,
)
from ae_jax.envs.opening import open_environment
from ae_jax.interfaces import Judgement
from ae_jax.loops import audit
from ae_jax.loops.settings import RoundSettings

_TRAINING, _EVALUATION, _AUDIT, _PLAY = range(4)
_EVALUATION_SLOTS = 32
_STEPS_IN_TURNS = 100  # that teams play before all outcomes are in, and training can stop

# From what it remembers of each episode (None at first) and the latest outcomes, it gives what it
# remembers now, and its actions.
Greedy = Callable[[list[Any], Any], tuple[list[Any], list[int]]]


class Player(abc.ABC):
    """An agent, as this loop drives it. It is made from a job and its task."""

    teams = 1  # With two, it thinks about half of its episodes while the other half is played.

    @abc.abstractmethod
    def begin(self, slots: np.ndarray, openings: Any, rng: np.random.Generator) -> None:
        """Hears of new training episodes."""

    @abc.abstractmethod
    def act(self, slots: slice, step: int, rng: np.random.Generator) -> list[int]: ...

    def learn(self, start: int, stop: int, rng: np.random.Generator) -> None:  # noqa: B027
        """Does what falls due while the environment takes the steps from `start` to `stop`."""

    @abc.abstractmethod
    def observe(self, slots: slice, actions: list[int], outcomes: Any) -> Any:
        """Hears what came of its actions. Returns which episodes it gives up, or False."""

    @abc.abstractmethod
    def greedy(self, rng: np.random.Generator) -> Greedy:
        """Returns its policy for one evaluation."""

    @abc.abstractmethod
    def mask(self, memory: Any, seen: Any) -> np.ndarray:
        """Returns what was admissible in a turn of that policy."""

    @abc.abstractmethod
    def judge(self, observations: Any) -> Judgement:
        """Judges rows, or for a game each episode's outcomes so far."""

    @abc.abstractmethod
    def mark(self, slot: int) -> None:
        """Adds a slot's state to those for the audit, of which it keeps `audit.MAX_STATES`."""

    @abc.abstractmethod
    def marked_masks(self) -> np.ndarray: ...

    def details(self) -> Row:
        return {}

    @abc.abstractmethod
    def state(self) -> Any: ...

    @abc.abstractmethod
    def load(self, state: Any) -> None: ...


def trained(player: Player, saved: Arrays) -> Callable[[Any], Judgement]:
    """Loads a new player from a snapshot of the loop, for inference."""
    player.load(snapshots.unflatten(player.state(), saved, "agent."))
    return player.judge


def _once(call: Callable[[], Any]) -> Callable[[], Any]:
    """`functools.cache` is slow to set up, and this is made at every round."""
    results: list[Any] = []

    def result() -> Any:
        if not results:
            results.append(call())
        return results[0]

    return result


@dataclasses.dataclass
class _Episode:
    reward: float = 0.0
    steps: int = 0
    last: Any = None  # outcome
    turns: list[tuple[Any, Any, int, Any]] = dataclasses.field(default_factory=list)

    @property
    def score(self) -> tuple[int, ...]:
        """A game's own, or nothing."""
        return (self.last.score,) if hasattr(self.last, "score") else ()


class HostLoop:
    """A `Learner` for one job."""

    def __init__(
        self,
        job: Job,
        make_player: Callable[[Job, Any], Player],
        log: Callable[[str], None] = print,
    ) -> None:
        def log_fault(command: str, cause: str) -> None:
            run = f"cell {job.cell}, {job.agent}, seed {job.seed}, step {self.step}"
            log(f"{run}: {cause}" + (f" on {command!r}" if command else ""))

        self._job, self._settings = job, job.settings.of(RoundSettings)
        self.step, self._games = 0, self._settings.games
        self.task, self.env = open_environment(job, self._games + _EVALUATION_SLOTS, log_fault)
        try:
            self.player, self._rng = make_player(job, self.task), self._generator(_TRAINING)
            self._teams = min(self.player.teams, self._games)
            rounds = _STEPS_IN_TURNS // self._games if self._teams > 1 else 1
            self.stride = self._games * max(1, rounds)
            self._ages, self._rewards = np.zeros(self._games, int), np.zeros(self._games)
            self._collect: Callable[[], Any] = list  # waits for the last turn, if it is not over
            self._tally = {"steps": 0, "refused": 0, "episodes": 0, "reward": 0.0}
            self._begin_episodes(np.arange(self._games))
            self._audit = audit.Sample(self.env, self.task.commands, self._generator(_AUDIT))
        except BaseException:
            self.close()
            raise

    def _generator(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._job.seed, *purpose])

    def reset(self, slots: Any, seeds: np.ndarray) -> Sequence[Any]:
        fixed = getattr(self._job.settings, "game_seed", None)
        return self.env.reset(slots, seeds.tolist() if fixed is None else [fixed] * len(seeds))

    def _submit(self, slots: Sequence[int], actions: list[int]) -> None:
        commands = self.task.commands
        self.env.submit(slots, [commands[action] for action in actions])

    def _begin_episodes(self, slots: np.ndarray) -> None:
        self._collect()
        openings = self.reset(slots, self._rng.integers(*TRAINING_SEEDS, len(slots)))
        self.player.begin(slots, openings, self._rng)
        self._ages[slots] = self._rewards[slots] = 0

    def train(self, until: int) -> None:
        deadline = time.monotonic() + SECONDS_PER_CALL
        while self.step < until and time.monotonic() < deadline:
            self._play(min(self.stride, until - self.step))

    def _turns(self, steps: int) -> Iterator[slice]:
        """The teams' slots in turn, until they add up to so many steps."""
        bounds = [self._games * team // self._teams for team in range(self._teams + 1)]
        teams = itertools.cycle(itertools.pairwise(bounds))
        while steps > 0:
            first, stop = next(teams)
            yield slice(first, min(stop, first + steps))
            steps -= stop - first

    def _play(self, steps: int) -> None:
        settings, player, unheard = self._settings, self.player, []
        while self._audit.due <= self.step:
            gap = max(settings.eval_every, int(self.step * settings.eval_growth))
            self._audit.add(self._games, player.mark, gap)
        for slots in self._turns(steps):
            actions = player.act(slots, self.step, self._rng)
            self._collect()
            self._submit(range(slots.start, slots.stop), actions)
            self._collect = _once(self.env.collect)
            unheard.append((slots, actions, self._collect))
            player.learn(self.step, self.step + len(actions), self._rng)
            if len(unheard) > 1:
                self._observe(*unheard.pop(0))
            self.step += len(actions)
        self._observe(*unheard.pop())

    def _observe(self, slots: slice, actions: list[int], collect: Callable[[], Any]) -> None:
        outcomes = collect()
        given_up = self.player.observe(slots, actions, outcomes)
        self._ages[slots] += 1
        self._rewards[slots] += [outcome.reward for outcome in outcomes]
        self._tally["steps"] += len(actions)
        self._tally["refused"] += int(sum(outcome.refused for outcome in outcomes))
        over = [outcome.terminal or outcome.truncated for outcome in outcomes]
        last = (self._ages[slots] == self._settings.horizon) | over | given_up
        if len(ended := slots.start + np.flatnonzero(last)):
            self._tally["episodes"] += len(ended)
            self._tally["reward"] += float(self._rewards[ended].sum())
            self._begin_episodes(ended)

    def _greedy_episodes(self, count: int, rng: np.random.Generator) -> list[_Episode]:
        seeds, greedy = rng.integers(*EVALUATION_SEEDS, count), self.player.greedy(rng)
        episodes = [_Episode() for _ in seeds]
        for first in range(0, count, _EVALUATION_SLOTS):
            batch = episodes[first : first + _EVALUATION_SLOTS]
            slots = list(range(self._games, self._games + len(batch)))
            seen = self.reset(slots, seeds[first : first + len(batch)])
            memories: list[Any] = [None] * len(batch)
            for _ in range(self._settings.horizon):
                memories, actions = greedy(memories, seen)
                self._submit(slots, actions)
                outcomes = self.env.collect()
                turns = zip(memories, seen, actions, outcomes, strict=True)
                for slot, turn in zip(slots, turns, strict=True):
                    episode = batch[slot - self._games]
                    episode.steps, episode.last = episode.steps + 1, turn[-1]
                    episode.reward += episode.last.reward
                    if count == 1:  # for a transcript; many episodes' text would fill the memory
                        episode.turns.append(turn)
                going = [n for n, o in enumerate(outcomes) if not (o.terminal or o.truncated)]
                if not going:
                    break
                slots, seen = [slots[n] for n in going], [outcomes[n] for n in going]
                memories = [memories[n] for n in going]
        return episodes

    def evaluate(self) -> list[Row]:
        rng = self._generator(_EVALUATION, self.step)
        episodes = self._greedy_episodes(self._settings.eval_episodes, rng)
        tally, self._tally = self._tally, dict.fromkeys(self._tally, 0)
        successes = sum(episode.last.success for episode in episodes)
        scores = [score for episode in episodes for score in episode.score]
        return [
            {
                "train_return": share(tally["reward"], tally["episodes"]),
                "eval_return": share(sum(episode.reward for episode in episodes), len(episodes)),
                "eval_success": share(successes, len(episodes) * self.task.has_goal),
                "score": share(sum(scores), len(scores)),
                "refused": share(tally["refused"], tally["steps"]),
                **self._audit.measure(self.player.marked_masks()),
                "faults": self.env.faults,  # with the audit's
            }
        ]

    def details(self, job: int) -> Row:
        (episode,) = self._greedy_episodes(1, self._generator(_PLAY))
        transcript = [
            {
                "text": seen.look,
                "command": self.task.commands[action],
                "reply": outcome.reply,
                "reward": outcome.reward,
                "refused": outcome.refused,
                "admissible": int(self.player.mask(memory, seen).sum()),
            }
            for memory, seen, action, outcome in episode.turns
        ]
        wrong = self._audit.wrongly_eliminated(self.player.marked_masks())
        audited = {"wrongly_eliminated": wrong} if self._audit.commands else {}
        return {"transcript": transcript} | audited | self.player.details()

    def play(self, episodes: int) -> list[list[Any]]:
        played = self._greedy_episodes(episodes, self._generator(_PLAY))
        return [[(episode.reward, episode.steps, *episode.score) for episode in played]]

    def _state(self) -> dict[str, Any]:
        return {
            "agent": self.player.state(),
            "audit": self._audit.state(),
            "games": self.env.snapshot(),
            "ages": self._ages,
            "rewards": self._rewards,
            "loop": snapshots.pack([self._rng.bit_generator.state, self._tally, self.env.faults]),
        }

    def snapshot(self) -> list[Arrays]:
        spaces = self.task.spaces.saved() if hasattr(self.task, "spaces") else {}
        return [snapshots.flatten(self._state()) | spaces]

    def restore(self, step: int, saved: list[Arrays]) -> None:
        state = snapshots.unflatten(self._state(), saved[0])
        self.player.load(state["agent"])
        self._audit.load(state["audit"])
        self.env.restore(state["games"])
        self.step, self._ages, self._rewards = step, state["ages"], state["rewards"]
        self._rng.bit_generator.state, self._tally, self.env.faults = snapshots.unpack(
            state["loop"]
        )

    def close(self) -> None:
        self.env.close()
