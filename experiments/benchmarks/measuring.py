"""Runs commands and measures them from outside."""

import contextlib
import csv
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil
from absl import flags

import ae_jax

BASELINES = Path(__file__).with_name("baselines")
OTHER_PYTHON = flags.DEFINE_string(
    "other_python", sys.executable, "Of an environment that has requirements.txt."
)


class Measured(NamedTuple):
    seconds: float
    peak_bytes: int  # of all its processes together
    output: str
    rows: list  # of metrics.csv


def python(*arguments, env=None, executable=sys.executable):
    with tempfile.TemporaryFile("w+") as output:
        began, peak = time.perf_counter(), 0
        command = [executable, *map(str, arguments)]
        process = subprocess.Popen(
            command, stdout=output, stderr=output, env=os.environ | (env or {})
        )
        root = psutil.Process(process.pid)
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
                break
            with contextlib.suppress(psutil.Error):
                family = [root, *root.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
        seconds = time.perf_counter() - began
        output.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{output.read()}")
        return Measured(seconds, peak, output.read(), [])


def baseline(name, *arguments):
    """Returns the rate that a baseline prints last."""
    executable = OTHER_PYTHON.value if name.endswith(("numba", "rejax")) else sys.executable
    measured = python(BASELINES / f"{name}.py", *arguments, executable=executable)
    return float(measured.output.split()[-1])


def train(cold=False, **settings):
    """Runs `ae-jax train` in a new folder; `cold` hides the compilation cache from it."""
    with tempfile.TemporaryDirectory() as scratch:
        env = {"JAX_COMPILATION_CACHE_DIR": f"{scratch}/cache"} if cold else None
        flags = [f"--{name}={value}" for name, value in {"agents": "ae", **settings}.items()]
        measured = python("-m", "ae_jax", "train", f"--out={scratch}/run", *flags, env=env)
        with open(f"{scratch}/run/metrics.csv", newline="") as file:
            return measured._replace(rows=list(csv.DictReader(file)))


def our_rate(agent, env, steps, seeds=1, **settings):
    """Steps a second in one trainer, after the first fifth, in which all is compiled."""
    schedule = {"steps": steps, "eval_every": steps // 5, "eval_growth": 4, "eval_episodes": 10}
    with tempfile.TemporaryDirectory() as out:
        rows = ae_jax.train(out, env, agents=agent, seeds=seeds, **schedule, **settings).metrics
    first = min(one["step"] for one in rows)
    seconds = [sum(r["seconds"] for r in rows if r["step"] == step) for step in (first, steps)]
    return seeds * (steps - first) / (seconds[1] - seconds[0])


def spread(values, unit=""):
    """The median, then the range."""
    median, low, high = (number(f(values)) for f in (statistics.median, min, max))
    return f"{median}{unit} ({low}–{high})" if len(values) > 1 else f"{median}{unit}"


def number(value):
    if value >= 1e5:
        return f"{value / 1e6:.3g}M"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def row(*cells, header=False):
    """Prints a line of a Markdown table."""
    print("\n" * header + "| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        print("| --- " * len(cells) + "|")


def megabytes(count):
    return f"{count / 1e6:,.0f} MB"
