"""Two ready `Eliminator`s for an agent on the host: the paper's counts, and a `MaskLearner`."""

import collections
from collections.abc import Iterable
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from ae_jax.core.dispatch import IN_ORDER
from ae_jax.core.keys import key_of
from ae_jax.elimination import counts, rule
from ae_jax.elimination.choice import never_empty
from ae_jax.elimination.learned import STATS, MaskLearner
from ae_jax.interfaces import Verdict


class CountEliminator:
    """For numbered states. It learns at once, and holds rows only for the states that it saw."""

    def __init__(
        self, num_actions: int, beta: float = 0.5, threshold: float = 0.6, ridge: float = 0.1
    ) -> None:
        self._beta, self._threshold, self._ridge = beta, threshold, ridge
        self._counts: dict[tuple[int, int], tuple[int, int]] = {}
        self._masks: dict[int, Any] = collections.defaultdict(lambda: np.ones(num_actions, bool))

    def observe(self, states: Iterable[int], actions: Iterable[int], refused: Any) -> None:
        for state, action, signal in zip(states, actions, refused, strict=True):
            tries, refusals = self._counts.get((state, action), (0, 0))
            self._set(int(state), int(action), tries + 1, refusals + int(signal))

    def _set(self, state: int, action: int, tries: int, refusals: int) -> None:
        self._counts[state, action] = tries, refusals
        bounds = counts.bounds(tries, refusals, self._ridge, self._beta)
        self._masks[state][action] = rule.admits(*bounds, self._threshold)

    def refit(self) -> None:
        pass

    def mask(self, state: int) -> np.ndarray:
        return never_empty(self._masks[state])

    def judge(self, state: int, candidates: np.ndarray) -> Verdict:
        tallies = np.array([self._counts.get((state, action), (0, 0)) for action in candidates])
        tries, refusals = tallies.reshape(-1, 2).T
        bounds = counts.bounds(tries, refusals, self._ridge, self._beta)
        return Verdict(self._masks[state][candidates], *bounds)

    def state(self) -> np.ndarray:
        return np.array([(*pair, *tally) for pair, tally in self._counts.items()], np.int64)

    def load(self, state: np.ndarray) -> None:
        self._counts.clear()
        self._masks.clear()
        for row in state.tolist():
            self._set(*row)


def _masks(learner: MaskLearner, state: Any, observations: Any) -> jax.Array:
    """Without retries, and with them. Their draws follow from the seed and the steps so far."""
    key = key_of(jnp.stack([state.aen.seed, state.steps.astype(jnp.uint32)]))
    return jnp.stack([learner.masks(state, observations, k) for k in (None, key)])


def _step(learner: MaskLearner, state: Any, steps: Any, observations: Any) -> tuple[Any, Any]:
    state = learner.update(state, *steps)
    return state, None if observations is None else _masks(learner, state, observations)


_compiled_init = jax.jit(
    lambda learner, seed, rows: learner.init(key_of(jnp.stack([seed, ~seed])), rows),
    static_argnums=0,
)
_compiled_masks = jax.jit(_masks, static_argnums=0, compiler_options=IN_ORDER)
_compiled_judge = jax.jit(MaskLearner.judge, static_argnums=0)
_compiled_step = jax.jit(_step, static_argnums=0, donate_argnums=1, compiler_options=IN_ORDER)


class CalibratedEliminator:
    """Holds a `MaskLearner`'s state. It must be `started` before its first use."""

    def __init__(self, learner: MaskLearner, seed: int = 0) -> None:
        self.learner, self._seed = learner, np.uint32(seed % 2**32)
        self._state: Any = None
        self.version = 0  # rises with every change

    def started(self, observations: Any, device: Any = None) -> Self:
        """Only the shapes of the batch count."""
        seed = jax.device_put(self._seed, device)
        self._state = _compiled_init(self.learner, seed, observations)
        return self

    def observe(self, states: Any, actions: Any, refused: Any, then: Any = None) -> Any:
        """Returns `both_masks(then)`, if given: a call to JAX costs more than a small batch."""
        steps = states, np.asarray(actions, np.int32), np.asarray(refused, bool)
        self._state, masks = _compiled_step(self.learner, self._state, steps, then)
        self.version += 1
        return None if then is None else np.asarray(masks)

    def refit(self) -> None:
        pass

    def both_masks(self, observations: Any) -> np.ndarray:
        """[2, batch, actions]: the admissible actions, and the same with retries."""
        if not self.version:  # nothing is learned yet, which spares a compilation
            return np.ones(
                (2, len(jax.tree.leaves(observations)[0]), self.learner.num_actions), bool
            )
        return np.asarray(_compiled_masks(self.learner, self._state, observations))

    def masks(self, observations: Any) -> np.ndarray:
        return self.both_masks(observations)[0]

    def judge(self, state: Any, candidates: np.ndarray) -> Verdict:
        batch = jax.tree.map(lambda leaf: np.asarray(leaf)[None], state)
        judged = _compiled_judge(self.learner, self._state, batch)
        return Verdict(*(np.asarray(part)[0, candidates] for part in judged))

    def stats(self) -> dict[str, float]:
        if self._state is None:
            return dict.fromkeys(STATS, 0)
        return {name: value.item() for name, value in self.learner.stats(self._state).items()}

    def state(self) -> Any:
        return self._state

    def load(self, state: Any) -> None:
        self.version += 1
        self._state = jax.tree.map(
            lambda new, old: jax.device_put(np.array(new), old.sharding), state, self._state
        )
