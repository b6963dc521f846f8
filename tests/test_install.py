"""What users install holds everything, the bundled game and the page's template included."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_install_runs_the_grid_and_the_demo_from_another_folder(way, tmp_path):
    pip, options = (sys.executable, "-m", "pip", "--quiet"), ("--no-deps", "--no-build-isolation")
    if way == "wheel":
        run(*pip, "wheel", *options, f"--wheel-dir={tmp_path}", ROOT)
        (source,) = tmp_path.glob("*.whl")
    elif shutil.which("git") and (ROOT / ".git").exists():
        source = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("needs git and a clone")
    site = tmp_path / "site"
    run(*pip, "install", *options, f"--target={site}", source)
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = run(sys.executable, "-c", "import ae_jax; print(ae_jax.__file__)", **elsewhere)
    assert where.startswith(str(site))
    for task in ("grid", "demo"):
        flags = f"--task={task}", "--steps=600", "--agents=ae"
        run(site / "bin" / "ae-jax", "train", *flags, **elsewhere)
        assert (tmp_path / "runs" / task / "report.html").stat().st_size > 10_000


def test_importing_is_light():
    code = "import sys, ae_jax; print({'jax', 'jericho', 'gensim'} & set(sys.modules))"
    assert run(sys.executable, "-c", code).strip() == "set()"
