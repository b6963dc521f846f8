"""The contents of summary.json. It is strict JSON: null stands for infinite or not defined."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ae_jax.report import benchmark, measures, stats, verdict
from ae_jax.report.folder import Cell, Folder, Run, reading
from ae_jax.report.measures import CellSummary, Measure, Stats

_FINAL_MEANS = ("admissible", "invalid_eliminated", "valid_eliminated", "optimal_return")


def summarise(folder: Folder) -> dict[str, Any]:
    cells = [_cell_summary(cell) | _word_vectors(cell, folder) for cell in folder.cells]
    jericho = benchmark.summarise(folder, cells)
    return {
        "verdict": verdict.overall(cells),
        **({} if folder.config["axes"] else {"agents": cells[0]["agents"]}),
        "cells": cells,
        **({"benchmark": jericho} if jericho else {}),
        "failures": folder.failures,
    }


def _word_vectors(cell: Cell, folder: Folder) -> CellSummary:
    """For each agent's first seed: the words that it saw, and how many had no pretrained vector."""
    with reading(folder.path / "details.json"):
        counts = {
            one["agent"]: {"words": int(one["words"]), "missing": len(one["words_without_vector"])}
            for one in folder.details
            if one["cell"] == cell.id and "words" in one
        }
    return {"word_vectors": counts} if counts else {}


def _cell_summary(cell: Cell) -> CellSummary:
    agents = {agent: _agent_stats(cell, runs) for agent, runs in cell.runs.items()}
    return {
        "cell": cell.id,
        "task": cell.task,
        "settings": cell.swept,
        "seeds": cell.seeds,
        "verdict": verdict.judge(agents),
        "agents": agents,
    }


def _agent_stats(cell: Cell, by_seed: dict[int, Run]) -> Stats:
    runs = [by_seed.get(seed) for seed in cell.seeds]

    def last(column: str) -> np.ndarray:
        return np.array([math.nan if run is None else run[column][-1] for run in runs])

    steps, seconds = np.nan_to_num(last("step")), np.nansum(last("seconds"))

    def race(measure: Measure, column: str, good: Callable[[Run], np.ndarray]) -> Stats:
        if np.isnan(last(column)).all():
            return {measure.key: None, measure.reached_key: None}
        times = np.array([math.inf if run is None else _first_pair(run, good(run)) for run in runs])
        # A seed that has not got there would need at least the steps that it has had.
        at_least = stats.interquartile_mean(np.minimum(times, steps)).value
        return {
            measure.key: {"iqm_at_least": _json(at_least)} | _estimates(times),
            measure.reached_key: int(np.isfinite(times).sum()),
        }

    def final(column: str) -> dict[str, Any] | None:
        return None if np.isnan(values := last(column)).all() else _estimates(values)

    return {
        "seeds": len(runs),
        "seeds_evaluated": len(by_seed),
        "seeds_finished": int((steps >= cell.steps).sum()),
        measures.FINAL_RETURN.key: final("eval_return"),
        measures.FINAL_SCORE.key: final("score"),
        **race(measures.SOLVE, "eval_success", _solved),
        **race(measures.NEAR_OPTIMAL, "optimal_return", _near_optimal),
        **{column: _json(stats.defined_mean(last(column))) for column in _FINAL_MEANS},
        "faults": int(np.nansum(last("faults"))),
        "steps_per_second": _json(steps.sum() / seconds) if seconds > 0 else None,
    }


def _solved(run: Run) -> np.ndarray:
    # Nine successes in ten, averaged in float32, fall just short of 0.9.
    return run["eval_success"] >= measures.SOLVED_SUCCESS - 1e-6


def _near_optimal(run: Run) -> np.ndarray:
    # Returns are minus the episode length.
    return run["eval_return"] >= (1 + measures.NEAR_OPTIMAL_SLACK) * run["optimal_return"]


def _first_pair(run: Run, good: np.ndarray) -> float:
    """The step of the first of two good evaluations in a row, or infinity."""
    pairs = good[:-1] & good[1:]
    return run["step"][pairs.argmax()] if pairs.any() else math.inf


def _estimates(values: np.ndarray) -> dict[str, Any]:
    sample = values[~np.isnan(values)]
    result: dict[str, Any] = {}
    for name, statistic in (("iqm", stats.interquartile_mean), ("median", stats.median)):
        value, *interval = map(_json, statistic(sample))
        result |= {name: value, f"{name}_interval": interval if len(sample) > 1 else None}
    return result | {"values": [_json(value) for value in values]}


def _json(value: Any) -> float | None:
    """Drops the last digits too, so that rounding errors cannot break a tie."""
    return float(f"{float(value):.10g}") if math.isfinite(value) else None
