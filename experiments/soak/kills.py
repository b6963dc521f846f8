"""Kills sweeps at random moments, and compares their metrics with those of uninterrupted ones.

  python experiments/soak/kills.py > experiments/soak/kills.txt

Exits with 1 if a metrics.csv differs in anything but times, or a worker outlives its parent.
"""

import collections
import contextlib
import csv
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil
from absl import app, flags

_KILLS = flags.DEFINE_integer("kills", 16, "Least kills for each of grid.toml and game.toml.")
_SEED = flags.DEFINE_integer("seed", 0, "Seed of the moments.")
_STARTING, _TRAINING, _SAVING = "while starting", "while training", "while saving"


def start(sweep: Path, out: Path) -> subprocess.Popen:
    command = [sys.executable, "-m", "ae_jax", "sweep", sweep, f"--out={out}"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def metrics(out: Path) -> list[dict]:
    with (out / "metrics.csv").open(newline="") as file:
        return [row | {"seconds": None} for row in csv.DictReader(file)]


def written_since(moment: float, out: Path, pattern: str) -> bool:
    with contextlib.suppress(FileNotFoundError):  # renamed as we looked
        return any(path.stat().st_mtime > moment for path in out.glob(f"checkpoints/*/{pattern}"))
    return False


def wait_for(condition: Callable[[], bool], process: subprocess.Popen) -> None:
    while process.poll() is None and not condition():
        time.sleep(0.001)


def kill_one_start(sweep: Path, out: Path, rng: random.Random) -> str | None:
    """Returns what the sweep was doing when it was killed, or None if it finished first."""
    began, process = time.time(), start(sweep, out)
    aim = rng.choices([_STARTING, _TRAINING, _SAVING], [1, 3, 2])[0]
    if aim != _STARTING:
        wait_for(lambda: written_since(began, out, "*.npz"), process)
    time.sleep(rng.uniform(0, 1.5 if aim == _STARTING else 0.6))
    if aim == _SAVING:  # too brief to be hit by chance
        wait_for(lambda: written_since(began, out, "*.partial"), process)
    if process.poll() is not None:
        if process.returncode:
            sys.exit(f"{sweep.name} ended with status {process.returncode}.")
        return None
    workers = psutil.Process(process.pid).children(recursive=True)
    # Half of the kills take the whole machine, as it were; the others only the parent.
    for victim in [*(workers if rng.random() < 0.5 else []), process]:
        with contextlib.suppress(psutil.NoSuchProcess):
            victim.kill()
    process.wait()
    check_ended(workers)
    if written_since(began, out, "*.partial"):
        return _SAVING
    return _TRAINING if written_since(began, out, "*.npz") else _STARTING


def check_ended(workers: list[psutil.Process]) -> None:
    deadline = time.monotonic() + 10
    for worker in workers:
        with contextlib.suppress(psutil.NoSuchProcess):
            while worker.status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    sys.exit(f"Worker {worker.pid} outlived its parent.")
                time.sleep(0.01)


def soak(sweep: Path, scratch: Path, rng: random.Random) -> bool:
    """Takes new folders to their end, kill by kill, until there have been enough kills."""
    if start(sweep, scratch / "whole").wait():
        sys.exit(f"{sweep.name} fails even when left alone.")
    expected, kills, equal = metrics(scratch / "whole"), collections.Counter[str](), []
    while kills.total() < _KILLS.value:
        out = scratch / f"killed-{len(equal)}"
        while moment := kill_one_start(sweep, out, rng):
            kills[moment] += 1
        equal.append(metrics(out) == expected)
    moments = ", ".join(f"{count} {moment}" for moment, count in sorted(kills.items()))
    print(
        f"{sweep.name}: {kills.total()} kills ({moments}); {sum(equal)} of {len(equal)} folders "
        f"equal the uninterrupted one in all {len(expected)} rows"
    )
    return all(equal)


def main(argv: list[str]) -> int:
    rng, passed = random.Random(_SEED.value), True
    for name in ("grid.toml", "game.toml"):
        with tempfile.TemporaryDirectory() as scratch:
            passed &= soak(Path(__file__).with_name(name), Path(scratch), rng)
    return 0 if passed else 1


if __name__ == "__main__":
    app.run(main)
