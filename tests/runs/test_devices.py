"""Accelerators, by stand-ins and by several virtual CPU devices."""

import os
from types import SimpleNamespace

import jax
import pytest

from ae_jax.errors import UserError
from ae_jax.loops import lanes
from ae_jax.runs import memory, plan, pool, slurm, trainer
from ae_jax.runs.division import Division

from .support import DEMO, GRID, finish

GIB = 2**30
TWO_GPUS, CPU = trainer.Device("gpu", "H100", 2), trainer.Device("cpu", "cpu", 1)


class FakeTrainer:
    def __init__(self, device):
        self.device, self.calls, self.closed = device, [], False

    def submit(self, *call):
        self.calls.append(call)

    def result(self):
        return 1 if self.calls and self.calls[-1][0] == "batch_limit" else self.device

    def close(self):
        self.closed = True


@pytest.fixture
def fakes(monkeypatch):
    """Has the next trainers find the given devices, on a machine of 64 GiB."""

    def make(*devices):
        made = [FakeTrainer(device) for device in devices]
        monkeypatch.setattr(trainer, "start", iter(made).__next__)
        return made

    monkeypatch.setattr(memory, "limit", lambda: 64 * GIB)
    return make


def jobs_of(settings):
    return dict.fromkeys(plan.make_plan(settings)[0].jobs(), 0)


def test_games_get_four_trainers_on_each_gpu(fakes):
    made = fakes(*[TWO_GPUS] * 10)
    pool.Pool(10).batches(jobs_of(DEMO))
    assert [one.closed for one in made] == [False] * 8 + [True] * 2
    assert [one.calls for one in made[1:8]] == [[("take_device", n % 2, True)] for n in range(1, 8)]


def test_grid_trainers_see_all_gpus_and_share_the_jobs_memory(fakes):
    made = fakes(*[TWO_GPUS] * 8)
    pool.Pool(8).batches(jobs_of(GRID))
    assert [one.closed for one in made] == [False] * 4 + [True] * 4
    assert made[1].calls == [("take_device", 1, False)]
    assert made[0].calls[-1][2] == 16 * GIB - memory.process(2)


def test_a_trainer_that_fell_back_to_the_cpu_trains_nothing(fakes):
    fakes(TWO_GPUS, CPU)
    with pytest.raises(UserError, match="on 2 × H100, but a trainer found only 1 × cpu"):
        pool.Pool(2).batches(jobs_of(DEMO))
    first, _ = fakes(TWO_GPUS, CPU)
    with pytest.raises(UserError, match="found only 1 × cpu"):
        pool.Pool(1)._replace(first)


def test_a_trainer_computes_on_the_device_that_it_was_given(spawn, monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "--xla_force_host_platform_device_count=3")
    script = """
import jax
from ae_jax import agents
from ae_jax.runs import plan, trainer
trainer.Trainer().take_device(2, True)
assert jax.config.read("jax_cuda_visible_devices") == "2"
jobs = plan.make_plan(%r)[0].jobs()
learner = agents.of(jobs[0]).build(jobs, print)
learner.train(4)
assert {device.id for array in jax.live_arrays() for device in array.devices()} == {2}
"""
    for name, value in trainer.environment().items():
        monkeypatch.setenv(name, value)
    assert finish(spawn("-c", script % DEMO)) == (0, "")


def test_a_held_tpu_is_no_reason_to_use_the_cpu(monkeypatch):
    def devices(platform):
        raise RuntimeError("ABORTED: The TPU is already in use by process with pid 7.")

    assert trainer.Trainer.device(None).platform == jax.default_backend()
    monkeypatch.setattr(jax, "devices", devices)
    monkeypatch.setattr(jax, "local_devices", lambda: [SimpleNamespace(platform="cpu")])
    with pytest.raises(UserError, match=r"holds the TPU.*pid 7"):
        trainer.Trainer.device(None)


def test_a_batch_fits_the_job_and_the_device(monkeypatch):
    gpu = SimpleNamespace(memory_stats=lambda: {"bytes_limit": 64 * GIB})
    monkeypatch.setenv("AE_JAX_FORMS", "accelerator")
    monkeypatch.setattr(jax, "local_devices", lambda: [gpu, gpu])
    monkeypatch.setattr(jax, "local_device_count", lambda: 2)
    assert [lanes.most_per_device(2**20, host * GIB) for host in (2, 1000)] == [128, 4096]


@pytest.mark.parametrize(
    ("groups", "files", "variables"),
    [
        ("0::/job/step", {"job/memory.max": 2**28, "job/step/memory.max": "max"}, {}),
        ("0::/", {"memory.max": 2**28}, {}),
        ("4:memory:/job\n3:cpu:/", {"memory/job/memory.limit_in_bytes": 2**28}, {}),
        ("", {}, {"SLURM_MEM_PER_NODE": "256"}),
        ("", {}, {"SLURM_MEM_PER_CPU": "64", "SLURM_CPUS_ON_NODE": "4"}),
    ],
)
def test_the_memory_limit_is_the_jobs(groups, files, variables, tmp_path, monkeypatch):
    for name, text in (files | {"ours": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(text))
    monkeypatch.setattr(memory, "_OUR_CGROUPS", tmp_path / "ours")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(os, "environ", variables)
    assert memory.limit() == 2**28


@pytest.mark.parametrize(("settings", "trainers"), [(GRID, 4), (DEMO, 8)], ids=["grid", "demo"])
def test_slurm_is_asked_for_cudas_memory(settings, trainers):
    def resources(**more):
        return slurm._resources(*plan.make_plan(settings | {"workers": 0} | more))

    assert resources(slurm_gpus=1)[0] - resources()[0] >= 3 * GIB
    size, workers = resources(slurm_gpus=2, slurm_cpus=16)
    assert workers == trainers and size > trainers * memory.process(1)
    with pytest.raises(UserError, match="Raise slurm_gb"):
        resources(slurm_gpus=1, slurm_gb=2)


def test_a_slurm_task_with_gpus_does_not_train_on_the_cpu(fakes, tmp_path):
    wanted, launch = plan.make_plan(GRID | {"slurm_gpus": 1})
    slurm.config.write(tmp_path, wanted, "Slurm nodes")
    fakes(CPU)
    division, own = Division.make(tmp_path, wanted.jobs(), 1), slurm.Own(None, {}, [])
    failures = slurm._train_share(division, 0, launch, 1, own, bool)
    assert ["JAX finds 1 × cpu" in failure.error for failure in failures] == [True] * 4


def test_only_our_own_cache_gets_our_limit(monkeypatch, tmp_path):
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path))
    assert "JAX_COMPILATION_CACHE_MAX_SIZE" not in trainer.environment()
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR")
    assert trainer.environment()["JAX_COMPILATION_CACHE_MAX_SIZE"] == str(GIB)


def test_a_truncated_cache_entry_is_written_again(spawn, monkeypatch, tmp_path):
    cache = tmp_path / "ae-jax" / "compiled"
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(cache))
    for name, value in trainer.environment().items():
        monkeypatch.setenv(name, value)
    script = "import jax, ae_jax.runs.trainer as t; t.Trainer(); assert jax.jit(abs)(-2.0) == 2"
    assert finish(spawn("-c", script)) == (0, "")
    (entry,) = cache.glob("jit_abs*-cache")
    whole = entry.read_bytes()
    entry.write_bytes(whole[: len(whole) // 2])
    (cache / "killed-before-its-time-was-written-cache").write_bytes(whole)
    assert finish(spawn("-c", script)) == (0, "")
    assert entry.stat().st_size > 0.9 * len(whole)
