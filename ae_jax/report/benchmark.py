"""The Jericho benchmark: a sweep's scores on its games, beside those of the published agents.

jericho.csv has table 1 of Hausknecht et al., "Interactive Fiction Games: A Colossal Adventure"
(arXiv 1909.05398). It also marks the games on which `frontier` was tuned.
"""

import collections
import csv
from importlib import resources
from typing import Any

import numpy as np

from ae_jax.report import measures, stats, text
from ae_jax.report.folder import Folder, reading
from ae_jax.report.measures import CellSummary

PUBLISHED = ("random", "NAIL", "TDQN", "DRRN")
NOTE = (
    "Means over seeds of the last evaluation's score. The normalised score is the mean over games "
    "of score ÷ maximum; its 95% interval resamples each game's seeds. TDQN and DRRN use the "
    "valid-action oracle, and DRRN had 800,000 steps in episodes of 100."
)
_SUBSETS = {"all": "01", "tuning": "1", "other": "0"}

type Benchmark = dict[str, Any]  # as in summary.json


def summarise(folder: Folder, cells: list[CellSummary]) -> Benchmark:
    """Is empty unless the sweep has scores on several of the benchmark's stories."""
    if "story" not in folder.config["axes"]:
        return {}
    with resources.files(__package__).joinpath("jericho.csv").open() as file:
        published: dict[str, Any] = {row["sha256"]: row for row in csv.DictReader(file)}
    scores: dict[str, dict[str, list[float]]] = collections.defaultdict(dict)
    for cell in cells:
        others = text.settings({k: v for k, v in cell["settings"].items() if k != "story"})
        for agent, own in cell["agents"].items():
            if final := own[measures.FINAL_SCORE.key]:
                with reading(folder.path / "config.json"):
                    story = folder.config["inputs"][cell["cell"]]["checksums"]["story"][:16]
                values = [value for value in final["values"] if value is not None]
                scores[story][f"{agent} {others}".strip()] = values
    games = [row | {"scores": scores[story]} for story, row in published.items() if story in scores]
    if len(games) < 2:
        return {}
    for game in games:
        game["scores"] |= {agent: [float(game[agent])] for agent in PUBLISHED}
    names = dict.fromkeys(name for game in games for name in game["scores"])
    agents = [name for name in names if all(name in game["scores"] for game in games)]
    subsets = {name: [g for g in games if g["tuned"] in marks] for name, marks in _SUBSETS.items()}
    return {
        "agents": list(names),
        "games": {
            game["game"]: {"maximum": int(game["maximum"]), "scores": game["scores"]}
            for game in games
        },
        "normalised": {
            name: {"games": len(some), "scores": {a: _normalised(some, a) for a in agents}}
            for name, some in subsets.items()
            if some and (name == "all" or len(some) < len(games))
        },
    }


def _normalised(games: list[dict[str, Any]], agent: str) -> dict[str, Any]:
    shares = [np.array(game["scores"][agent]) / int(game["maximum"]) for game in games]
    mean, *interval = map(float, stats.stratified_mean(shares))
    return {"mean": mean, "interval": None if np.isnan(interval).any() else interval}


def table(benchmark: Benchmark) -> list[list[str]]:
    """Returns a header, a row for each game, and the normalised means."""
    agents = benchmark["agents"]
    rows = [["game", "maximum", *agents]]
    for name, game in benchmark["games"].items():
        scores = (game["scores"].get(agent) for agent in agents)
        means = (text.number(np.mean(values)) if values else "" for values in scores)
        rows.append([name, str(game["maximum"]), *means])
    for name, subset in benchmark["normalised"].items():
        entries = (_percent(subset["scores"].get(agent)) for agent in agents)
        rows.append([f"normalised, {name}", text.plural(subset["games"], "game"), *entries])
    return rows


def _percent(estimate: dict[str, Any] | None) -> str:
    if estimate is None:
        return ""
    interval = " [{:.1%}, {:.1%}]".format(*estimate["interval"]) if estimate["interval"] else ""
    return f"{estimate['mean']:.1%}{interval}"
