"""For other libraries' agents: our games as Gymnasium environments, and a mask that is learned."""

import gymnasium

from ae_jax.core import lazy
from ae_jax.envs.own.signals import nothing_changed
from ae_jax.games.kinds import GAME_TASKS
from ae_jax.gym.games import GameEnv
from ae_jax.gym.masking import find_mask
from ae_jax.gym.vector import VectorLearnedMask
from ae_jax.gym.wrapper import LearnedMask

__all__ = ["GameEnv", "LearnedMask", "VectorLearnedMask", "find_mask", "nothing_changed"]

for _task in GAME_TASKS:
    gymnasium.register(f"ae_jax/{_task.title()}-v0", "ae_jax.gym:GameEnv", kwargs={"task": _task})

__getattr__ = lazy.exports(__name__, {"sb3": "VecLearnedMask"})  # It loads PyTorch.
