"""Each launcher with its flag file, from a sweep file to the report, on the CPU."""

import json

import pytest

from ..runs.support import GRID, REPOSITORY, finish, metrics, sweep_file, two_hosts

SWEEP = GRID | {"beta": [0.1, 0.5], "seeds": 3}


@pytest.fixture
def launch(spawn, tmp_path):
    path = sweep_file(tmp_path / "sweep.toml", SWEEP)

    def start(name, *flags):
        script = REPOSITORY / "launch" / f"{name}.py"
        flagfile = f"--flagfile={script.with_suffix('.flags')}"
        return spawn(script, path, flagfile, f"--out={tmp_path / 'run'}", "--platform=cpu", *flags)

    return start


@pytest.fixture
def check(fresh, tmp_path):
    def check(processes, device):
        for status, errors in map(finish, processes):
            assert status == 0, errors
        assert metrics(tmp_path / "run") == fresh(SWEEP)
        assert device in json.loads((tmp_path / "run" / "config.json").read_text())["device"]
        assert (tmp_path / "run" / "report.html").exists()

    return check


def test_one_gpu(launch, check, tmp_path):
    check([launch("gpu")], "cpu")
    assert (tmp_path / "run" / "tensorboard").is_dir()  # from the flag file


def test_a_tpu_slice(launch, check):
    check([launch("tpu_slice", *own) for own in two_hosts()], "2 hosts")


def test_slurm(slurm, launch, check):
    check([launch("slurm", "--slurm_tasks=1", "--slurm_cpus=1")], "Slurm")
