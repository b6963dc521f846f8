"""What every environment of a user owes us, whatever it is written in."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ae_jax.errors import UserError

MAX_ACTIONS, MAX_STATES, MAX_OBSERVATION_SIZE = 65_536, 2**24, 16_384
MAX_TIME_LIMIT = 100_000
TRIAL_STEPS = 200


class Transition(NamedTuple):
    """One step, as the functions `signal` and `success` see it."""

    observation: Any
    action: Any
    reward: Any
    next_observation: Any
    terminated: Any
    info: Any


Reader = Callable[[Transition], Any]


class Trial(NamedTuple):
    """What a short walk with fixed seeds showed of an environment."""

    facts: dict[str, Any]
    time_limit: int | None
    columns: list[np.ndarray]  # its observations, rewards, signals and so on
    code: str  # a digest of what the walk may not have reached
    has_mask: bool = False


def signal_in_info(step: Transition) -> Any:
    if not isinstance(step.info, Mapping) or "signal" not in step.info:
        raise UserError(
            'The info of a step has no "signal". Add it (1 for a pointless action, else 0), '
            "or pass signal=, a function of the transition."
        )
    return step.info["signal"]


def kept(observation: Any) -> Any:
    """Returns an observation that survives the next step, which may reuse its array."""
    if isinstance(observation, np.ndarray):
        return observation.copy()  # ten times as fast
    return observation if isinstance(observation, int) else copy.deepcopy(observation)


def one_number(name: str, value: Any) -> Any:
    """Takes an array of one number for that number."""
    if not (shape := getattr(value, "shape", ())):
        return value
    if value.size != 1:
        raise UserError(
            f"{name} must be one number, not an array of shape {shape}. Sum it, or pick one."
        )
    return value.reshape(())[()]


def as_signal(value: Any) -> bool:
    if (value := one_number("The signal", value)) not in (0, 1):
        raise UserError(f"The signal must be 0 or 1, or a bool, not {value!r}.")
    return bool(value)


def facts_of(task: str, name: str, actions: int, states: int, size: int) -> dict[str, Any]:
    """Returns the settings that describe an environment, or refuses it as too large."""
    for what, count, least, most in (
        ("actions", actions, 1, MAX_ACTIONS),
        ("states", states, 0, MAX_STATES),
        ("numbers in an observation", size, 1, MAX_OBSERVATION_SIZE),
    ):
        if not least <= count <= most:
            raise UserError(f"{name} has {count:,} {what}; from {least} to {most:,} are supported.")
    sizes = {"num_actions": actions, "num_states": states, "observation_size": size}
    return {"task": task, "env": name} | sizes


def returned(result: Any, call: str, names: str) -> tuple[Any, ...]:
    """Checks that a call returned one value for each of the comma-separated names."""
    if not isinstance(result, tuple) or len(result) != names.count(",") + 1:
        got = f"{len(result)} values" if isinstance(result, tuple) else type(result).__name__
        raise UserError(f"{call} must return ({names}), not {got}.")
    return result


@contextlib.contextmanager
def blamed(doing: str) -> Iterator[None]:
    """Says what we asked of the user's code when it raised. Its traceback stays as the cause."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"{doing} failed with {type(error).__name__}: {cause}") from error
