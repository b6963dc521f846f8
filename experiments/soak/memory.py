"""Checks that a long game run keeps flat memory once its replay is full.

  python experiments/soak/memory.py > experiments/soak/memory.txt

It also takes the settings of `ae-jax train`. Exits with 1 if memory grows.
"""

import contextlib
import math
import statistics
import tempfile
from pathlib import Path

import psutil
from absl import app, flags

from ae_jax.cli import options
from ae_jax.runs import local, plan

_GROWTH = flags.DEFINE_float("growth", 0.05, "Accepted growth after the replay is full.")
_DEFAULTS = {"task": "zork", "agents": "ae", "steps": 2_000_000, "replay": 500_000, "workers": 1}
_PARTS = 20


def megabytes() -> float:
    """Returns the resident memory of this process, its trainer and the emulator."""
    total = 0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 1e6


def main(argv: list[str]) -> int:
    registry = flags.FlagValues()
    options.define_settings(registry)
    registry(argv)
    wanted, execution = plan.make_plan(_DEFAULTS | options.given_settings(registry))
    (job,) = wanted.jobs()
    steps, replay = job.settings.steps, job.settings.replay
    if steps < 2 * replay:
        raise app.UsageError("--steps must be at least twice --replay.")
    samples: list[tuple[int, float]] = []
    with tempfile.TemporaryDirectory() as out:
        local.run(Path(out), wanted, execution, lambda step, _: samples.append((step, megabytes())))
    if samples[-1][0] < steps:
        print(f"The run failed after step {samples[-1][0]:,}.")
        return 1

    def median(start: float, stop: float) -> float:
        # Medians, since a checkpoint or a refit takes memory for a moment.
        inside = [size for step, size in samples[:-1] if start < step <= stop]
        return statistics.median(inside) if inside else math.nan

    print(f"task={job.settings.task} steps={steps:,} replay={replay:,}\n     step     MB")
    for stop in (steps * part // _PARTS for part in range(1, _PARTS + 1)):
        if not math.isnan(size := median(stop - steps / _PARTS, stop)):
            print(f"{stop:9,} {size:6.0f}")
    third = (steps - replay) / 3
    early, late = median(replay, replay + third), median(steps - third, steps)
    peak = max(size for _, size in samples)
    print(
        f"With a full replay: {early:.0f} MB in the first third and {late:.0f} MB in the last "
        f"({late / early - 1:+.1%}); the highest sample is {peak:.0f} MB."
    )
    return 0 if late <= early * (1 + _GROWTH.value) else 1


if __name__ == "__main__":
    app.run(main, flags_parser=lambda argv: flags.FLAGS(argv, known_only=True))
