"""What the three wrappers share: one learned mask for a batch of copies of an environment."""

import abc
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import gymnasium
import jax
import numpy as np
from gymnasium import spaces
from jax._src.xla_bridge import backends_are_initialized  # it has no public name

from ae_jax.core import dispatch
from ae_jax.elimination import CalibratedEliminator, MaskLearner
from ae_jax.envs.own.contract import Reader, Transition, as_signal, signal_in_info
from ae_jax.envs.own.read_spaces import actions_of, parts_of
from ae_jax.envs.spaces import Part, Spaces
from ae_jax.errors import UserError
from ae_jax.gym import mask_files
from ae_jax.runs import values

_FORKED_FROM_JAX: list[bool] = []
os.register_at_fork(after_in_child=lambda: _FORKED_FROM_JAX.append(backends_are_initialized()))


class Masking(abc.ABC):
    """It works on *rows*: each copy's observation as a state's number [1], or as a flat vector."""

    def __init__(
        self,
        env: Any,
        signal: Reader = signal_in_info,
        features: Callable[[Any], Any] | None = None,
        beta: float = MaskLearner.beta,
        threshold: float = MaskLearner.threshold,
        ridge: float = MaskLearner.ridge,
        *,
        seed: int = 0,
        shared_with: Any = None,
    ) -> None:
        """`signal` says of one copy's `Transition` whether its action was pointless.

        `features(observation)` stands in for the flattened observation. With `shared_with`, it
        follows that environment's mask and settings, and does not learn. JAX starts at a reset.
        """
        given = {"beta": beta, "threshold": threshold, "ridge": ridge}
        bound = {name: values.checked(name, value) for name, value in given.items()}
        if bound["beta"] == "theory":
            raise UserError("The wrapper's beta must be a number.")
        if not callable(signal):
            raise UserError(f"signal must be a function of the transition, not {signal!r}.")
        leader = None if shared_with is None else find_mask(shared_with)
        self._signal, self._features = signal, features or (leader and leader._features)
        observations, action_space = self._spaces_of_a_copy(env)
        parts = [Part([], [], None)] if self._features else parts_of(observations, True)
        self._spaces = Spaces(actions := actions_of(action_space), parts)
        states = self._spaces.size if self._spaces.states else 0
        self._eliminator = CalibratedEliminator(MaskLearner(actions.counts, states, **bound), seed)
        if leader:
            if leader._spaces != self._spaces:
                raise UserError("shared_with needs an environment with the same spaces.")
            self._eliminator = leader._eliminator
        self.learning = leader is None
        self._rows: Any = None
        self._judged: tuple[int, Any] = -1, None  # the eliminator's version, and its two masks
        self._first_action = 0 if actions.shape else actions.starts[0]
        shown = spaces.Discrete(actions.combinations, start=self._first_action)
        self._wrap(
            env,
            shown if actions.shape else action_space,
            given | {"signal": signal, "features": features, "seed": seed},
        )

    def _spaces_of_a_copy(self, env: Any) -> tuple[spaces.Space, spaces.Space]:
        return env.observation_space, env.action_space

    @abc.abstractmethod
    def _wrap(self, env: Any, action_space: spaces.Space, arguments: dict[str, Any]) -> None:
        """Sets up the other library's wrapper. `action_space` is what the agent sees of a copy."""

    def _rows_of(self, batch: Any, each: Callable[[], Sequence[Any]], count: int) -> np.ndarray:
        """The observations are given as one batch, and one by one."""
        if states := self._spaces.states:
            rows = np.asarray(batch, np.int32).reshape(count, 1) - states.starts[0]
            if 0 <= rows.min() <= rows.max() < states.counts[0]:
                return rows
        else:
            if self._features:
                rows = np.array([np.ravel(self._features(one)) for one in each()], np.float32)
            else:
                rows = self._spaces.flattened(batch, np, (count,))
            if np.isfinite(rows).all():
                return rows
        raise UserError("An observation is outside its space, or its features are not all finite.")

    def _prepare(self, rows: np.ndarray) -> None:
        if any(_FORKED_FROM_JAX):
            raise UserError(
                "This process was forked after JAX had started, so a mask would hang in it. Put "
                "one VectorLearnedMask or VecLearnedMask round all copies, or start them by spawn."
            )
        if self._eliminator.state() is None:
            dispatch.inline()
            # On the CPU: an accelerator is the agent's, and slower for such small steps.
            self._eliminator.started(rows, jax.devices("cpu")[0])
        if rows.shape[1] != (size := self._eliminator.state().aen.scale.size):
            raise UserError(f"The mask reads {size:,} features, not {rows.shape[1]:,}.")

    def _show(self, rows: np.ndarray) -> None:
        self._prepare(rows)
        self._rows, self._judged = rows, (-1, None)

    def _learn(self, numbers: Any, steps: Sequence[Transition | None], rows: np.ndarray) -> None:
        """A copy that only began a new episode has no step."""
        refused = [step is not None and as_signal(self._signal(step)) for step in steps]
        actions = np.where([step is None for step in steps], -1, numbers)
        masks = self._eliminator.observe(self._rows, actions, refused, then=rows)
        self._rows, self._judged = rows, (self._eliminator.version, masks)

    def _numbers(self, actions: Any) -> np.ndarray:
        """From the agent's actions to numbers from 0."""
        numbers, count = np.ravel(actions) - self._first_action, self._spaces.actions.combinations
        if numbers.dtype.kind not in "iu" or not 0 <= min(numbers) <= max(numbers) < count:
            raise UserError(f"An action is not of the wrapper's action_space: {actions!r}.")
        return numbers

    def _masks(self) -> np.ndarray:
        if self._rows is None:
            raise gymnasium.error.ResetNeeded("There is no mask before the first reset.")
        if self._judged[0] != self._eliminator.version:
            self._judged = self._eliminator.version, self._eliminator.both_masks(self._rows)
        return self._judged[1][int(self.learning)]

    @property
    def stats(self) -> dict[str, float]:
        """`steps`, `share_eliminated` of late, `retries`, and `retries_worked`."""
        return self._eliminator.stats()

    def freeze(self) -> None:
        """Ends learning and retries, as `learning = False` does."""
        self.learning = False

    def save(self, path: str | os.PathLike[str]) -> None:
        if (state := self._eliminator.state()) is None:
            raise UserError("There is no mask to save before the first reset.")
        mask_files.write(Path(path).expanduser(), self._spaces, self._eliminator.learner, state)

    def load(self, path: str | os.PathLike[str]) -> Self:
        """Takes a saved mask, with its beta, threshold and ridge. It runs no code from the file."""
        learner, state = mask_files.read(
            Path(path).expanduser(), self._spaces, self._eliminator.learner
        )
        self._prepare(np.asarray(state.aen.replay.rows[0, 0, :1]))
        self._eliminator.learner = learner
        self._eliminator.load(state)
        return self


def find_mask(env: Any) -> Any:
    """Returns our wrapper from within any others, of Gymnasium or of Stable-Baselines3."""
    while not isinstance(env, Masking):
        own = getattr(env, "__dict__", {})
        if (env := own.get("env", own.get("venv"))) is None:
            raise UserError("This environment is not within a LearnedMask or a vector form of it.")
    return env
