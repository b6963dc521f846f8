import csv
import json
import os
import re
import struct
import subprocess
import sys

import pytest
from tensorboardX.proto.event_pb2 import Event

import ae_jax
from ae_jax.agents.dqn import presets
from ae_jax.cli.main import COMMANDS, main
from ae_jax.core.settings import Settings
from ae_jax.games.story import DEMO_PATH
from ae_jax.runs import checkpoints, values

from ..runs.support import (
    AE_JAX,
    DEMO,
    GRID,
    ONE,
    as_flags,
    both_kinds,
    failures,
    finish,
    metrics,
    stored,
    sweep_file,
    train,
)

COLUMNS = "agent seed step seconds train_return eval_return eval_success admissible refused"
NO_JAX = """
import sys
from ae_jax.cli.main import main
status = main(sys.argv[2:])
sys.exit(", ".join(sys.modules.keys() & sys.argv[1].split()) or status)
"""


def test_train_writes_a_whole_folder_without_importing_jax(spawn, tmp_path):
    process = spawn("-c", NO_JAX, "jax", "train", *as_flags(DEMO), f"--out={tmp_path}")
    status, errors = finish(process)
    assert status == 0, errors
    names = {"config.json", "metrics.csv", "summary.json", "curves.png", "report.html"}
    assert names <= {path.name for path in tmp_path.iterdir()}
    rows = metrics(tmp_path)
    assert [row["step"] for row in rows] == ["100", "200", "300"]
    assert {*COLUMNS.split(), "invalid_eliminated", "valid_eliminated"} <= rows[0].keys()
    config = json.loads((tmp_path / "config.json").read_text())
    assert (config["format_version"], config["settings"]["games"]) == (3, 4)
    assert config["versions"]["jax"] and config["device"] and len(config["story_sha256"]) == 64


def test_help_loads_nothing_heavy(spawn):
    heavy = "jax numpy jericho gensim matplotlib submitit"
    assert finish(spawn("-c", NO_JAX, heavy, "sweep", "--help")) == (0, "")


@pytest.mark.parametrize("command", ["train", "sweep", "eval", "report", "play"])
def test_help_shows_a_commands_own_flags_with_defaults(command, capsys):
    assert main([command, "--help"]) == 0
    usage, *entries = capsys.readouterr().out.split("\n  --")
    assert usage.startswith(f"usage: ae-jax {command}")
    own = {"train": {*values.SPECS, "out"}, "eval": {"episodes", "story"}, "report": set()}
    own["play"] = {"agent", "seed", "cell", "episode", "top", "interactive", "story"}
    own["sweep"] = own["train"] | {"dry_run"}
    assert {entry.split()[0] for entry in entries} == own[command]
    assert all("(default:" in entry for entry in entries)


def test_help_lists_the_commands(capsys):
    assert main(["--help"]) == 0
    shown = capsys.readouterr().out
    assert all(f"  {command} " in shown for command in COMMANDS)


