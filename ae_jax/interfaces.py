"""What joins the package's parts: an environment, an action space, an eliminator and an agent."""

import abc
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ae_jax.core.jobs import Arrays, Job, Row
from ae_jax.core.settings import Settings

if TYPE_CHECKING:  # --help needs this module, and no NumPy
    import numpy as np


class ActionSpace(Protocol):
    """Gives what an environment takes for each action's number. It need not be a stored list."""

    def __len__(self) -> int: ...
    def __getitem__(self, number: int, /) -> Any: ...


class Task(Protocol):
    """What an agent may know of its environment before it plays."""

    @property
    def commands(self) -> ActionSpace: ...
    @property
    def has_goal(self) -> bool: ...


class Outcome(Protocol):
    """What a step brought. It also has a game's texts and `score`, or else an `observation`."""

    @property
    def reward(self) -> float: ...
    @property
    def refused(self) -> bool:
        """The elimination signal."""

    @property
    def terminal(self) -> bool:
        """Nothing follows. `truncated` ends the episode too, but not its future."""

    @property
    def truncated(self) -> bool: ...
    @property
    def success(self) -> bool: ...


class Environment(Protocol):
    """Independent episodes in numbered slots. A seed and the commands decide an episode."""

    faults: int

    def reset(self, slots: Sequence[int], seeds: Sequence[int]) -> Sequence[Outcome]: ...
    def submit(self, slots: Sequence[int], commands: Sequence[Any]) -> None:
        """Starts a step in some slots. The caller may work on before it collects them."""

    def collect(self) -> Sequence[Outcome]: ...
    @property
    def can_probe(self) -> bool:
        """Known once slot 0 has been reset."""

    def probe(self, slot: int, commands: Sequence[Any]) -> Callable[[], np.ndarray]:
        """Starts to find which commands are invalid in a slot. Only the audit asks.

        What it returns waits for the answer.
        """

    def snapshot(self) -> Any:
        """Returns the state of all slots, as a pytree of arrays."""

    def restore(self, snapshot: Any) -> None: ...
    def close(self) -> None: ...


class Verdict(NamedTuple):
    """An entry for each candidate action."""

    admissible: Any
    estimate: Any  # of the signal
    width: Any  # of the confidence bound


class Eliminator(Protocol):
    """Learns which actions to drop. What a state is depends on the eliminator."""

    def observe(self, states: Any, actions: Any, refused: Any) -> None:
        """Hears of a batch of steps. It may hold them back until the next refit."""

    def refit(self) -> None: ...
    def judge(self, state: Any, candidates: np.ndarray) -> Verdict:
        """Judges only these actions, and may reject all of them."""

    def state(self) -> Any:
        """Returns all that it has learned, as a pytree of arrays."""

    def load(self, state: Any) -> None: ...


class Judgement(NamedTuple):
    """A trained agent's view of a batch of observations: each part is [batch, actions]."""

    values: Any
    mask: Any
    estimate: Any = None  # None for agents that learn no mask
    width: Any = None


class Shortlist(NamedTuple):
    """In place of a `Judgement` on templates: the commands whose words are in view."""

    values: Any  # the chance to be of use; 1 for the policy's choice, which comes first
    mask: Any
    actions: Any
    reasons: Any  # why each was eliminated, or ""


class Learner(Protocol):
    """Trains a batch of jobs in step. Every list has one item for each job."""

    step: int
    stride: int  # only at its multiples can training stop and later go on as if it had not

    def train(self, until: int) -> None:
        """Goes towards step `until`, and returns within a few seconds."""

    def evaluate(self) -> list[Row]:
        """Returns the columns of metrics.csv that measure learning."""

    def details(self, job: int) -> Row:
        """Returns what the report shows of one job, beyond its curves."""

    def play(self, episodes: int) -> list[list[Any]]:
        """Returns the return, the length and a game's score, for each of some greedy episodes."""

    def snapshot(self) -> list[Arrays]:
        """Returns all state. The arrays may change with the learner's next call."""

    def restore(self, step: int, saved: list[Arrays]) -> None: ...
    def close(self) -> None: ...


class Lane(NamedTuple):
    """Runs with equal `program` are trained as one batch inside jit."""

    program: Settings
    size: int  # of one run, in bytes


class Agent(abc.ABC):
    """All that a run folder knows of an agent. Only `build` and `policy` may load JAX."""

    takes_templates = False  # else a game's commands must be a list

    @abc.abstractmethod
    def group(self, settings: Settings) -> type:
        """Returns the dataclass that declares its settings on this task."""

    @abc.abstractmethod
    def defaults(self, given: Settings) -> dict[str, Any]:
        """Returns those that the dataclass leaves open. Refuses a task that it cannot run on."""

    def unused(self, settings: Settings) -> set[str]:
        """Names the settings of its group that cannot act, given the others."""
        return set()

    @abc.abstractmethod
    def memory(self, settings: Settings) -> int:
        """Returns a trainer's peak bytes beyond Python and JAX, roughly and on the high side."""

    def disk(self, settings: Settings) -> int:
        """Returns the bytes of one run's last checkpoint, roughly and on the high side."""
        return lane.size if (lane := self.lane(settings)) else self.memory(settings)

    def lane(self, settings: Settings) -> Lane | None:
        return None

    @abc.abstractmethod
    def build(self, jobs: list[Job], log: Callable[[str], None]) -> Learner:
        """Returns an untrained learner. `log` hears of the environment's faults."""

    @abc.abstractmethod
    def policy(self, job: Job, saved: Arrays) -> Callable[[Any], Judgement]:
        """Returns the trained agent of a snapshot. It needs no environment.

        A `jax.tree_util.Partial` is taken to be pure, and is compiled.
        """
