"""What the search needs to know of its commands, whether they are a list or templates."""

import abc
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from ae_jax.agents.frontier.trajectories import View
from ae_jax.agents.frontier.world_model import WorldModel
from ae_jax.games.game import Outcome
from ae_jax.interfaces import Judgement, Shortlist


class Repertoire(abc.ABC):
    """A *scene* is its own view of a state. `wording` says which objects an action names."""

    wording: Any
    eliminator: Any
    two_object_actions: Sequence[int] = ()  # those that may be proposed as subgoals

    @abc.abstractmethod
    def scene(
        self, look: str, inventory: str, view: View, changes: Sequence[int], doubts: Sequence[int]
    ) -> Any:
        """`changes` are known ones to the place. `doubts` are replies that may have told of one."""

    @abc.abstractmethod
    def observe(
        self, scene: Any, action: int, outcome: Outcome, discovery: bool, moved: bool
    ) -> None:
        """Hears of a step of exploration."""

    def observe_repeat(self, reply: str) -> None:  # noqa: B027
        """Hears the reply to a command that was played twice in a row."""

    def is_stock(self, reply: str) -> bool:
        return False

    def wait_for(self, reply: str) -> int | None:
        """If a stock refusal came with other news, returns the action that only lets time pass."""
        return None

    # Exploration asks these four in turn, with its own rules in between.

    def pressing(self, scene: Any, rng: Generator) -> int | None:
        """Returns a command that promises more than going on elsewhere."""
        return None

    @abc.abstractmethod
    def untried(self, scene: Any, model: WorldModel, rng: Generator) -> int | None: ...

    @abc.abstractmethod
    def retry(self, scene: Any, model: WorldModel, rng: Generator) -> int | None:
        """Now and then gives an eliminated command another chance."""

    @abc.abstractmethod
    def any_admissible(self, scene: Any, rng: Generator) -> int: ...

    @abc.abstractmethod
    def harmless(self, scene: Any, deadly: Collection[int]) -> int:
        """Best is a command that the parser rejects, and that so takes no time."""

    @abc.abstractmethod
    def kept(self, scene: Any) -> np.ndarray:
        """Returns the eliminator's mask, whether or not exploration obeys it."""

    @abc.abstractmethod
    def mask(self, scene: Any) -> np.ndarray: ...

    @abc.abstractmethod
    def judge(self, scene: Any, chosen: int) -> Judgement | Shortlist:
        """The `chosen` action is admissible, and has the highest value."""

    def state(self) -> dict[str, Any]:
        return self.eliminator.state()

    def load(self, state: dict[str, Any]) -> None:
        self.eliminator.load(state)
