"""Compares a run of egg_paper.toml with the authors' runs, in experiments/results/egg_paper/.

Usage: python authors.py RUN_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import ae_jax
from ae_jax.report import charts, text

HERE = Path(__file__).parent
RESULTS = HERE.parent / "results" / "egg_paper"
FIRST_COMPARED = 150_000


def returns_on(run, actions):
    """By agent: the steps, and the evaluation returns [steps, seeds]."""
    cells = run.config["cells"]
    rows = [row for row in run.metrics if cells[row["cell"]]["actions"] == actions]
    steps = sorted({row["step"] for row in rows})
    curves = {}
    for agent in run.config["agents"]:
        own = [row for row in rows if row["agent"] == agent]
        curves[agent] = np.array([[r["eval_return"] for r in own if r["step"] == n] for n in steps])
    return np.array(steps), curves


def draw_theirs(axes, steps, returns):
    axes.plot(steps, returns, color="#CCCCCC", lw=0.8)
    axes.plot(steps, returns.mean(1), color="#555555", label="the authors' AE-DQN")


def draw_ours(axes, steps, ours):
    for agent, returns in ours.items():
        colour, dashes = charts.look(agent)
        axes.plot(steps, returns.mean(1), color=colour, ls=(0, dashes), label=agent)
        axes.fill_between(steps, returns.min(1), returns.max(1), color=colour, alpha=0.15, lw=0)
    axes.set(xlabel=charts.STEPS_LABEL, ylabel=charts.LABELS["eval_return"])
    axes.xaxis.set_major_formatter(lambda step, _: text.count(step))


def table(steps, ours, their_steps, theirs):
    """The mean returns at the steps that both have."""
    lines = [["step", "the authors'", *ours], ["---"] * (2 + len(ours))]
    for step in np.intersect1d(steps[steps >= FIRST_COMPARED], their_steps):
        means = theirs[their_steps == step], *(returns[steps == step] for returns in ours.values())
        lines.append([f"{step:,.0f}", *(f"{returns.mean():.1f}" for returns in means)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def main(folder):
    stored = np.loadtxt(HERE / "authors.csv", delimiter=",", skiprows=1)
    run, theirs = ae_jax.load(folder), (stored[:, 0], stored[:, 1:])
    (RESULTS / "authors.md").write_text(table(*returns_on(run, "a1"), *theirs))
    with charts.styled():
        figure = Figure(figsize=(10, 4), layout="constrained")
        panels = figure.subplot_mosaic([["a1", "a2"]], width_ratios=(3, 2))
        draw_theirs(panels["a1"], *theirs)
        for actions, axes in panels.items():
            draw_ours(axes, *returns_on(run, actions))
            axes.set_title(actions)
        figure.legend(
            *panels["a1"].get_legend_handles_labels(), loc="outside upper center", ncols=3
        )
        figure.savefig(RESULTS / "authors.png", dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
