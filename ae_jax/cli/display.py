"""What the commands show in the terminal."""

import collections
import shutil
import sys
from pathlib import Path

from rich.console import Console
from rich.filesize import decimal
from rich.table import Table

from ae_jax.core.streams import unbreakable
from ae_jax.report.text import plural
from ae_jax.runs import folder, memory
from ae_jax.runs.cluster import Launch
from ae_jax.runs.plan import Plan
from ae_jax.runs.progress import train_with_progress


def _say(line: str) -> None:
    print(line, file=unbreakable(sys.stdout))


def training(out: Path, plan: Plan, launch: Launch) -> int:
    """Trains with a progress bar, then reports. Returns the exit status."""
    lists = {vars(c.settings)["actions"]: c for c in plan.cells.values() if c.merged_duplicates}
    for path, cell in lists.items():
        merged = plural(cell.merged_duplicates, "duplicate")
        _say(f"{path}: {plural(cell.num_actions, 'command')}, after merging {merged}.")
    return closing_report(out) if train_with_progress(out, plan, launch) else 0


def closing_report(out: Path) -> int:
    """Writes the report and prints its table. Returns 1 if a run failed."""
    from ae_jax.report.build import write_report
    from ae_jax.report.table import print_summary

    summary = write_report(out, folder.ungathered_metrics(out))
    print_summary(summary, Console(file=unbreakable(sys.stdout)))
    _say(f"Report: {out / 'report.html'}")
    return 1 if summary["failures"] else 0


def cells(out: Path, plan: Plan) -> None:
    left = collections.Counter(job.cell for job in folder.unfinished(out, plan.jobs()))
    disk = {name: memory.disk(plan, name) for name in plan.cells}
    table = Table("cell", "settings", "steps", "runs to do", "memory per core", "disk", box=None)
    for name, cell in plan.cells.items():
        runs = f"{left[name]} of {len(plan.agents) * len(plan.seeds)}"
        sizes = memory.gigabytes(memory.needed(plan, name)), decimal(disk[name])
        table.add_row(name, plan.label(name), f"{cell.settings.steps:,}", runs, *sizes)
    Console(markup=False, emoji=False).print(table)
    existing = next(path for path in (out, *out.absolute().parents) if path.exists())
    print(
        f"{len(plan.cells)} cells, with up to about {decimal(sum(disk.values()))} of checkpoints. "
        f"This machine has {decimal(shutil.disk_usage(existing).free)} of disk free there, and "
        f"{memory.gigabytes(memory.limit())} of memory."
    )
