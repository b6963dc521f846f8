"""Processes that hang, crash or are killed from outside."""

import signal

import psutil
import pytest

from ae_jax.runs import local, trainer

from .support import DEMO, ENDLESS, GRID, ONE, VANILLA, failures, metrics, train


def test_a_run_goes_on_through_real_hangs_and_crashes(warm, faulty_path, tmp_path):
    (tmp_path / "commands.txt").write_text("count\nroll\nhang\ncrash\n")
    story = {"task": "game", "story": faulty_path, "actions": tmp_path / "commands.txt"}
    short = {"steps": 8, "horizon": 1, "hang_seconds": 0.05}
    (row,) = train(tmp_path / "run", VANILLA | story | short | {"games": 1})
    assert row["step"] == "8"
    assert not failures(tmp_path / "run")
    log = (tmp_path / "run" / "faults.log").read_text().splitlines()
    # The episode that the report shows is played after the last row.
    assert 2 <= int(row["faults"]) <= len(log) <= int(row["faults"]) + 1
    assert any("vanilla, seed 0" in line and "hung on 'hang'" in line for line in log)
    assert any("on 'crash'" in line for line in log)


def disturbed(out, settings, disturb):
    """Trains without end, calls `disturb` once, and stops after two more evaluations."""
    stop_at = []

    def on_progress(done, total):
        if not stop_at:
            stop_at.append(done + 2 * settings["eval_every"])
            disturb()
        elif done > stop_at[0] and next(calls, None) is None:
            signal.raise_signal(signal.SIGTERM)

    calls = iter(range(2))  # an answer may have been on its way already
    with pytest.raises(local.Stopped):
        train(out, settings | ENDLESS, on_progress)
    assert not failures(out)
    return metrics(out)


def test_an_emulator_killed_from_outside_changes_only_the_count(fresh, kept_trainer, tmp_path):
    def kill():
        emulator, _of_the_audit = psutil.Process(kept_trainer.process.pid).children()
        emulator.kill()

    rows = disturbed(tmp_path, DEMO, kill)
    assert rows[-1]["faults"] == "1"
    assert "the worker was killed" in (tmp_path / "faults.log").read_text()
    assert [r | {"faults": "0"} for r in rows] == fresh(DEMO | {"steps": int(rows[-1]["step"])})


@pytest.fixture
def started(monkeypatch):
    """Lists the trainers as they are started."""
    workers, start = [], trainer.start
    monkeypatch.setattr(trainer, "start", lambda: workers.append(start()) or workers[-1])
    return workers


def test_a_trainer_killed_from_outside_is_replaced(started, tmp_path, request):
    settings = GRID | ONE | {"checkpoint_seconds": 0}
    rows = disturbed(tmp_path, settings, lambda: started[0].process.kill())
    assert [worker.process.poll() for worker in started] == [-signal.SIGKILL] * 2
    assert rows == request.getfixturevalue("fresh")(settings | {"steps": int(rows[-1]["step"])})


def test_a_run_that_keeps_killing_its_trainer_fails_alone(started, tmp_path, monkeypatch):
    submit = trainer.Worker.submit

    def die_on_seed_0(worker, method, *arguments):
        if arguments[:1] == ("Training",) and any(job.seed == 0 for job in arguments[2]):
            worker.process.kill()
        submit(worker, method, *arguments)

    monkeypatch.setattr(trainer.Worker, "submit", die_on_seed_0)
    rows = train(tmp_path, GRID | {"agents": "ae"})
    (failure,) = failures(tmp_path)
    assert failure["seed"] == 0
    assert "process died" in failure["error"]
    assert {row["seed"] for row in rows} == {"1"}
    assert rows[-1]["step"] == "3000"
