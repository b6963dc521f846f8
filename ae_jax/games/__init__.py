"""Text games on Jericho: stories, tasks, action sets, the signal and actors. No JAX here."""

from typing import TYPE_CHECKING

from ae_jax.core import lazy

if TYPE_CHECKING:
    from ae_jax.games.valid.frotz import ValidActions

__all__ = ["ValidActions"]
__getattr__ = lazy.exports(__name__, {"valid.frotz": "ValidActions"})
