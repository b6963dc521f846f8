"""The host-side masks of `vanilla`, `oracle` and `ae`, as `Eliminator`s over states' ids.

A call gives the masks of a batch. `keep` says which states stay when all are numbered anew.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ae_jax import elimination
from ae_jax.agents.dqn import algorithm, frozen, update
from ae_jax.agents.dqn.batching import in_batches, padded
from ae_jax.agents.dqn.replay import Replay
from ae_jax.agents.dqn.tables import Memo
from ae_jax.core.transitions import Transitions
from ae_jax.elimination.bandit import verdict
from ae_jax.interfaces import Verdict

_ROWS_PER_UPDATE = 8192
_FEATURE_BATCHES, _MASK_BATCHES = (32, 128), (2, 8, 20, 32, 128)
_CALIBRATED_BATCHES = (16, 64)


def _nothing(*args: Any) -> None:
    pass


class FixedEliminator:
    """Keeps the same actions in every state, and learns nothing."""

    learns = False

    def __init__(self, mask: np.ndarray) -> None:
        self._mask = mask

    def __call__(self, ids: np.ndarray) -> np.ndarray:
        return self._mask[None].repeat(len(ids), 0)

    def judge(self, state: int, candidates: np.ndarray) -> Verdict:
        kept = self._mask[candidates]
        return Verdict(kept, 1.0 - kept, np.zeros(len(kept)))

    observe = refit = keep = state = load = _nothing


@jax.jit
def _packed_masks(aen: frozen.FrozenAen, threshold: Any, shielded: Any, xs: jax.Array) -> jax.Array:
    return jnp.packbits(aen.admissible(xs, threshold) | shielded, axis=1)


_prior = jax.jit(elimination.init, static_argnums=(0, 1))


class AenEliminator:
    """The paper's mask. Between refits it is frozen, so each state is judged once.

    `params()` gives the AEN's present parameters. It never drops the `shielded` actions.
    """

    learns = True

    def __init__(
        self,
        knobs: Any,
        valid_weight: float | str,
        network: Any,
        params: Callable[[], Any],
        states: Any,
        replay: Replay,
        shielded: np.ndarray,
    ) -> None:
        self._knobs, self._valid_weight, self._shielded = knobs, valid_weight, shielded
        self._network, self._params, self._states, self._replay = network, params, states, replay
        self._memo = Memo((-(-len(shielded) // 8),), np.uint8)
        self._frozen, self._fitted = frozen.blank(update.copy(params())), False

    def __call__(self, ids: np.ndarray) -> np.ndarray:
        if not self._fitted:
            return np.ones((len(ids), len(self._shielded)), bool)
        packed = self._memo(self._packed, ids)
        return np.unpackbits(packed, axis=1, count=len(self._shielded)).view(bool)

    def _features(self, params: Any, ids: np.ndarray) -> np.ndarray:
        def features(ids: np.ndarray) -> Any:
            return update.features(self._network, params, self._states.batch(ids))

        return in_batches(features, _FEATURE_BATCHES, ids)

    def _packed(self, ids: np.ndarray) -> np.ndarray:
        bandit = self._frozen._replace(params=None)  # each leaf costs time in a call
        judge = functools.partial(_packed_masks, bandit, self._knobs.threshold, self._shielded)
        return in_batches(judge, _MASK_BATCHES, self._features(self._frozen.params, ids))

    def judge(self, state: int, candidates: np.ndarray) -> Verdict:
        params, bandit, beta = self._frozen
        (x,) = self._features(params, np.array([state]))
        kept, *bounds = jax.device_get(verdict(bandit, x, candidates, beta, self._knobs.threshold))
        return Verdict(kept | self._shielded[candidates], *bounds)

    def observe(self, states: Any, actions: Any, refused: Any) -> None:
        """A refit reads the replay, which has these steps already."""

    def refit(self) -> None:
        """Fits the bandit anew, on each distinct (state, action, signal) with its count."""
        params, steps, known = update.copy(self._params()), self._replay.steps, len(self._states)
        del self._frozen  # at the paper's size it is a good part of all memory
        keys = (steps.a_tm1.astype(np.int64) * known + steps.s_tm1) * 2 + steps.refused
        keys, counts = np.unique(keys, return_counts=True)
        (actions, states), signals = np.divmod(keys // 2, known), keys % 2
        shape = frozen.bandit_shape(params)
        weights = frozen.ridge_weights(actions, signals, counts, self._valid_weight, shape[0])
        ids, rows = np.unique(states, return_inverse=True)

        def batch(start: int) -> Any:
            s, a, e, w = (
                padded(column[start : start + _ROWS_PER_UPDATE], _ROWS_PER_UPDATE)
                for column in (rows, actions + 1, signals, weights)
            )
            return s, a - 1, e, w

        fitted = algorithm.aen_update(
            map(batch, range(0, len(keys), _ROWS_PER_UPDATE)),
            self._features(params, ids).__getitem__,
            _prior(*shape, self._knobs.ridge),
            frozen.beta_of(self._knobs),
        )
        self._frozen, self._fitted = frozen.FrozenAen(params, *fitted), True
        self._memo.clear()

    def keep(self, used: np.ndarray) -> None:
        self._memo.keep(used)

    def state(self) -> dict[str, Any]:
        return {"frozen": self._frozen, "memo": self._memo.state()}

    def load(self, state: dict[str, Any]) -> None:
        self._frozen = jax.device_put(state["frozen"])
        self._fitted = bool(np.any(state["frozen"].bandit.whitener[:, 0, 0]))
        self._memo.load(state["memo"])


class CalibratedById:
    """The wrappers' mask, for observations that are numbers. It has its own AEN and replay."""

    learns = True

    def __init__(self, eliminator: elimination.CalibratedEliminator, states: Any) -> None:
        self._eliminator, self._states = eliminator, states

    def __call__(self, ids: np.ndarray) -> np.ndarray:
        return in_batches(self._eliminator.masks, _CALIBRATED_BATCHES, self._states.batch(ids))

    def after(self, steps: Transitions, ids: np.ndarray) -> np.ndarray:
        """In one call, it learns from these steps and gives those states' masks, with retries."""
        if not len(steps.s_tm1):
            return self(ids)
        taught = self._states.batch(steps.s_tm1), steps.a_tm1, steps.refused
        return self._eliminator.observe(*taught, then=self._states.batch(ids))[1]

    def judge(self, state: int, candidates: np.ndarray) -> Verdict:
        return self._eliminator.judge(self._states.batch(np.array([state]))[0], candidates)

    observe = refit = keep = _nothing

    def state(self) -> dict[str, Any]:
        return {"learned": self._eliminator.state()}

    def load(self, state: dict[str, Any]) -> None:
        self._eliminator.load(state["learned"])
