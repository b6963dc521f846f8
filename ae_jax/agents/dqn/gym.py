"""DQN on Gymnasium's environments, with no mask or with the calibrated one.

Observations seldom come twice, and a call to JAX costs more than a small batch. So nothing is
remembered by state, and one call finds the targets and takes the updates.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ae_jax.agents.calibrated import mask_learner
from ae_jax.agents.dqn import algorithm, update
from ae_jax.agents.dqn.eliminators import CalibratedById
from ae_jax.agents.dqn.host import DqnPlayer
from ae_jax.agents.dqn.model import Model
from ae_jax.core.jobs import Job
from ae_jax.core.transitions import Transitions
from ae_jax.elimination import CalibratedEliminator, MaskLearner

_UPDATES_PER_CALL = 16  # each holds its batch of observations in memory


@functools.cache
def _compiled_updates(model: Model, learner: MaskLearner | None, discount: float) -> Any:
    def updates(q: update.Trained, target: Any, mask: Any, batches: Any) -> Any:
        def eliminate(s: jax.Array) -> jax.Array:
            if learner:
                return learner.masks(mask["learned"], s)
            return jnp.ones((len(s), model.q.num_actions), bool)

        def descend(q: update.Trained, batch: tuple[Transitions, Callable[[Any], Any]]) -> Any:
            steps, shaped = batch
            q_target = update.q_of(model.q, target)
            targets = algorithm.targets(steps, q_target, eliminate, discount, shaped=shaped)
            return update.descend_q(model, q, update.Examples(steps.s_tm1, steps.a_tm1, targets))

        return jax.lax.scan(descend, q, batches)

    return jax.jit(updates, donate_argnums=0)


class GymPlayer(DqnPlayer):
    def __init__(self, job: Job, task: Any) -> None:
        super().__init__(job, task)
        if (games := self._settings.games) < self._batch_sizes[0]:
            self._batch_sizes = games, *self._batch_sizes
        masks_targets = self.eliminator.learns and self._settings.masks("targets")
        learner = mask_learner(job, task.spaces) if masks_targets else None
        self._updates = _compiled_updates(self._model, learner, self._settings.discount)

    def _trains_aen(self, job: Job) -> bool:
        return False

    def _eliminator_of(self, job: Job, task: Any) -> Any:
        if job.agent != "ae":
            return super()._eliminator_of(job, task)
        eliminator = CalibratedEliminator(mask_learner(job, task.spaces), job.seed)
        return CalibratedById(eliminator.started(task.spaces.blank()[None]), self.states)

    def _acting_masks(self, ids: np.ndarray) -> np.ndarray:
        if not self.eliminator.learns:
            return self._everything(ids)
        masks = self.eliminator.after(self.replay.latest(self._settings.games), ids)
        return masks if self._settings.masks("acting") else self._everything(ids)

    def _update(self, count: int, rng: np.random.Generator) -> None:
        (sampler,), rows = self.replay.samplers, self.states.batch
        drawn = sampler.sample(rng, count * self._settings.batch).reshape(count, -1)
        for first in range(0, count, _UPDATES_PER_CALL):
            steps = self.replay.at(places := drawn[first : first + _UPDATES_PER_CALL])
            batches = steps._replace(s_tm1=rows(steps.s_tm1), s_t=rows(steps.s_t), refused=None)
            q, errors = self._updates(
                self._weights.q,
                self._target,
                self.eliminator.state(),
                (batches, self._shaping.of(steps)),
            )
            self._weights = update.Weights(q, None)
            sampler.note_errors(places.ravel(), self._finite(errors).ravel())
