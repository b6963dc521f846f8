import csv
import subprocess
import sys
from pathlib import Path

import pytest

import ae_jax
from ae_jax.runs import plan

EXPERIMENTS = Path(__file__).parent.parent / "experiments"


@pytest.mark.parametrize("path", sorted(EXPERIMENTS.glob("*.toml")), ids=lambda path: path.stem)
def test_sweep_files_are_valid(path, request):
    given = plan.read_sweep(path)
    if given["task"] not in ("grid", "demo"):
        given |= {"story": request.getfixturevalue("zork_path")}
    own = {"embeddings": "learned"} if given.get("preset") == "paper" else {}
    assert plan.make_plan(given | own)[0].cells


def test_proposition_1_holds_on_a_few_seeds(tmp_path):
    script = EXPERIMENTS / "proposition" / "check.py"
    subprocess.run([sys.executable, script, tmp_path, "--seeds=20"], check=True)
    table, curves = (
        list(csv.DictReader((tmp_path / name).read_text().splitlines()))
        for name in ("table.csv", "curves.csv")
    )
    assert len(table) == 6
    for row in table:
        assert float(row["lost_valid"]) <= (float(row["delta"]) if float(row["noise"]) else 0)
        assert float(row["tries_over_bound"]) <= 1
        assert float(row["invalid_eliminated"]) >= 0.95
    distances = [float(row["mean"]) for row in curves if row["measure"] == "q_distance"]
    assert distances[9] < distances[0] / 3


def test_the_audit_of_masks_reads_a_run(zork_path, tmp_path):
    ae_jax.train(tmp_path, task="egg", story=str(zork_path), agents="ae", steps=600)
    script = EXPERIMENTS / "audit_masks.py"
    table = subprocess.check_output([sys.executable, script, tmp_path], text=True)
    assert "| visited | ae | learned |" in table
