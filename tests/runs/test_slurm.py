"""On a real one-node Slurm, which .ci/slurm starts."""

import re
import signal

import pytest

from ae_jax.cli.main import main
from ae_jax.errors import UserError
from ae_jax.runs import plan
from ae_jax.runs import slurm as executor

from .support import (
    AE_JAX,
    GRID,
    as_flags,
    failures,
    finish,
    metrics,
    stored,
    sweep_file,
    train,
    until,
)

# Long enough for several checkpoints.
LONG = GRID | {"agents": "ae", "steps": 500_000, "checkpoint_seconds": 0}
QUEUE = ("squeue", "--noheader", "--array", "--format=%i")


@pytest.fixture
def held(slurm):
    """Keeps tasks waiting in the queue."""
    slurm("scontrol", "update", "PartitionName=main", "State=DOWN")
    yield
    slurm("scancel", "--partition=main")
    slurm("scontrol", "update", "PartitionName=main", "State=UP")


@pytest.fixture
def ctrl_c():
    """Python's own handler, which the tests lack when a shell starts them in the background."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_requeues_and_a_killed_submitter_lose_and_double_nothing(slurm, spawn, fresh, tmp_path):
    out = tmp_path / "a run's $folder"
    path = sweep_file(tmp_path / "s.toml", LONG | {"slurm_tasks": 2, "slurm_minutes": 30})
    command = (*AE_JAX, "sweep", path, f"--out={out}", "--cluster=slurm")
    submitter = spawn(*command)
    until(lambda: len(list(out.rglob("*_submitted.pkl"))) == 2)
    submitter.kill()
    submitter.wait()
    submitter = spawn(*command)

    first, second = sorted(slurm(*QUEUE))
    interruptions = {
        "ae-0.npz": ("scontrol", "requeue", first),  # as preemption does
        "ae-1.npz": ("scancel", "--batch", "--signal=USR2", second),  # as the time limit does
    }
    while interruptions:
        saved = until(lambda: [p.name for p in out.rglob("*.npz") if p.name in interruptions])
        slurm(*interruptions.pop(saved[0]))

    assert finish(submitter)[0] == 0
    logs = list(out.rglob("*_log.out"))
    assert len(logs) == 2  # no second array
    for log in logs:
        began, resumed = map(int, re.findall(r"from step (\d+)", log.read_text()))
        assert 0 == began < resumed < LONG["steps"]
    assert metrics(out) == fresh(LONG)


def test_a_cancelled_task_is_a_failure_and_no_old_pickle_is_loaded(slurm, held, spawn, tmp_path):
    out, flags = tmp_path / "run", as_flags(GRID | {"cluster": "slurm", "slurm_tasks": 2})

    def submit(arrays):
        submitter = spawn(*AE_JAX, "train", *flags, f"--out={out}")
        until(lambda: len(list(out.rglob("*_submitted.pkl"))) == 2 * arrays)
        return submitter

    submitter = submit(1)
    slurm("scancel", *slurm(*QUEUE))
    assert finish(submitter)[0] == 1
    assert ["ended early" in failure["error"] for failure in failures(out)] == [True] * 4
    assert "ended early" in (out / "report.html").read_text()

    trap = f"cos\nmkdir\n(V{tmp_path / 'loaded'}\ntR.".encode()
    for path in out.rglob("*_submitted.pkl"):
        path.write_bytes(trap)
        path.with_name(path.name.replace("submitted", "0_result")).write_bytes(trap)
    submitter = submit(2)
    slurm("scontrol", "update", "PartitionName=main", "State=UP")
    assert finish(submitter)[0] == 0
    assert not failures(out)
    assert not (tmp_path / "loaded").exists()


def test_resources_reach_slurm_and_ctrl_c_cancels(slurm, held, ctrl_c, tmp_path, monkeypatch):
    resources = {"slurm_tasks": 2, "slurm_cpus": 2, "slurm_gb": 2.097152, "slurm_minutes": 30}
    asked = []

    def look(watch):
        asked.extend(slurm("squeue", "--noheader", "--array", "--format=%c,%m,%l,%P"))
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(executor.local.Watch, "look", look)
    flags = as_flags(GRID | resources | {"out": tmp_path, "slurm_partition": "main"})
    assert main(["train", "--cluster=slurm", *flags]) == 130
    assert asked == ["2,2000M,30:00,main"] * 2
    assert not slurm(*QUEUE)


def test_a_refused_array_leaves_the_stored_run_as_it_was(slurm, warm, tmp_path):
    train(tmp_path, GRID)
    before, config = stored(tmp_path, "*.npz"), (tmp_path / "config.json").read_bytes()
    more = GRID | {"seeds": 3, "slurm_partition": "no such; $place"}
    with pytest.raises(UserError, match=r"Slurm refused.*partition"):
        executor.run(tmp_path, *plan.make_plan(more), print)
    assert (stored(tmp_path, "*.npz"), (tmp_path / "config.json").read_bytes()) == (before, config)
