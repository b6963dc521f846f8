import random
import threading

import numpy as np
import psutil
import pytest

from ae_jax.games.actors import Actors
from ae_jax.games.tasks import load_task

SLOTS = range(4)
SEEDS = [11, 12, 13, 2**31 - 1]


@pytest.fixture(params=["demo", "zork"])
def task(request, demo):
    return (
        demo if request.param == "demo" else load_task("zork", request.getfixturevalue("zork_path"))
    )


def script(task, rounds):
    rng = random.Random(0)
    commands = [text for text in task.commands if text.startswith(("go", "take", "open", "look"))]
    return [rng.choices(commands, k=len(SLOTS)) for _ in range(rounds)]


def worker_of(actors):
    return psutil.Process(actors._worker.process.pid)


def test_a_slot_plays_as_it_would_alone_whatever_else_goes_on(task, play):
    rounds = script(task, 200)
    with Actors(task, len(SLOTS)) as actors:
        actors.reset(SLOTS, SEEDS)
        together = []
        for commands in rounds:
            truth = actors.probe(2, [commands[0], commands[2]])  # waited for after the step
            together.append(actors.step(SLOTS, commands)[2])
            assert truth()[1] == together[-1].refused
    assert together == play(task, [commands[2] for commands in rounds], SEEDS[2])


def test_a_remembered_opening_is_that_of_a_fresh_start_with_its_own_seed(faulty):
    with Actors(faulty, 1) as used, Actors(faulty, 1) as fresh:
        used.reset([0], [11])
        assert used.reset([0], [12]) == fresh.reset([0], [12])
        np.testing.assert_array_equal(used.snapshot(), fresh.snapshot())


def test_play_continues_exactly_from_a_snapshot_in_another_process(task):
    rounds = script(task, 201)
    with Actors(task, len(SLOTS)) as first, Actors(task, len(SLOTS)) as second:
        first.reset(SLOTS, SEEDS)
        for commands in rounds[:101]:
            first.step(SLOTS, commands)
        snapshot = first.snapshot()
        expected = [first.step(SLOTS, commands) for commands in rounds[101:]]
        second.restore(snapshot)
        assert [second.step(SLOTS, commands) for commands in rounds[101:]] == expected
        assert snapshot.dtype == np.uint8
        with pytest.raises(ValueError, match="another story"):
            second.restore(snapshot[:2])


def test_the_seed_alone_decides_the_episode(faulty):
    with Actors(faulty, len(SLOTS)) as actors:
        rolls = []
        for _ in range(2):
            actors.reset(SLOTS, np.array(SEEDS))
            rolls.append([outcome.reply for outcome in actors.step(SLOTS, ["roll"] * 4)])
        with pytest.raises(ValueError, match="seeds"):
            actors.reset([0], [-1])
    assert rolls[0] == rolls[1]
    assert len(set(rolls[0])) == 4


def test_resets_leak_no_memory(demo):
    with Actors(demo, 100) as actors:
        sizes = []
        for round_ in range(60):
            actors.reset(range(100), range(100 * round_ + 1, 100 * round_ + 101))
            sizes.append(worker_of(actors).memory_info().rss)
    assert sizes[-1] - sizes[5] < 500_000


def test_rounds_cannot_overlap(demo):
    with Actors(demo, 1) as actors:
        actors.reset([0], [1])
        with pytest.raises(RuntimeError, match="No commands"):
            actors.collect()
        actors.submit([0], ["go west"])
        with pytest.raises(RuntimeError, match="Collect"):
            actors.reset([0], [1])
        assert actors.collect()[0].look.startswith("Net Loft")


def two_rounds(actors, commands):
    actors.reset(SLOTS, SEEDS)
    return actors.step(SLOTS, commands), actors.step(SLOTS, ["roll"] * 4)


@pytest.mark.parametrize(
    ("command", "cause"), [("hang", "hung"), ("crash", "crashed"), ("halt", "halted")]
)
def test_a_fault_costs_only_its_own_episode(faulty, command, cause):
    heard = []
    with Actors(faulty, len(SLOTS), 0.2, lambda *event: heard.append(event)) as actors:
        clean = two_rounds(actors, ["count", "look", "roll", "count"])
        hurt = two_rounds(actors, ["count", command, "roll", "count"])
        assert actors.faults == 1
    assert [(event[0], cause in event[1]) for event in heard] == [(command, True)]
    lost = hurt[0][1]
    assert (lost.fault, lost.terminal, lost.refused, lost.reward) == (True, False, False, 0)
    for before, after in zip(clean, hurt, strict=True):
        assert [after[slot] for slot in (0, 2, 3)] == [before[slot] for slot in (0, 2, 3)]


def test_several_faults_in_a_probe_leave_the_slot_alone(faulty):
    with Actors(faulty, 1) as actors:
        actors.reset([0], [1])
        position = actors.snapshot()
        signals = actors.probe(0, ["crash", "sing", "count", "halt"])()
        assert (signals.tolist(), actors.faults) == ([False, True, False, False], 2)
        np.testing.assert_array_equal(actors.snapshot(), position)


@pytest.mark.parametrize("in_play", [False, True])
def test_a_worker_killed_from_outside_costs_nothing(demo, in_play):
    slots, commands = range(1000), ["go north"] * 1000
    heard = []
    with Actors(demo, 1000, on_fault=lambda *event: heard.append(event)) as actors:
        actors.reset(slots, range(1, 1001))
        position = actors.snapshot()
        expected = actors.step(slots, commands)
        actors.restore(position)
        worker = worker_of(actors)
        if in_play:
            # Its answer is too long for the pipe, so the worker cannot finish before the kill.
            actors.submit(slots, commands)
            worker.kill()
        else:
            worker.kill()
            actors.submit(slots, commands)
        assert actors.collect() == expected
        assert actors.faults == 1
    assert heard == [("", "the worker was killed (status -9)")]


def test_a_suspended_worker_is_not_taken_for_hung(faulty):
    with Actors(faulty, 1, hang_seconds=0.05) as actors:
        actors.reset([0], [1])
        worker = worker_of(actors)
        worker.suspend()
        actors.submit([0], ["count"])
        actors._table.marker[0] = 0  # As if it had stopped in the middle of the command.
        threading.Timer(0.4, worker.resume).start()
        assert (actors.collect()[0].score, actors.faults) == (1, 0)


def test_closing_ends_the_worker(demo):
    with Actors(demo, 1) as actors:
        worker = worker_of(actors)
    assert not worker.is_running()
