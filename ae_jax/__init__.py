"""Action elimination for reinforcement learning, on JAX."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ae_jax.api import Run, load, train

__all__ = ["Run", "load", "train"]


def __getattr__(name: str) -> Any:
    # On first use: every worker process imports this package, and needs none of these.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ae_jax import api

    return getattr(api, name)
