import csv
import json
import struct

import pytest
from tensorboardX.proto.event_pb2 import Event

from ae_jax import presets
from ae_jax.cli.main import COMMANDS, main
from ae_jax.games.story import DEMO_PATH
from ae_jax.runs import checkpoints, values

from ..runs.support import (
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
    assert (config["format_version"], config["settings"]["games"]) == (2, 4)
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
    (tmp_path / "my.flags").write_bytes(b"# shorter\r\n--steps=700\r\n\r\n--first_seed=4\r\n")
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


def test_report_rebuilds_from_the_stored_metrics(warm, tmp_path):
    train(tmp_path, GRID)
    before = stored(tmp_path)
    assert main(["report", str(tmp_path)]) == 0
    assert before.items() < stored(tmp_path).items()
    assert "vanilla" in (tmp_path / "report.html").read_text()


@both_kinds
def test_eval_prints_csv_and_changes_nothing(settings, warm, tmp_path, capsys):
    runs = {(row["agent"], row["seed"]) for row in train(tmp_path, settings | {"horizon": 10})}
    before, printed = stored(tmp_path), []
    for _ in range(2):
        assert main(["eval", str(tmp_path), "--episodes=3"]) == 0
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1]
    header, *rows = csv.reader(printed[0].splitlines())
    assert header == ["agent", "seed", "episode", "return", "steps"]
    assert [tuple(row[:3]) for row in rows] == [(*run, n) for run in sorted(runs) for n in "012"]
    assert all(1 <= int(steps) <= 10 and float(reward) >= -10 for *_, reward, steps in rows)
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


def test_a_moved_list_is_named_and_then_found_again(warm, tmp_path, capsys):
    (old := tmp_path / "old.txt").write_text("look\ntake key\n")
    out = tmp_path / "run"
    rows = train(out, DEMO | {"actions": str(old)})
    new = old.rename(tmp_path / "new.txt")
    assert main(["eval", str(out), "--episodes=1"]) == 2
    assert "old.txt, which is not there" in capsys.readouterr().err
    assert train(out, DEMO | {"actions": str(new)}) == rows
    assert main(["eval", str(out), "--episodes=1"]) == 0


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
        return presets.agent_defaults("shared", "zork", actions)

    assert own("dictionary_words.txt") == own("a3") != own("dictionary:500") == own("dictionary")
