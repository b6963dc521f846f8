"""The run folder: who may write to it, and the tables gathered from its checkpoints."""

import contextlib
import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import filelock

from ae_jax.core.columns import LEADING, TRAILING
from ae_jax.core.files import PARTIAL_SUFFIX, replacing, write_json
from ae_jax.core.jobs import Job
from ae_jax.errors import UserError
from ae_jax.games.game import RULES_VERSION
from ae_jax.runs import checkpoints, config, extension, lists
from ae_jax.runs.failure import Failure
from ae_jax.runs.plan import Plan

_LOCK = ".lock"


def plan_for(folder: Path, wanted: Plan) -> Plan:
    """Returns what the folder would hold after `wanted`, or refuses. Writes nothing."""
    if (folder / config.NAME).exists():
        plan = extension.extended(config.read(folder), wanted, folder)
        _refuse_mixed_rules(folder, plan)
        _refuse_mixed_designs(folder, plan)
        return plan
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give --out a folder.")
    names = {path.name for path in folder.iterdir()} if folder.exists() else set()
    names.discard(config.NAME + PARTIAL_SUFFIX)
    if _LOCK in names:  # a start was cut short
        names -= {_LOCK, lists.DIRECTORY}
    if names:
        raise UserError(f"{folder} holds files but no run. Give --out a new or empty folder.")
    return wanted


def _refuse_mixed_rules(folder: Path, plan: Plan) -> None:
    """Refuses to train on a story whose stored runs were played by other rules than today's."""
    games = {name: cell for name, cell in plan.cells.items() if cell.rules_version is not None}
    changed = {c.checksums["story"] for c in games.values() if c.rules_version != RULES_VERSION}
    cells = {name for name, cell in games.items() if cell.checksums["story"] in changed}
    if cells and lacking(folder, [job for job in plan.jobs() if job.cell in cells]):
        raise UserError(
            f"The game of {folder} now behaves otherwise than when it was trained, so more "
            "training would mix two games in its results. Use another --out; this folder still "
            "opens for report, eval and play."
        )


def _refuse_mixed_designs(folder: Path, plan: Plan) -> None:
    outdated = {agent for cell in plan.cells.values() for agent in cell.outdated}
    if jobs := lacking(folder, [job for job in plan.jobs() if job.agent in outdated]):
        raise UserError(
            f"`{jobs[0].agent}` now searches otherwise than when {folder} was trained, so more "
            "training would mix two agents in its results. Use another --out; this folder still "
            "opens for report, eval and play."
        )


@contextlib.contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Holds a folder for this process. The system frees it when the process ends, in any way."""
    lock = filelock.FileLock(folder / _LOCK)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(
            f"Another process is writing to {folder}. Wait for it, or use another --out."
        ) from None
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}. Use another --out.") from None
    try:
        yield
    finally:
        lock.release()


def unfinished(folder: Path, jobs: list[Job]) -> dict[Job, int]:
    """Returns the jobs that have steps left, with the step that each goes on from."""
    left = {}
    for job in jobs:
        path = checkpoints.path_of(folder, job)
        record = checkpoints.read_record(path)
        if not record.reaches(job.settings.steps):
            if path.exists():
                checkpoints.verify(path)
            left[job] = record.step
    return left


def lacking(folder: Path, jobs: list[Job]) -> list[Job]:
    """Returns the jobs that have steps left, without reading their saved states."""
    return [job for job in jobs if steps_done(folder, job) < job.settings.steps]


def steps_done(folder: Path, job: Job) -> int:
    try:
        record = checkpoints.read_record(checkpoints.path_of(folder, job))
    except UserError:  # whoever needs the damaged checkpoint says so
        return 0
    steps = job.settings.steps
    return steps if record.reaches(steps) else min(record.step, steps - 1)


def gather(folder: Path, plan: Plan, failures: list[Failure]) -> None:
    """Writes metrics.csv, details.json and failures.json from the checkpoints."""
    with replacing(folder / "metrics.csv") as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        details = _write_metrics(folder, plan, text)
        text.detach()
    write_json(folder / "details.json", details)
    write_json(folder / "failures.json", [failure._asdict() for failure in sorted(failures)])


def ungathered_metrics(folder: Path) -> str | None:
    """Returns what metrics.csv would hold, if the folder has none yet. A trainer may be writing."""
    if (folder / _LOCK).exists() and not (folder / config.NAME).exists():
        raise UserError(f"No run has begun in {folder}. If train is starting, wait a few seconds.")
    plan = config.read(folder)
    if (folder / "metrics.csv").exists():
        return None
    _write_metrics(folder, plan, text := io.StringIO())
    return text.getvalue()


def _write_metrics(folder: Path, plan: Plan, text: TextIO) -> list[dict[str, Any]]:
    """Returns the runs' details, which come from the same reading of their checkpoints."""
    details, table = [], csv.writer(text, lineterminator="\n")
    table.writerow(["agent", "seed", *LEADING, "cell", *plan.axes, *TRAILING])
    for job in plan.jobs():
        record = checkpoints.read_record(checkpoints.path_of(folder, job))
        swept = [job.cell, *(getattr(job.settings, name) for name in plan.axes)]
        table.writerows(
            [job.agent, job.seed, *map(row.get, LEADING), *swept, *map(row.get, TRAILING)]
            for row in record.all_rows
        )
        if record.details and job.seed == plan.seeds[0]:
            details.append(_named(job) | record.details)
    return details


def _named(job: Job) -> dict[str, Any]:
    return {"cell": job.cell, "agent": job.agent, "seed": job.seed}
