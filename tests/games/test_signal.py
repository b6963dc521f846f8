import subprocess
import sys
from pathlib import Path

import pytest

from ae_jax.games.signal import Judge, Verdict, is_refusal
from ae_jax.games.tasks import load_task


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("You can't see any lamp here!", Verdict.REJECTED),
        ("[You can't see any lamp here.]", Verdict.REJECTED),
        ("(with the key)\nYou can't see any such thing.", Verdict.REJECTED),
        ("You can't see any lamp here!\nThe troll swings his axe.", Verdict.REFUSED),
        ("(with the pump)\n(Taken)\nYou can't see any dam here!", Verdict.DOUBTFUL),
        ("Which door do you mean, the red door or the blue door?", Verdict.QUESTION),
        ("It is already open.", Verdict.DOUBTFUL),
        ("Closed.", Verdict.ACCEPTED),
        ("Click.", Verdict.ACCEPTED),
        ("The troll is confused and can't fight back.", Verdict.ACCEPTED),
        ("Forest\nYou can't see the sky.", Verdict.ACCEPTED),
        ("You can't go that way.\n**** You have died ****", Verdict.ENDING),
        ("", Verdict.ACCEPTED),
    ],
)
def test_verdicts(reply, verdict):
    assert Judge().verdict(reply) is verdict


def test_a_doubtful_reply_is_cleared_by_a_change_or_a_move():
    warning = "You won't be able to get back."
    assert is_refusal(Verdict.DOUBTFUL, warning, "Maze\nTwisty.", view_unchanged=True)
    assert not is_refusal(Verdict.DOUBTFUL, warning, "Maze\nTwisty.", view_unchanged=False)
    assert not is_refusal(Verdict.DOUBTFUL, f"{warning}\nMaze", "Maze\nTwisty.", True)


def test_doing_a_thing_twice_is_flagged(each_zork_path, play):
    commands = ["open mailbox", "take leaflet", "drop leaflet", "close mailbox"]
    twice = [command for command in commands for _ in range(2)]
    outcomes = play(load_task("zork", each_zork_path), twice)
    assert [outcome.refused for outcome in outcomes] == [False, True] * 4


def test_users_add_phrases_but_points_are_never_a_refusal(faulty_path, write, play):
    task = load_task("game", faulty_path, write("roll"), write("You  ROLL\ncounted\n", "no.txt"))
    assert [outcome.refused for outcome in play(task, ["roll", "count"])] == [True, False]
    assert not play(load_task("game", faulty_path, write("roll")), ["roll"])[0].refused


def test_the_signal_meets_its_thresholds_on_zork(suite_path):
    script = Path(__file__).parents[2] / "experiments" / "signal" / "measure.py"
    command = [sys.executable, script, suite_path("zork1.z5"), "--pairs=4000"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "| a4 | 4,356 |" in done.stdout
