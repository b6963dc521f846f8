"""Trains a plan on this machine."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ae_jax.learning import Job
from ae_jax.runs import config, folder, memory, pool
from ae_jax.runs.folder import Failure
from ae_jax.runs.plan import Plan
from ae_jax.settings import Execution

OnProgress = Callable[[int, int], None]  # steps done, steps in all
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR2)
_GATHER_SECONDS, _GATHER_SHARE = 60, 0.02


class Stopped(KeyboardInterrupt):
    """A signal ended the work, and all of it was saved."""

    def __init__(self, signal_number: int) -> None:
        super().__init__("Stopped and saved. The same command goes on from here.")
        self.signal_number = signal_number


@contextlib.contextmanager
def deferred_signals() -> Iterator[Callable[[], bool]]:
    """Yields a test for whether a signal has asked us to stop, and raises `Stopped` at the end."""
    heard: list[int] = []
    before: dict[int, Any] = {}
    if threading.current_thread() is threading.main_thread():
        before = {n: signal.signal(n, lambda n, _: heard.append(n)) for n in _STOP_SIGNALS}
    try:
        yield lambda: bool(heard)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if heard:
        raise Stopped(heard[0])


def open_pool(plan: Plan, workers: int, jobs: int) -> pool.Pool:
    return pool.Pool(min(workers or pool.cores(), memory.trainers_that_fit(plan), jobs))


def train_jobs(
    out: Path,
    plan: Plan,
    left: dict[Job, int],
    execution: Execution,
    trainers: pool.Pool,
    stopping: Callable[[], bool],
    failures: list[Failure],
) -> Iterator[int]:
    """Trains from the steps in `left`, adding to `failures`. Yields the steps taken so far."""
    steps, taken = dict(left), 0
    for jobs, progress in trainers.run(
        trainers.batches(left),
        lambda jobs: ("Training", out, jobs, execution, plan.seeds[0]),
        stopping,
    ):
        if progress.error:
            failures += [Failure(job.cell, job.agent, job.seed, progress.error) for job in jobs]
        if progress.step > steps[jobs[0]]:
            taken += (progress.step - steps[jobs[0]]) * len(jobs)
            steps.update(dict.fromkeys(jobs, progress.step))
        yield taken


def run(out: Path, wanted: Plan, execution: Execution, on_progress: OnProgress) -> None:
    """Runs what the folder lacks, and gathers the metrics."""
    memory.trainers_that_fit(folder.plan_for(out, wanted))
    with folder.writing(out), deferred_signals() as stopping:
        plan = folder.plan_for(out, wanted)
        left = folder.unfinished(out, plan.jobs())
        total = sum(job.settings.steps for job in plan.jobs())
        done = total - sum(job.settings.steps - step for job, step in left.items())
        failures: list[Failure] = []
        if left:
            with open_pool(plan, execution.workers, len(left)) as trainers:
                config.write(out, plan, trainers.device.description)
                gather_at = time.monotonic() + _GATHER_SECONDS
                for taken in train_jobs(out, plan, left, execution, trainers, stopping, failures):
                    on_progress(done + taken, total)
                    if (began := time.monotonic()) > gather_at:
                        # For `report` during the run. A full disk is told by the runs it fails.
                        with contextlib.suppress(OSError):
                            folder.gather(out, plan, failures)
                        cost = time.monotonic() - began
                        gather_at = began + max(_GATHER_SECONDS, cost / _GATHER_SHARE)
        folder.gather(out, plan, failures)
