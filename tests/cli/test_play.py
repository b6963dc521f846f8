import io
import re

import pytest

from ae_jax.cli.main import main
from ae_jax.cli.narrator import _say

from ..runs.support import DEMO, GRID, SHARED, as_flags, train

pytestmark = pytest.mark.usefixtures("warm")


@pytest.fixture
def play(tmp_path, capsys, monkeypatch):
    def run(*flags, typed="", status=0):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        assert main(["play", str(tmp_path), *flags]) == status
        return "".join(capsys.readouterr())

    return run


def test_the_grid_shows_why_the_other_categorys_actions_went(play, tmp_path):
    train(tmp_path, GRID | {"steps": 20_000, "signal_noise": 0, "beta": [0.5, 1e6]})
    shown = play("--cell=beta=0.5", "--seed=1")
    assert "ae, seed 1 beta=0.5" in shown and "You reach the goal." in shown
    steps = shown.split("--- step")[1:]
    assert f"Return -{len(steps)} in {len(steps)} steps." in shown
    category = re.search(r"of category (\d)", steps[0])[1]
    assert (
        re.search(r"admissible: 4 of 8\n +(\w+ \d)", steps[0])[1]
        == re.search(r"\n> (.*)", steps[0])[1]
    )
    reasons = re.findall(r"(\d) +value.*estimate (\S+) - width (\S+) > threshold 0.6", steps[0])
    assert len(reasons) == 4
    for other, estimate, width in reasons:
        # With n refusals in n tries, the estimate is n/(n + λ) and the width √(β/(n + λ)).
        assert other != category and float(estimate) == pytest.approx(
            1 - 0.2 * float(width) ** 2, abs=1e-3
        )
    assert "estimate" not in play("--cell=beta=0.5", "--agent=vanilla")
    typed = play("--cell=beta=0.5", "--seed=1", "--interactive", typed=f"jump\nup {other}\n")
    assert "a direction and a category" in typed and "[eliminated: value" in typed
    assert "2 match" in play(status=2)
    assert "no seed 7. Choose: 0, 1" in play("--seed=7", status=2)


def test_typed_commands_get_a_verdict_and_forbidden_ones_take_no_step(play, tmp_path):
    train(tmp_path, DEMO)
    assert "in 10 steps." in play()
    shown = play("--interactive", typed="quit\nlook. save\nfrobnicate\nLOOK\n\n")
    assert shown.count("cannot be played") == 2 and "in 3 steps." in shown
    assert shown.count("[no verdict") == 1 and "refused]" in shown
    assert len(re.findall(r"\[\w+: value .* estimate .* width .* threshold", shown)) == 1


def test_a_terminal_gets_no_control_characters(capsys):
    _say("[red]a\x1b[2J\x9b\nb")
    assert capsys.readouterr().out == "[red]a [2J\nb\n"


def test_frontier_earns_its_evaluated_return(play, tmp_path, capsys):
    train(tmp_path, {"task": "demo", "agents": "frontier", "steps": 4000, "horizon": 50})
    assert main(["eval", str(tmp_path), "--episodes=1"]) == 0
    earned = float(capsys.readouterr().out.splitlines()[-1].split(",")[3])
    shown = play()
    assert earned > -50 and f"Return {earned:g} in 50 steps." in shown
    assert "the same command for" in shown and "> threshold 0.6" in shown


def test_shared_gives_its_reasons_on_a_users_list(play, tmp_path, tmp_path_factory, capsys):
    path = tmp_path_factory.mktemp("lists") / "commands.txt"
    path.write_text("go west\nGo  West\ngo east\neat gull\ntake oil\ngo east\n")
    assert main(["train", *as_flags(SHARED | {"actions": path, "out": tmp_path})]) == 0
    assert "4 commands, after merging 2 duplicates" in capsys.readouterr().out
    assert re.search(r"take oil +value.*estimate \S+ - width \S+ > threshold 0.6", play())
