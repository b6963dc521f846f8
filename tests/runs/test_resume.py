"""A run that is stopped, killed or short of disk goes on as if it had not been."""

import fcntl
import os
import select
import signal
from pathlib import Path

import psutil
import pytest

from ae_jax.core.files import PARTIAL_SUFFIX
from ae_jax.runs import local

from .support import (
    AE_JAX,
    ENDLESS,
    GRID,
    ONE,
    as_flags,
    both_kinds,
    failures,
    finish,
    has_ended,
    metrics,
    saved_steps,
    stored,
    train,
    until,
)


def partial_of(out):
    checkpoint = max(out.rglob("*.npz"))
    return checkpoint.with_name(checkpoint.name + PARTIAL_SUFFIX)


@pytest.mark.skipif(not hasattr(fcntl, "F_SETPIPE_SZ"), reason="needs Linux's pipes")
@both_kinds
def test_kill_9_in_the_middle_of_a_checkpoint(settings, fresh, spawn, tmp_path):
    train(tmp_path, settings | {"steps": 150})
    # A small pipe in the checkpoint's place holds the trainer in the middle of writing it.
    partial = partial_of(tmp_path)
    os.mkfifo(partial)
    with open(os.open(partial, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as pipe:
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)
        flags = as_flags(settings | {"out": tmp_path, "checkpoint_seconds": 0})
        process = spawn(*AE_JAX, "train", *flags)
        until(lambda: select.select([pipe], [], [], 0)[0])
        workers = psutil.Process(process.pid).children(recursive=True)
        # A trainer, its emulator and, if an evaluation came first, the audit's.
        assert len(workers) in ([1] if settings is GRID else [2, 3])
        process.kill()
        until(lambda: all(map(has_ended, workers)))  # no worker outlives its parent
        half_written = pipe.read(4096)
    partial.unlink()
    partial.write_bytes(half_written)
    assert train(tmp_path, settings) == fresh(settings)
    assert not partial.exists()


@both_kinds
def test_signals_save_at_once_and_the_run_goes_on_exactly(settings, fresh, tmp_path):
    endless, steps = settings | ONE | ENDLESS | {"checkpoint_seconds": 1e6}, [0]
    for number in (signal.SIGINT, signal.SIGTERM):

        def interrupt(done, total, number=number, since=steps[-1]):
            if done > since + settings["eval_every"]:
                signal.raise_signal(number)

        with pytest.raises(local.Stopped) as stop:
            train(tmp_path, endless, interrupt)
        assert stop.value.signal_number == number
        steps += saved_steps(tmp_path)
    assert steps[0] < steps[1] < steps[2]
    rows = metrics(tmp_path)
    assert rows == fresh(endless | {"steps": int(rows[-1]["step"])})


def test_a_signal_to_the_whole_process_group_saves_and_exits(spawn, tmp_path):
    flags = as_flags(GRID | ENDLESS | {"out": tmp_path, "checkpoint_seconds": 0})
    process = spawn(*AE_JAX, "train", *flags)
    until(lambda: any(step > GRID["eval_every"] for step in saved_steps(tmp_path)))
    os.killpg(process.pid, signal.SIGINT)
    status, errors = finish(process)
    assert status == 130
    assert "Stopped and saved" in errors
    assert metrics(tmp_path)
    assert not failures(tmp_path)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_leaves_the_last_checkpoint_usable(fresh, tmp_path):
    train(tmp_path, GRID | ONE | {"steps": 1000})
    before = stored(tmp_path, "*.npz")
    partial_of(tmp_path).symlink_to("/dev/full")
    train(tmp_path, GRID | ONE)
    (failure,) = failures(tmp_path)
    assert "No space left" in failure["error"]
    assert stored(tmp_path, "*.npz") == before
    assert train(tmp_path, GRID | ONE) == fresh(GRID | ONE)
    assert not failures(tmp_path)
