"""Without the hardware: the accelerators' forms lower for it, and give the CPU's answers."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

from ae_jax.cli.main import main
from ae_jax.runs import device_check


@pytest.mark.parametrize("case", device_check.CASES)
def test_every_program_lowers_for_cuda_and_tpu_and_learns_the_same(case, tmp_path):
    script, variables = Path(__file__).with_name("exporting.py"), {"AE_JAX_FORMS": "accelerator"}
    command = [sys.executable, script, case, tmp_path / "found"]
    subprocess.run(command, env=os.environ | variables, check=True)
    measured, programs = pickle.loads((tmp_path / "found").read_bytes())
    assert len(programs) >= 3
    for program in programs:
        assert not [call for call in program["calls"] if "callback" in call], program
        # The learned mask's AEN is the one exception: see `Aen.learn`.
        assert all("elimination/aen.py" in loop for loop in program["loops"]), program
    assert any(program["loops"] for program in programs) == (case in ("dqn", "ppo"))
    assert device_check.difference(device_check.measure(case, 2, 0), measured) < 1e-3


def test_check_prints_rates_and_fails_on_a_difference(capsys, monkeypatch):
    command = ["check", "--only=grid", "--seeds=2", "--seconds=0.1"]
    assert main(command) == 0
    name, *rates, difference, verdict = capsys.readouterr().out.splitlines()[-1].split()
    assert (name, difference, verdict) == ("grid", "0.00%", "ok")
    assert all(int(rate.replace(",", "")) > 0 for rate in rates)
    monkeypatch.setattr(device_check, "difference", lambda *_: float("nan"))
    assert main(command) == 1
    assert capsys.readouterr().out.endswith("WRONG\n")
    assert main(["check", "--only=gird"]) == 2