def test_flags_override_a_flagfile_which_overrides_the_sweep(warm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sweep_file(tmp_path / "mine.toml", GRID | ONE | {"beta": [0.1, 2]})
    (tmp_path / "my.flags").write_bytes(
        "--flagfile=short\r\n\r\n--first_seed=4".encode("utf-8-sig")
    )
    (tmp_path / "short").write_bytes("# für β\n  // less\n --steps=700 \n".encode("utf-8-sig"))
    assert main(["sweep", "mine.toml", "--flagfile=my.flags", "--first_seed", "7"]) == 0
    rows = [(row["beta"], row["seed"], row["step"]) for row in metrics(tmp_path / "runs" / "mine")]
    assert rows == [(beta, "7", step) for beta in ("0.1", "2.0") for step in ("500", "700")]


def test_a_failed_cell_stops_no_other_and_is_reported(warm, tmp_path, capsys):
    sweep = DEMO | {"ridge": [0.1, 1]}
    cell = train(tmp_path / "run", sweep | {"steps": 100})[0]["cell"]
    # No learning rate diverges for certain, so one cell's saved networks are made to.
    (saved,) = (tmp_path / "run" / "checkpoints" / cell).iterdir()
    arrays = checkpoints.read_arrays(saved)
    for name, array in arrays.items():
        if name.startswith("agent.weights.") and array.dtype.kind == "f":
            array.fill(float("nan"))
    checkpoints.save(saved, checkpoints.read_record(saved), arrays)
    path = sweep_file(tmp_path / "s.toml", sweep)
    assert main(["sweep", str(path), f"--out={tmp_path / 'run'}"]) == 1
    (failure,) = failures(tmp_path / "run")
    assert "NaN" in failure["error"]
    assert "NaN" in capsys.readouterr().out
    assert "turned NaN" in (tmp_path / "run" / "report.html").read_text()
    (finished,) = (row for row in metrics(tmp_path / "run") if row["step"] == "300")
    assert finished["ridge"] == "1.0"
    assert failure["cell"] == cell


def test_dry_run_lists_what_is_left_and_writes_nothing(warm, tmp_path, capsys):
    path, out = sweep_file(tmp_path / "s.toml", GRID | {"beta": [0.1, 2]}), tmp_path / "run"
    command = ["sweep", str(path), f"--out={out}", "--dry_run"]
    assert main(command) == 0
    assert capsys.readouterr().out.count("4 of 4") == 2
    assert not out.exists()
    done = train(out, GRID | {"beta": 2})[0]["cell"]
    before = stored(out)
    assert main(command) == 0
    _, first, second, _ = capsys.readouterr().out.splitlines()
    assert all(part in first for part in ("beta=0.1", "4 of 4", " GB"))
    assert all(part in second for part in (done, "beta=2.0", "0 of 4"))
    assert stored(out) == before
    estimate = float(re.search(r"([\d.]+) kB", second)[1]) * 1000
    assert estimate / 10 < sum(p.stat().st_size for p in out.glob("checkpoints/*/*")) < estimate


def test_report_rebuilds_from_the_stored_metrics(warm, tmp_path):
    train(tmp_path, GRID)
    before = stored(tmp_path)
    assert main(["report", str(tmp_path)]) == 0
    assert before.items() < stored(tmp_path).items()
    assert "vanilla" in (tmp_path / "report.html").read_text()


def test_a_run_that_has_gathered_nothing_yet_is_reported_from_its_checkpoints(warm, tmp_path):
    train(tmp_path, GRID)
    run = ae_jax.load(tmp_path)
    whole = run.metrics, run.summary
    for name in ("metrics.csv", "details.json", "failures.json"):
        (tmp_path / name).unlink()
    assert (run.metrics, run.summary) == whole
    for path in tmp_path.rglob("*.npz"):
        if path.name != "ae-0.npz":
            path.unlink()
    for evaluated in (1, 0):
        assert main(["report", str(tmp_path)]) == 0
        agents = json.loads((tmp_path / "summary.json").read_text())["agents"]
        assert [stats["seeds_evaluated"] for stats in agents.values()] == [evaluated, 0]
        next(tmp_path.rglob("*.npz"), tmp_path / "report.html").unlink()
    assert not (tmp_path / "metrics.csv").exists()  # only the folder's one writer makes it


def test_training_goes_on_when_its_reader_has_left(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, *AE_JAX, "train", *as_flags(GRID | ONE), f"--out={tmp_path}"]
    with open(writer, "wb") as pipe:
        assert subprocess.run(command, stdout=pipe, stderr=pipe).returncode == 0
        assert subprocess.run([*command, "--beta=7"], stdout=pipe, stderr=pipe).returncode == 2
    assert metrics(tmp_path)[-1]["step"] == "3000"
    assert (tmp_path / "report.html").exists()


def test_a_call_that_trains_nothing_says_so(warm, tmp_path, capsys):
    said = f"Nothing was trained: {tmp_path} already holds these runs."
    command = ["train", *as_flags(GRID | ONE), f"--out={tmp_path}"]
    assert main(command) == 0
    assert said not in capsys.readouterr().err
    assert main(command) == 0
    assert said in capsys.readouterr().err
    ae_jax.train(tmp_path, **GRID | ONE)
    assert said in capsys.readouterr().err


@both_kinds
def test_eval_prints_csv_and_changes_nothing(settings, warm, tmp_path, capsys):
    runs = {(row["agent"], row["seed"]) for row in train(tmp_path, settings | {"horizon": 10})}
    before, printed = stored(tmp_path), []
    for _ in range(2):
        assert main(["eval", str(tmp_path), "--episodes=3"]) == 0
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1]
    header, *rows = csv.reader(printed[0].splitlines())
    assert header == ["agent", "seed", "episode", "return", "steps", "score"]
    assert [tuple(row[:3]) for row in rows] == [(*run, n) for run in sorted(runs) for n in "012"]
    assert all(1 <= int(steps) <= 10 and float(reward) >= -10 for *_, reward, steps, _ in rows)
    assert stored(tmp_path) == before


def test_tensorboard_gets_the_rows_of_metrics_csv(warm, tmp_path):
    rows = train(tmp_path, GRID | ONE | {"tensorboard": True})
    (path,) = (tmp_path / "tensorboard" / rows[0]["cell"] / "ae-0").iterdir()
    data, returns = path.read_bytes(), {}
    while data:  # a record is a length, a checksum, the event and another checksum
        (length,) = struct.unpack_from("<Q", data)
        event, data = Event.FromString(data[12 : 12 + length]), data[16 + length :]
        for value in event.summary.value:
            if value.tag == "eval_return":
                returns[event.step] = value.simple_value
    assert returns == pytest.approx({int(row["step"]): float(row["eval_return"]) for row in rows})


def test_a_moved_story_is_named(warm, tmp_path, monkeypatch, capsys, faulty_path):
    (old := tmp_path / "old.z3").write_bytes(DEMO_PATH.read_bytes())
    out = tmp_path / "run"
    train(out, DEMO | {"task": "game", "story": str(old), "actions": "dictionary:20"})
    new = old.rename(tmp_path / "new.z3")
    monkeypatch.setenv("AE_JAX_STORY", faulty_path)
    assert main(["eval", str(out), "--episodes=1"]) == 2
    assert "old.z3 is not there" in capsys.readouterr().err
    assert main(["eval", str(out), "--episodes=1", f"--story={new}"]) == 0


def test_a_list_named_like_the_dictionary_is_only_a_list():
    def own(actions):
        return presets.text_defaults("shared", Settings(task="zork", actions=actions))

    assert own("dictionary_words.txt") == own("a3") != own("dictionary:500") == own("dictionary")
