"""The compiled loop: trains and measures a batch of runs that live inside jit, each in a lane."""

import functools
import time
from collections.abc import Hashable
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ae_jax.core import forms, snapshots
from ae_jax.core.jobs import SECONDS_PER_CALL, Arrays, Job, Row, share
from ae_jax.envs.opening import world_of
from ae_jax.envs.pure import Episode, World, valid_now
from ae_jax.envs.settings import is_own
from ae_jax.loops import audit, lanes
from ae_jax.loops.knobs import Knobs, evaluation_key, knobs_of, no_tally

_PLAY_STEP = 0  # no evaluation happens at step 0, so its episodes are fresh
_LEAST_STEPS_PER_CALL = 2048


def truth_of(world: World, knobs: Knobs, layout: Any, games: Episode) -> jax.Array:
    """For an audit: which actions are valid in each episode's present state."""
    actions = jnp.arange(world.num_actions)
    bits = jax.random.bits(evaluation_key(knobs, jnp.int32(0)), (len(actions), 2))
    return jax.lax.map(lambda env: valid_now(world, layout, env, actions, bits), games.env)


class _Programs:
    """The compiled functions for one shape of world."""

    def __init__(self, agent: ModuleType, setup: Hashable, episodes: int) -> None:
        def train(knobs: Knobs, state: Any, used: jax.Array, start: Any, stop: Any) -> Any:
            stop = jnp.where(used, stop, start) if forms.on_cpu() else stop
            return agent.train(setup, knobs, state, start, stop)

        def play(knobs: Knobs, state: Any, used: jax.Array, step: jax.Array) -> Any:
            knobs = knobs._replace(horizon=jnp.where(used, knobs.horizon, 1))
            key = evaluation_key(knobs, step)
            keys = jax.vmap(functools.partial(jax.random.fold_in, key))(jnp.arange(episodes))
            return lanes.each(functools.partial(agent.play, setup, knobs, state), keys)

        def evaluate(knobs: Knobs, state: Any, used: jax.Array, step: jax.Array) -> Any:
            measures = play(knobs, state, used, step), state.tally, agent.audit(setup, knobs, state)
            return no_tally(), measures

        self.init = lanes.program(lambda knobs, state, used: agent.init(setup, knobs))
        self.train = lanes.program(train, returns_state=True)
        self.evaluate = lanes.program(evaluate)
        self.play = lanes.program(play)


_programs = functools.cache(_Programs)


class CompiledLoop:
    """A `Learner` for jobs whose settings differ only in those marked numeric.

    `agent` has the pure functions `init`, `train`, `play` and `audit`, which first take `setup`.
    """

    stride = 1

    def __init__(self, jobs: list[Job], agent: ModuleType, setup: Hashable, run_bytes: int) -> None:
        self.jobs, self.step, self.world = jobs, 0, world_of(jobs[0])
        self._programs_for = functools.partial(_programs, agent, setup)
        self._programs = self._programs_for(jobs[0].settings.eval_episodes)
        self._lanes = lanes.Lanes(len(jobs), run_bytes)
        self._knobs = self._lanes.put([knobs_of(job) for job in jobs])
        self._state = self._programs.init(self._knobs, (), self._lanes.used)
        self._evaluated_at = 0
        self._steps_per_call = 8 * _LEAST_STEPS_PER_CALL

    def _call(self, program: Any, *common: int) -> Any:
        return program(self._knobs, self._state, self._lanes.used, *map(np.int32, common))

    def train(self, until: int) -> None:
        stop = min(until, self.step + self._steps_per_call // self.stride * self.stride)
        began = time.perf_counter()
        self._state = jax.block_until_ready(self._call(self._programs.train, self.step, stop))
        # Where the calls are cut has no effect on the result.
        rate = (stop - self.step) / (time.perf_counter() - began)
        self._steps_per_call = max(_LEAST_STEPS_PER_CALL, int(rate * SECONDS_PER_CALL))
        self.step = stop

    def evaluate(self) -> list[Row]:
        tally, measures = self._call(self._programs.evaluate, self.step)
        self._state = self._state._replace(tally=tally)
        steps, self._evaluated_at = self.step - self._evaluated_at, self.step
        return [
            {
                "train_return": share(tally.returns, tally.episodes),
                "eval_return": share(returns.sum(dtype=float), len(returns)),
                "eval_success": share(won.sum(), len(won) * self.world.has_goal),
                "refused": share(tally.refusals, steps),
                **audit.measures(counts),
            }
            | self._error_unless_finite(returns.sum(), tally.returns, counts.get("weights", 0))
            for (returns, _, won), tally, counts in self._lanes.get(measures)
        ]

    def _error_unless_finite(self, *numbers: Any) -> Row:
        if np.isfinite(numbers).all():
            return {}
        return {
            "error": f"By step {self.step:,}, the environment gave a NaN or a state outside its "
            "observation_space, or the loss turned NaN. Check it, or lower the learning rates."
        }

    def details(self, job: int) -> Row:
        return {}

    def play(self, episodes: int) -> list[list[tuple[float, int]]]:
        played = self._lanes.get(self._call(self._programs_for(episodes).play, _PLAY_STEP))
        return [list(zip(r.tolist(), n.tolist(), strict=True)) for r, n, _ in played]

    def snapshot(self) -> list[Arrays]:
        common = {"evaluated_at": np.array(self._evaluated_at)}
        common |= self.world.spaces.saved() if is_own(self.jobs[0].settings) else {}
        return [snapshots.flatten(state) | common for state in self._lanes.get(self._state)]

    def restore(self, step: int, saved: list[Arrays]) -> None:
        self.step, self._evaluated_at = step, int(saved[0]["evaluated_at"])
        self._state = self._lanes.put([snapshots.unflatten(self._state, one) for one in saved])

    def close(self) -> None:
        del self._state
