"""Gymnasium environments as actors. They run in the trainer's own process."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

from ae_jax.core import snapshots
from ae_jax.envs.arrays import Outcome
from ae_jax.envs.own import contract
from ae_jax.envs.own.contract import Reader, Transition, as_signal, one_number, returned
from ae_jax.envs.own.read_spaces import actions_of, parts_of
from ae_jax.envs.spaces import Spaces
from ae_jax.errors import UserError


class Source(NamedTuple):
    make: Callable[[], gymnasium.Env]
    signal: Reader
    success: Reader | None


def spaces_of(env: gymnasium.Env) -> Spaces:
    actions, observations = (getattr(env, f"{of}_space", None) for of in ("action", "observation"))
    return Spaces(actions_of(actions), parts_of(observations, is_gymnasium=True))


class Slot:
    """One environment, and the seed and actions that led to its state."""

    def __init__(self, source: Source, env: gymnasium.Env) -> None:
        self._source, self.env, self._space = source, env, env.observation_space
        self.spaces = spaces_of(env)
        self._flatten = spaces.flatten.dispatch(type(self._space))
        self.history: list[int] = []

    def _encoded(self) -> np.ndarray:
        space = self._space
        if type(space) is spaces.Box:  # as below, in a quarter of the time
            return np.array(self.seen, space.dtype).astype(np.float32, copy=False).ravel()
        if not isinstance(space, spaces.Discrete):
            return np.array(self._flatten(space, self.seen), np.float32)
        state = one_number("An observation", self.seen) - space.start
        if not 0 <= state < space.n:
            raise UserError(
                f"The observation {self.seen} is outside the observation_space {space}."
            )
        return np.array([state], np.int32)

    def reset(self, seed: int) -> Outcome:
        self.seen, self.info = returned(self.env.reset(seed=seed), "reset", "observation, info")
        self.history = [seed]
        # It is the audit's truth. That of a MultiDiscrete says too little.
        self.has_mask = "action_mask" in self.info and not self.spaces.actions.shape
        return Outcome(self._encoded())

    def step(self, number: int) -> Outcome:
        before, action = contract.kept(self.seen), self.spaces.actions.chosen(number)
        self.seen, reward, terminated, truncated, self.info = returned(
            self.env.step(action), "step", "observation, reward, terminated, truncated, info"
        )
        self.history.append(number)
        reward = one_number("The reward", reward)
        step = Transition(before, action, reward, self.seen, terminated, self.info)
        _, signal, success = self._source
        won = success is not None and bool(success(step))
        flags = as_signal(signal(step)), bool(terminated), won, bool(truncated)
        if self.has_mask and not ("action_mask" in self.info or terminated or truncated):
            raise UserError(
                'reset gives info["action_mask"], and step does not. Give it in both, or neither.'
            )
        return Outcome(self._encoded(), float(reward), *flags)


class GymActors:
    """An `Environment` whose commands are the actions' numbers."""

    faults = 0

    def __init__(self, source: Source) -> None:
        self._slots: dict[int, Slot] = {}
        self._source = source

    def _slot(self, slot: int) -> Slot:
        if slot not in self._slots:
            self._slots[slot] = Slot(self._source, self._source.make())
        return self._slots[slot]

    @property
    def spaces(self) -> Spaces:
        return self._slot(0).spaces

    def reset(self, slots: Sequence[int], seeds: Sequence[int]) -> list[Outcome]:
        return [self._slot(int(slot)).reset(s) for slot, s in zip(slots, seeds, strict=True)]

    def submit(self, slots: Sequence[int], actions: Sequence[int]) -> None:
        self._round = zip(slots, actions, strict=True)

    def collect(self) -> list[Outcome]:
        return [self._slots[slot].step(action) for slot, action in self._round]

    @property
    def can_probe(self) -> bool:
        return self._slots[0].has_mask

    def probe(self, slot: int, actions: Sequence[int]) -> Callable[[], np.ndarray]:
        mask = self._slots[slot].info["action_mask"]
        invalid = np.array([not mask[action] for action in actions], bool)
        return lambda: invalid

    def snapshot(self) -> np.ndarray:
        """An environment's state would need a pickle, so each episode is saved as its history."""
        return snapshots.pack([(n, slot.history) for n, slot in self._slots.items()])

    def restore(self, snapshot: np.ndarray) -> None:
        for slot, (seed, *actions) in snapshots.unpack(snapshot):
            self._slot(slot).reset(seed)
            for action in actions:
                self._slots[slot].step(action)

    def close(self) -> None:
        for slot in self._slots.values():
            slot.env.close()
