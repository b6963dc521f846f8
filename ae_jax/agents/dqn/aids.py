"""What the host-side agent may add to the paper's random steps and to its targets."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jax.tree_util import Partial

from ae_jax.agents.dqn.settings import HostSettings
from ae_jax.agents.dqn.tables import with_room
from ae_jax.core.arrays import unchanged
from ae_jax.core.transitions import Transitions
from ae_jax.elimination.choice import masked_draw

# From a state, its mask, whether this step may ignore the mask, and a number in [0, 1), an aid
# gives an action or leaves the choice to the next.
Aid = Callable[[int, np.ndarray, bool, float, np.random.Generator], int | None]


def any_action(state: int, mask: np.ndarray, retry: bool, uniform: float, rng: Any) -> int | None:
    """The authors' aid: a random step that ignores the mask."""
    return int(uniform * len(mask)) if retry else None


def random_actions(
    aids: Sequence[Aid], retries: float, rng: Any, ids: Any, masks: Any, noise: np.ndarray
) -> list[int]:
    """Without aids, each action is uniform among the admissible. `noise` is uniform [states, 2]."""
    actions = []
    for state, mask, (retry, uniform) in zip(ids.tolist(), masks, noise.tolist(), strict=True):
        for aid in aids:
            if (action := aid(state, mask, retry < retries, uniform, rng)) is not None:
                break
        else:
            action = masked_draw(uniform, mask)
        actions.append(action)
    return actions


def _shaped(bonus: Any, factor: Any, future: Any) -> Any:
    return (future + bonus).astype(np.float32) * factor


_UNSHAPED = Partial(unchanged)


class Shaping:
    """A bonus for rarely visited states, and a discount on steps that change nothing."""

    def __init__(self, settings: HostSettings) -> None:
        self._settings, self._visits = settings, np.zeros(0, np.int32)
        self._acts = settings.novelty > 0 or settings.idle_discount < 1

    def of(self, steps: Transitions) -> Partial:
        """Returns a function of these steps' future values, which can be passed into jit."""
        if not self._acts:
            return _UNSHAPED
        bonus = self._settings.novelty / np.sqrt(self._visits[steps.s_t] + 1)
        factor = np.where(steps.s_t == steps.s_tm1, np.float32(self._settings.idle_discount), 1)
        return Partial(_shaped, bonus, factor)

    def observe(self, steps: Transitions) -> None:
        if not self._acts:
            return
        self._visits = with_room(self._visits, int(steps.s_t.max()) + 1)
        np.add.at(self._visits, steps.s_t, np.int32(1))

    def keep(self, used: np.ndarray) -> None:
        self._visits = with_room(self._visits, len(used))[: len(used)][used]

    def state(self) -> np.ndarray:
        return self._visits

    def load(self, state: np.ndarray) -> None:
        self._visits = state
