"""What the search needs to know of its commands, whether they are a list or templates."""

import abc
from collections.abc import Collection, Sequence
from typing import Any

from numpy.random import Generator

from ae_jax.agents.frontier.trajectories import View
from ae_jax.agents.frontier.world_model import WorldModel
from ae_jax.games.game import Outcome


class Repertoire(abc.ABC):
    """A *scene* is its own view of a state. `wording` says which objects an action names."""

    wording: Any
    eliminator: Any
    two_object_actions: Sequence[int] = ()  # those that may be proposed as subgoals

    @abc.abstractmethod
    def scene(self, look: str, inventory: str, view: View, changes: Sequence[int], doubts: Sequence[int]) -> Any: ...

    @abc.abstractmethod
    def observe(self, scene: Any, action: int, outcome: Outcome, discovery: bool, moved: bool) -> None:
        """Hears of a step of exploration."""

    def observe_repeat(self, reply: str) -> None:  # noqa: B027
        """Hears the answer to a command that has just been played."""

    def is_stock(self, reply: str) -> bool:
        return False

    def wait_for(self, reply: str) -> int | None:
        """If a stock refusal came with other news, returns the action that only lets time pass."""
        return None

    def pressing(self, scene: Any, rng: Generator) -> int | None:
        """Returns a command that is more promising than going on elsewhere."""
        return None

    @abc.abstractmethod
    def untried(self, scene: Any, model: WorldModel, rng: Generator) -> int | None: ...

    @abc.abstractmethod
    def retry(self, scene: Any, model: WorldModel, rng: Generator) -> int | None:
        """Now and then, gives an eliminated command another chance."""

    @abc.abstractmethod
    def any_admissible(self, scene: Any, rng: Generator) -> int: ...

    @abc.abstractmethod
    def harmless(self, scene: Any, deadly: Collection[int]) -> int:
        """Best a command that names something absent, which takes no time."""
