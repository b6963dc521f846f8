"""Plots steps to solve against the number of commands, from finished runs of a quest.

Usage: python experiments/plot_scale.py OUT.png RUN_FOLDER...
"""

import collections
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import ae_jax
from ae_jax.report import charts, text
from ae_jax.runs import config


def medians(folders):
    """Returns each agent's commands, median, interval and budget. Never is NaN."""
    points = collections.defaultdict(list)
    for folder in map(Path, folders):
        cells = config.read(folder).cells
        for summary in ae_jax.load(folder).summary["cells"]:
            cell = cells[summary["cell"]]
            for agent, stats in summary["agents"].items():
                steps = stats["steps_to_solve"]
                found = (steps["median"], *steps["median_interval"])
                points[agent].append((cell.num_actions, *found, cell.settings.steps))
    return {agent: np.array(sorted(rows), float).T for agent, rows in points.items()}


def plot(path, folders):
    with charts.styled():
        figure = Figure(figsize=(6, 4), layout="constrained")
        axes = figure.add_subplot(xscale="log", yscale="log")
        for number, (agent, columns) in enumerate(medians(folders).items()):
            (count, median, low, high, budget), (colour, dashes) = columns, charts.look(agent)
            count = count * 1.07 ** (number - 1)  # apart, so that no mark hides another
            axes.plot(count, median, color=colour, ls=(0, dashes), marker="o", label=agent)
            axes.vlines(count, low, np.where(np.isnan(high), budget, high), colour, alpha=0.5)
            never = np.isnan(median)
            axes.plot(count[never], budget[never], "^", color=colour, fillstyle="none")
        axes.plot([], [], "k^", fillstyle="none", label="not solved by then")
        axes.set(xlabel="Commands", ylabel="Steps to solve (median, 95% interval)")
        axes.set_yticks([2000, 5000, 10_000, 20_000, 50_000])
        axes.minorticks_off()
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(lambda value, _: text.count(value))
        axes.legend(loc="upper left")
        figure.savefig(path, dpi=110)


if __name__ == "__main__":
    plot(sys.argv[1], sys.argv[2:])
