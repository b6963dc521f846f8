"""A trained agent, read from its checkpoint into this process. It needs no environment."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ae_jax import agents
from ae_jax.core.arrays import unchanged
from ae_jax.core.jobs import Job
from ae_jax.elimination.choice import greedy_rows
from ae_jax.envs import observations
from ae_jax.envs.opening import stored_task
from ae_jax.envs.settings import is_game
from ae_jax.envs.spaces import Spaces
from ae_jax.errors import UserError
from ae_jax.interfaces import Judgement, Shortlist
from ae_jax.runs import checkpoints


def _is_traced(tree: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def _best(judged: Judgement | Shortlist) -> Any:
    if isinstance(judged, Shortlist):
        return judged.actions[:, 0]
    return greedy_rows(judged.values, judged.mask)


def _mask(judged: Judgement | Shortlist) -> Any:
    return judged.mask


def _pick(pick: Callable[[Judgement], Any], judge: Callable[[Any], Judgement], batch: Any) -> Any:
    return pick(judge(batch))


_compiled_pick = jax.jit(_pick, static_argnums=0)  # it leaves out all that is not picked


@dataclasses.dataclass(frozen=True)
class Policy:
    """Takes one observation as the environment has it, or a batch. On numbers it works under jit.

    A game's are `GameEnv`'s. `frontier`, or an agent with several frames, takes the list of its
    episode's observations; a batch is then a list of lists.
    """

    job: Job
    _judge: Callable[[Any], Judgement] = dataclasses.field(repr=False)
    _spaces: Spaces | None = dataclasses.field(default=None, repr=False)

    def _answer(self, observation: Any, pick: Callable[[Judgement], Any]) -> Any:
        if self._spaces:
            xp = jnp if _is_traced(observation) else np
            batch, single = observations.rows(self._spaces, observation, xp)
        else:
            batch, single = observations.histories(observation)
        pure = isinstance(self._judge, jax.tree_util.Partial)
        answer = (_compiled_pick if pure else _pick)(pick, self._judge, batch)
        answer = answer if _is_traced(answer) else jax.tree.map(np.array, answer)
        return jax.tree.map(lambda part: part[0], answer) if single else answer

    def judge(self, observation: Any) -> Any:
        """Returns a `Judgement`, or for templates a `Shortlist`."""
        return self._answer(observation, unchanged)

    def mask(self, observation: Any) -> Any:
        """Returns which actions are admissible."""
        return self._answer(observation, _mask)

    def act(self, observation: Any) -> Any:
        """Returns the best admissible action."""
        number = self._answer(observation, _best)
        number = int(number) if isinstance(number, np.integer) else number
        xp = jnp if _is_traced(number) else np
        return self._spaces.actions.chosen(number, xp) if self._spaces else number


def open_policy(folder: Path, job: Job) -> Policy:
    if not (path := checkpoints.path_of(folder, job)).exists():
        raise UserError(f"{job.agent}, seed {job.seed} is not trained yet. Run train again.")
    saved = checkpoints.read_arrays(path)
    with checkpoints.reading(path):
        spaces = None if is_game(job.settings) else stored_task(job, saved).spaces
        return Policy(job, agents.of(job).policy(job, saved), spaces)
