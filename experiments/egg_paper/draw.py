"""Tabulates and draws what walk.py wrote, into experiments/results/egg_walk/.

Usage: python draw.py OUT
"""

import csv
import math
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from walk import AGENTS, GROUPS

import ae_jax
from ae_jax.report import charts, text

RESULTS = Path(__file__).parent.parent / "results" / "egg_walk"
COLUMNS = "agent", "seed", "step", "train_return", "eval_return", "eval_success", "valid_eliminated"


def runs_in(out):
    """By stage and agent. Where a stage changes only the mask, `vanilla` is as before it."""
    runs, latest = {}, {}
    for stage in GROUPS:
        folders = {agent: Path(out, stage, agent) for agent in AGENTS}
        latest |= {agent: ae_jax.load(path) for agent, path in folders.items() if path.exists()}
        runs[stage] = dict(latest)
    return runs


def steps_to_solve(run, agent):
    """The median and its interval. Never is infinite."""
    steps = run.summary["agents"][agent]["steps_to_solve"]
    return [step or math.inf for step in (steps["median"], *steps["median_interval"])]


def table(runs):
    lines = ["| stage | agent | step size | steps to solve | solved | valid eliminated |"]
    lines += ["| --- " * 6 + "|"]
    for stage, agent in ((stage, agent) for stage in runs for agent in AGENTS):
        run = runs[stage][agent]
        stats, (cell,) = run.summary["agents"][agent], run.config["cells"].values()
        steps = (f"{n:,.0f}" if n < math.inf else "never" for n in steps_to_solve(run, agent))
        cells = stage, agent, cell["learning_rate"], "{} [{}, {}]".format(*steps)
        cells += stats["seeds_solved"], f"{stats['valid_eliminated']:.1%}"
        lines.append("| " + " | ".join(map(str, cells)) + " |")
    return "\n".join(lines) + "\n"


def draw_walk(axes, runs):
    for number, agent in enumerate(AGENTS):
        own, (colour, dashes) = [stage[agent] for stage in runs.values()], charts.look(agent)
        median, low, high = np.array([steps_to_solve(run, agent) for run in own]).T
        budgets = np.array([max(row["step"] for row in run.metrics) for run in own])
        places, never = np.arange(len(own)) + 0.08 * number, np.isinf(median)
        axes.plot(places, median, color=colour, ls=(0, dashes), marker="o", label=agent)
        axes.vlines(places, np.minimum(low, budgets), np.minimum(high, budgets), colour, alpha=0.5)
        axes.plot(places[never], budgets[never], "^", color=colour, fillstyle="none")
    axes.plot([], [], "k^", fillstyle="none", label="not solved by then")
    axes.set(yscale="log", ylabel="Steps to solve (median, 95% interval)")
    axes.set_xticks(range(len(runs)), ["paper, narrow", *map("+ {}".format, list(runs)[1:])])
    axes.set_yticks([5000, 10_000, 20_000, 50_000, 100_000, 200_000])
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(lambda step, _: text.count(step))
    axes.legend()


def main(out):
    runs = runs_in(out)
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / "table.md").write_text(table(runs))
    with (RESULTS / "curves.csv").open("w", newline="") as file:
        rows = csv.writer(file, lineterminator="\n")
        rows.writerow(["stage", *COLUMNS])
        for stage, own in runs.items():
            for run in (run for run in own.values() if run.path.parent.name == stage):
                rows.writerows([stage, *map(row.get, COLUMNS)] for row in run.metrics)
    with charts.styled():
        figure = Figure(figsize=(7, 4), layout="constrained")
        draw_walk(figure.add_subplot(), runs)
        figure.savefig(RESULTS / "walk.png", dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
