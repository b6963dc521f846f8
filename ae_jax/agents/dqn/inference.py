"""A trained AE-DQN. On numbers it is a pure function, whichever loop trained it."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from ae_jax.agents.calibrated import mask_learner
from ae_jax.agents.dqn import frozen, update
from ae_jax.agents.dqn.host import DqnPlayer
from ae_jax.agents.dqn.model import mlp_model
from ae_jax.agents.dqn.settings import MlpSettings, is_calibrated
from ae_jax.core import snapshots
from ae_jax.core.jobs import Arrays, Job
from ae_jax.envs.grid import Layout
from ae_jax.envs.opening import stored_task, world_of
from ae_jax.envs.settings import is_game
from ae_jax.interfaces import Judgement
from ae_jax.loops.host import trained


def policy(job: Job, saved: Arrays) -> Callable[[Any], Judgement]:
    task = stored_task(job, saved)
    if is_game(job.settings):
        return trained(DqnPlayer(job, task, update.blank), saved)
    settings = job.settings.of(MlpSettings)
    model = mlp_model(job, settings, task.spaces)
    learner, blank = mask_learner(job, task.spaces), task.spaces.blank()[None]
    weights = update.init.eval_shape(model, 0, blank)
    agent, mask = ("agent.", "agent.mask.") if job.settings.task == "gymnasium" else ("", "")
    parts = {"q": snapshots.unflatten(weights.q.params, saved, f"{agent}weights.q.params.")}
    if is_calibrated(job.agent, settings):
        template = jax.eval_shape(learner.init, jax.random.key(0), blank)
        parts["learned"] = snapshots.unflatten(template, saved, f"{mask}learned.")
    elif job.agent == "ae":
        template = jax.eval_shape(frozen.blank, weights.aen.params)
        parts["aen"] = snapshots.unflatten(template, saved, f"{mask}frozen.")
    elif job.agent == "oracle":
        parts["valid"] = world_of(job).valid(Layout._make((saved["layout.category"], 0)))

    def judge(parts: dict[str, Any], rows: jax.Array) -> Judgement:
        values = update.outputs(model.q, parts["q"], rows)
        everything = jnp.ones(values.shape, bool)
        if job.agent != "ae":
            return Judgement(values, parts["valid"][rows[:, 0]] if "valid" in parts else everything)
        if "learned" in parts:
            admissible, *bounds = learner.judge(parts["learned"], rows)
        else:
            xs = update.features(model.aen, parts["aen"].params, rows)
            admissible = parts["aen"].admissible(xs, settings.threshold)
            bounds = parts["aen"].bounds(xs)
        return Judgement(values, admissible if settings.masks("acting") else everything, *bounds)

    return jax.tree_util.Partial(judge, jax.device_put(parts))
