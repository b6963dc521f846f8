"""Action elimination for reinforcement learning, on JAX."""

from typing import TYPE_CHECKING

from ae_jax.core import lazy

if TYPE_CHECKING:
    from ae_jax.agents.host_agent import HostAgent
    from ae_jax.api import Run, load, train
    from ae_jax.envs.own.signals import nothing_changed
    from ae_jax.interfaces import Judgement

__all__ = ["HostAgent", "Judgement", "Run", "load", "nothing_changed", "train"]
__getattr__ = lazy.exports(
    __name__,
    {
        "agents.host_agent": "HostAgent",
        "api": "Run load train",
        "envs.own.signals": "nothing_changed",
        "interfaces": "Judgement",
    },
)
