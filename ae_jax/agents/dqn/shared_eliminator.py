"""The mask of `shared`, as an `Eliminator` over states' ids."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from ae_jax.agents.dqn import update
from ae_jax.agents.dqn.batching import in_batches, sizes_for
from ae_jax.agents.dqn.tables import Memo
from ae_jax.agents.dqn.text.scenes import SceneStates
from ae_jax.elimination import never_empty, rule, wide
from ae_jax.elimination.by_words import WordEliminator
from ae_jax.interfaces import Verdict

_MOST_REMEMBERED = 2**28  # bytes of masks


@functools.partial(jax.jit, static_argnums=0)
def _vouched(aen: Any, params: Any, states: Any, threshold: Any) -> jax.Array:
    return rule.admits(update.outputs(aen, params, states).T, 0, threshold)


class SharedEliminator:
    """The shared bandit's mask, and what the frozen AEN expects to work in spite of it.

    The bandit tells states apart by place and presence only. The AEN reads the whole text, so it
    can learn that `lamp` means the lantern, or that the way is free once the troll is gone.
    """

    learns = True

    def __init__(
        self, settings: Any, aen: Any, params: Callable[[], Any], states: SceneStates
    ) -> None:
        self._threshold, self._aen, self._states = settings.threshold, aen, states
        bound = settings.beta, settings.threshold, settings.ridge
        self.by_words = WordEliminator(states.wording, *bound)
        self._memo = Memo((-(-aen.num_actions // 8),), np.uint8)
        self._params, self._frozen = params, update.copy(params())

    def __call__(self, ids: np.ndarray) -> np.ndarray:
        if self._memo.size > _MOST_REMEMBERED:
            self._memo.clear()
        packed = self._memo(self._packed, ids)
        return np.unpackbits(packed, axis=1, count=self._aen.num_actions).view(bool)

    def _packed(self, ids: np.ndarray) -> np.ndarray:
        def vouched(ids: np.ndarray) -> Any:
            masks = _vouched(self._aen, self._frozen, self._states.batch(ids), self._threshold)
            return np.asarray(wide.packed(masks)).T

        masks = in_batches(vouched, sizes_for(self._aen.num_actions), ids)
        for mask, scene in zip(masks, self._states.scenes(ids), strict=True):
            kept = self.by_words.mask(scene)
            mask |= np.packbits(kept if mask.any() else never_empty(kept))
        return masks

    def judge(self, state: int, candidates: np.ndarray) -> Verdict:
        kept, estimate, width = self.by_words.judge(self._states.scene(state), candidates)
        outputs = update.outputs(self._aen, self._frozen, self._states.batch(np.array([state])))
        expected = np.asarray(outputs)[0, candidates]
        vouched = rule.admits(expected, 0, self._threshold)
        estimate = np.where(vouched, np.minimum(estimate, expected), estimate)
        return Verdict(kept | vouched, estimate, width)

    def observe(self, states: np.ndarray, actions: np.ndarray, refused: np.ndarray) -> None:
        self.by_words.observe(self._states.scenes(states), actions.tolist(), refused.tolist())
        if len(ids := states[~refused]):
            # Other states of the same situation learn what worked when they are next judged.
            self._memo.forget(ids[~self(ids)[np.arange(len(ids)), actions[~refused]]])

    def refit(self) -> None:
        self._frozen = update.copy(self._params())
        self.by_words.refit()
        self._memo.clear()

    def keep(self, used: np.ndarray) -> None:
        """Its masks are cheap, and those judged anew know what has worked since."""
        self._memo.clear()

    def state(self) -> dict[str, Any]:
        by_words, memo = self.by_words.state(), self._memo.state()
        return {"params": self._frozen, "eliminator": by_words, "memo": memo}

    def load(self, state: dict[str, Any]) -> None:
        self._frozen = jax.device_put(state["params"])
        self.by_words.load(state["eliminator"])
        self._memo.load(state["memo"])
