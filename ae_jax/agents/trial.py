"""Traces a user's networks and optimiser before a run starts. It computes nothing."""

from typing import Any

import jax
import numpy as np
import optax

from ae_jax.agents.calibrated import mask_learner
from ae_jax.agents.dqn import update
from ae_jax.agents.dqn.host import parts_of
from ae_jax.agents.dqn.tables import BLANK
from ae_jax.core.jobs import Job
from ae_jax.envs.opening import open_environment
from ae_jax.envs.own.contract import blamed
from ae_jax.errors import UserError

_ROWS = 3


class Trial:
    def sizes(self, job: Job) -> dict[str, int]:
        """Returns what the memory estimate needs to know of the networks."""
        task, env = open_environment(job, 1)
        env.close()
        if job.settings.learner == "ppo":
            network = mask_learner(job, task.spaces).network
            return _sizes_of_aen(network, np.tile(task.spaces.blank(), (_ROWS, 1)), 0)
        with blamed("Unpickling your code in another process"):
            _, states, model = parts_of(job, task)
        batch, found = states.batch(np.full(_ROWS, BLANK)), {"own_parameters": 0}
        if job.own("q_network"):
            shape, found["own_parameters"] = _traced("q_network", model.q.network, batch)
            if shape != (_ROWS, len(task.commands)):
                raise _misfit("q_network", f"[batch, {len(task.commands)}]", shape)
        if job.own("aen_network"):
            found = _sizes_of_aen(model.aen.encoder, batch, found["own_parameters"])
        examples = update.Examples(batch, np.zeros(_ROWS, int), np.zeros(_ROWS, np.float32))
        with blamed("A gradient step with your networks and optimiser"):
            weights = update.init.eval_shape(model, 0, batch)
            for descend, trained in zip(update.descents(model), weights, strict=True):
                jax.eval_shape(descend, trained, examples)
        return found


def _sizes_of_aen(network: Any, batch: Any, other_parameters: int) -> dict[str, int]:
    shape, count = _traced("aen_network", network, batch)
    if len(shape) != 2 or shape[0] != _ROWS:
        raise _misfit("aen_network", "[batch, features]", shape)
    return {"aen_features": shape[1], "own_parameters": other_parameters + count}


def _traced(name: str, module: Any, batch: Any) -> tuple[tuple[int, ...], int]:
    with blamed(f"Calling {name} on a batch of observations"):
        output, variables = jax.eval_shape(
            lambda: module.init_with_output(jax.random.key(0), batch)
        )
    if others := sorted(variables.keys() - {"params"}):
        raise UserError(
            f"{name} has the variables {others[0]}, and only params are trained. In place of "
            "BatchNorm, use LayerNorm."
        )
    return output.shape, optax.tree.size(variables)


def _misfit(name: str, wanted: str, shape: tuple[int, ...]) -> UserError:
    return UserError(f"{name} must give {wanted}. For a batch of {_ROWS} it gave {list(shape)}.")
