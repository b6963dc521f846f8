"""Learns from refusals which actions to drop: pure functions over pytrees, for any environment."""

from typing import TYPE_CHECKING

from ae_jax.core import lazy

if TYPE_CHECKING:
    from ae_jax.elimination.bandit import (
        Bandit,
        Frozen,
        admissible,
        bounds,
        freeze,
        init,
        theoretical_beta,
        update,
    )
    from ae_jax.elimination.choice import (
        masked_greedy,
        masked_logits,
        masked_max,
        masked_random,
        never_empty,
    )
    from ae_jax.elimination.learned import MaskLearner
    from ae_jax.elimination.online import CalibratedEliminator, CountEliminator

__all__ = [
    "Bandit",
    "CalibratedEliminator",
    "CountEliminator",
    "Frozen",
    "MaskLearner",
    "admissible",
    "bounds",
    "freeze",
    "init",
    "masked_greedy",
    "masked_logits",
    "masked_max",
    "masked_random",
    "never_empty",
    "theoretical_beta",
    "update",
]
# Elimination by factor needs no JAX, and `ValidActions` starts sooner without it.
__getattr__ = lazy.exports(
    __name__,
    {
        "bandit": "Bandit Frozen admissible bounds freeze init theoretical_beta update",
        "choice": "masked_greedy masked_logits masked_max masked_random never_empty",
        "learned": "MaskLearner",
        "online": "CalibratedEliminator CountEliminator",
    },
)
