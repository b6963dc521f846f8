"""Tables in the compiled loop, with the grid's optimal return and a map of its policy."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from ae_jax.agents.q_learning import algorithm
from ae_jax.core import snapshots
from ae_jax.core.arrays import take
from ae_jax.core.jobs import Arrays, Job, Row
from ae_jax.elimination import counts, masked_greedy, never_empty, rule
from ae_jax.envs import grid
from ae_jax.envs.grid_optimum import optimal_return
from ae_jax.envs.opening import world_of
from ae_jax.interfaces import Judgement
from ae_jax.loops import lanes
from ae_jax.loops.compiled import CompiledLoop


@functools.cache
def _map_program(world: grid.Grid) -> Any:
    def cells(knobs: Any, state: algorithm.State, used: jax.Array) -> dict[str, jax.Array]:
        masks = algorithm.masks(state.tables)
        return {
            "direction": jax.vmap(masked_greedy)(state.tables.q, masks) % 4,
            "admissible": masks.sum(1),
            "valid_eliminated": (world.valid(state.layout) & ~masks).sum(1),
        }

    return lanes.program(cells)


class TableLearner(CompiledLoop):
    def __init__(self, jobs: list[Job], run_bytes: int) -> None:
        varies = any(job.settings.beta == "theory" or job.settings.step_decay for job in jobs)
        super().__init__(jobs, algorithm, algorithm.Setup(world_of(jobs[0]), not varies), run_bytes)
        self._maps: tuple[int, list[Any]] = -1, []  # of all lanes, and their step

    def evaluate(self) -> list[Row]:
        rows = super().evaluate()
        if isinstance(self.world, grid.Grid):
            for job, row in zip(self.jobs, rows, strict=True):
                row["optimal_return"] = optimal_return(self.world.size, job.settings.horizon)
        return rows

    def details(self, job: int) -> Row:
        if not isinstance(self.world, grid.Grid):
            return {}
        size = self.world.size
        plan = {"size": size, "wall": grid.walls(size).ravel().tolist()}
        plan |= {"start": grid.start_cell(size), "goal": grid.GOAL}
        if self._maps[0] != self.step:
            self._maps = self.step, self._lanes.get(self._call(_map_program(self.world)))
        return {"map": plan | jax.tree.map(np.ndarray.tolist, self._maps[1][job])}


def policy(job: Job, saved: Arrays) -> Callable[[Any], Judgement]:
    template = algorithm.Tables._make(range(len(algorithm.Tables._fields)))
    tables = snapshots.unflatten(template, saved, "tables.")

    def judge(rows: Any) -> Judgement:
        q, evidence, tries, refusals = (take(table, rows[:, 0]) for table in tables[:4])
        judged = Judgement(q, never_empty(rule.admits_evidence(evidence, tables.radius)))
        if job.agent != "ae":
            return judged
        bounds = counts.bounds(tries, refusals, job.settings.ridge, tables.radius**2)
        return Judgement(*judged[:2], *bounds)

    return judge
