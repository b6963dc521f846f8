import csv
from importlib import resources
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from ae_jax.report import benchmark, stats

with resources.files("ae_jax.report").joinpath("jericho.csv").open() as file:
    STORIES = {row["game"]: row["sha256"] for row in csv.DictReader(file)}


def summary_of(scores):
    inputs = {game: {"checksums": {"story": STORIES.get(game, game)}} for game in scores}
    cells = [
        {
            "cell": game,
            "settings": {"story": f"{game}.z5"},
            "agents": {"frontier": {"final_score": {"values": values}}},
        }
        for game, values in scores.items()
    ]
    config = {"axes": {"story": list(scores)}, "inputs": inputs}
    return benchmark.summarise(SimpleNamespace(path=Path(), config=config), cells)


def test_the_table_has_worked_means_for_the_games_that_it_knows():
    found = summary_of({"905": [1, 0], "zork1": [35, 35], "zork3": [0, None, 0], "mine": [9, 9]})
    header, *rows = benchmark.table(found)
    assert header == ["game", "maximum", "frontier", "random", "NAIL", "TDQN", "DRRN"]
    assert [row[:3] for row in rows] == [
        ["905", "1", "0.5"],
        ["zork1", "350", "35"],
        ["zork3", "7", "0"],
        ["normalised, all", "3 games", "20.0% [3.3%, 36.7%]"],
        ["normalised, tuning", "2 games", "5.0% [5.0%, 5.0%]"],
        ["normalised, other", "1 game", "50.0% [0.0%, 100.0%]"],
    ]
    assert summary_of({"zork1": [1], "mine": [1]}) == {}


def test_the_published_rows_give_about_the_published_means():
    means = summary_of(dict.fromkeys(STORIES, (0,)))["normalised"]["all"]
    assert means["games"] == 33
    for agent, published in {"random": 0.018, "NAIL": 0.049, "TDQN": 0.061, "DRRN": 0.107}.items():
        assert means["scores"][agent]["mean"] == pytest.approx(published, abs=0.004)


def test_the_stratified_interval_is_near_the_normal_one():
    rng = np.random.default_rng(0)
    strata = [rng.normal(mean, 1, 50) for mean in range(8)]
    value, low, high = stats.stratified_mean(strata)
    assert (high - low) / 2 == pytest.approx(1.96 / 400**0.5, rel=0.15) and low < value < high
