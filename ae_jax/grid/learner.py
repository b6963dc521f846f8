"""Trains and measures a batch of tabular runs."""

import functools
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ae_jax import snapshots
from ae_jax.elimination import masked_greedy, never_empty
from ae_jax.grid import lanes, optimum, tabular, world
from ae_jax.grid.tabular import Knobs, State, World
from ae_jax.learning import Arrays, Job, Row, share
from ae_jax.settings import GridSettings

_SECONDS_PER_CALL = 0.5
_PLAY_STEP = 0  # no evaluation happens at step 0, so its episodes are fresh


def knobs_of(job: Job) -> Knobs:
    beta = job.settings.beta
    values = {
        **vars(job.settings),
        "seed": job.seed,
        "eliminates": job.agent == "ae",
        "is_oracle": job.agent == "oracle",
        "theory": job.agent == "ae" and beta == "theory",
        "beta": 0.0 if beta == "theory" else beta,  # an action's first try sets its theoretical β
    }
    kinds: dict[type, Any] = {bool: np.bool_, int: np.int32, float: np.float32}
    return Knobs(*(kinds[type(values[name])](values[name]) for name in Knobs._fields))


class _Programs:
    """The compiled functions for one shape of world."""

    def __init__(self, place: World, episodes: int) -> None:
        def train(knobs: Knobs, state: State, used: jax.Array, start: Any, stop: Any) -> State:
            stop = jnp.where(used, stop, start) if lanes.on_cpu() else stop
            return tabular.train(place, knobs, state, start, stop)

        def play(knobs: Knobs, state: State, used: jax.Array, step: jax.Array) -> Any:
            key = tabular.evaluation_key(knobs, step)
            keys = jax.vmap(functools.partial(jax.random.fold_in, key))(jnp.arange(episodes))
            return lanes.each(functools.partial(tabular.play, place, knobs, state), keys)

        def evaluate(knobs: Knobs, state: State, used: jax.Array, step: jax.Array) -> Any:
            measures = play(knobs, state, used, step), state.tally, _audit(place, state)
            return state._replace(tally=jax.tree.map(jnp.zeros_like, state.tally)), measures

        self.init = lanes.program(lambda knobs, state, used: tabular.init(place, knobs))
        self.train = lanes.program(train, donate_state=True)
        self.evaluate = lanes.program(evaluate, donate_state=True)
        self.play = lanes.program(play)
        self.policy = lanes.program(lambda knobs, state, used: _policy(place, state))


_programs = functools.cache(_Programs)


def _masks(state: State) -> jax.Array:
    states = jnp.arange(len(state.tables.q))
    return jax.vmap(lambda s: never_empty(tabular.admissible(state.tables, s)))(states)


def _audit(place: World, state: State) -> dict[str, jax.Array]:
    """Counts pairs over all visited states."""
    visited = state.tables.tries.max(1, keepdims=True) > 0
    masks, valid = _masks(state), place.valid(state.layout)
    counts = {"states": visited.sum(), "admissible": (visited & masks).sum()}
    if valid is not None:
        for name, pairs in (("valid", visited & valid), ("invalid", visited & ~valid)):
            counts |= {name: pairs.sum(), f"{name}_eliminated": (pairs & ~masks).sum()}
    return counts


def _policy(place: Any, state: State) -> dict[str, jax.Array]:
    masks = _masks(state)
    return {
        "direction": jax.vmap(masked_greedy)(state.tables.q, masks) % 4,
        "admissible": masks.sum(1),
        "valid_eliminated": (place.valid(state.layout) & ~masks).sum(1),
    }


class GridLearner:
    """A `Learner` for jobs whose settings differ only in those marked numeric."""

    stride = 1

    def __init__(self, jobs: list[Job]) -> None:
        settings = jobs[0].settings
        assert isinstance(settings, GridSettings)
        self.jobs, self.step = jobs, 0
        self._world = world.Grid(settings.grid_size, settings.categories)
        self._programs = _programs(self._world, settings.eval_episodes)
        self._lanes = lanes.Lanes(len(jobs), settings.run_bytes)
        self._knobs = self._lanes.put([knobs_of(job) for job in jobs])
        self._state = self._programs.init(self._knobs, (), self._lanes.used)
        self._evaluated_at = 0
        self._steps_per_call = 8 * tabular.CHUNK

    def _call(self, program: Any, *common: int) -> Any:
        return program(self._knobs, self._state, self._lanes.used, *map(np.int32, common))

    def train(self, until: int) -> None:
        stop = min(until, self.step + self._steps_per_call)
        began = time.perf_counter()
        self._state = jax.block_until_ready(self._call(self._programs.train, self.step, stop))
        # Where the calls are cut has no effect on the result.
        rate = (stop - self.step) / (time.perf_counter() - began)
        self._steps_per_call = max(tabular.CHUNK, int(rate * _SECONDS_PER_CALL))
        self.step = stop

    def evaluate(self) -> list[Row]:
        self._state, measures = self._call(self._programs.evaluate, self.step)
        steps, self._evaluated_at = self.step - self._evaluated_at, self.step
        return [
            {
                "train_return": share(tally.returns, tally.episodes),
                "eval_return": share(returns.sum(dtype=float), len(returns)),
                "eval_success": share(won.sum(), len(won)),
                "admissible": share(audit["admissible"], audit["states"]),
                "refused": share(tally.refusals, steps),
                "invalid_eliminated": share(audit.get("invalid_eliminated"), audit.get("invalid")),
                "valid_eliminated": share(audit.get("valid_eliminated"), audit.get("valid")),
                "optimal_return": optimum.optimal_return(self._world.size, job.settings.horizon),
            }
            for job, ((returns, _, won), tally, audit) in zip(
                self.jobs, self._lanes.get(measures), strict=True
            )
        ]

    def details(self, job: int) -> Row:
        size = self._world.size
        plan = {
            "size": size,
            "wall": world.walls(size).ravel().tolist(),
            "start": world.start_cell(size),
            "goal": world.GOAL,
        }
        policy = self._lanes.get(self._call(self._programs.policy))[job]
        return {"map": plan | jax.tree.map(np.ndarray.tolist, policy)}

    def play(self, episodes: int) -> list[list[tuple[float, int]]]:
        played = self._lanes.get(self._call(_programs(self._world, episodes).play, _PLAY_STEP))
        return [list(zip(r.tolist(), n.tolist(), strict=True)) for r, n, _ in played]

    def snapshot(self) -> list[Arrays]:
        common = {"evaluated_at": np.array(self._evaluated_at)}
        return [snapshots.flatten(state) | common for state in self._lanes.get(self._state)]

    def restore(self, step: int, saved: list[Arrays]) -> None:
        self.step, self._evaluated_at = step, int(saved[0]["evaluated_at"])
        self._state = self._lanes.put([snapshots.unflatten(self._state, one) for one in saved])

    def close(self) -> None:
        del self._state
