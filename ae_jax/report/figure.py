"""The figure of learning curves, with a panel for each cell."""

import io
import math
import textwrap

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ae_jax.report import charts, measures, text
from ae_jax.report.curves import Curves
from ae_jax.report.measures import CellSummary

_MOST_PANELS = 36
_MOST_COLUMNS = 6
_TITLE_WIDTH = 36


def render(cells: list[CellSummary], curves: dict[str, Curves]) -> dict[str, bytes]:
    """Returns the figure's files, by format."""
    files = {}
    with charts.styled():
        figure = build(cells, curves)
        dpi = min(200, 2600 // figure.get_figwidth())
        for kind, metadata in (("png", None), ("pdf", {"CreationDate": None})):
            out = io.BytesIO()
            figure.savefig(out, format=kind, dpi=dpi, metadata=metadata)
            files[kind] = out.getvalue()
    return files


def build(cells: list[CellSummary], curves: dict[str, Curves]) -> Figure:
    shown = measures.best(cells, _MOST_PANELS)
    places = _places(shown)
    rows, columns = (max(indices) + 1 for indices in zip(*places, strict=True))
    titles = [textwrap.wrap(text.settings(cell["settings"]), _TITLE_WIDTH) for cell in shown]

    # Margins in inches, fixed because a layout engine takes longer than all the drawing.
    panel_width, panel_height = (5.3, 3.2) if len(shown) == 1 else (2.75, 1.9)
    left, right, across, below = 0.85, 0.25, 0.65, 0.6
    title_height = 0.17 * max(map(len, titles))
    above, down = 0.9 + title_height, 0.45 + title_height
    width = left + columns * (panel_width + across) - across + right
    height = above + rows * (panel_height + down) - down + below
    figure = Figure(figsize=(width, height))
    grid = figure.add_gridspec(
        rows,
        columns,
        left=left / width,
        right=1 - right / width,
        bottom=below / height,
        top=1 - above / height,
        wspace=across / panel_width,
        hspace=down / panel_height,
    )

    lines: dict[str, Line2D] = {}
    for cell, title, (row, column) in zip(shown, titles, places, strict=True):
        axes = figure.add_subplot(grid[row, column])
        charts.draw(axes, curves[cell["cell"]], "eval_return")
        axes.set_title("\n".join(title), y=1)
        if (row + 1, column) not in places:
            axes.set_xlabel(charts.STEPS_LABEL)
        if column == 0:
            axes.set_ylabel(charts.LABELS["eval_return"])
        lines |= {str(line.get_label()): line for line in axes.lines}
    _share_returns(figure, shown)

    figure.suptitle(_caption(cells, len(shown)), y=1 - 0.12 / height, fontsize=11)
    if lines:
        figure.legend(
            handles=[lines[name] for name in sorted(lines, key=lambda name: name == "optimum")],
            loc="center",
            bbox_to_anchor=(0.5, 1 - 0.66 / height),
            ncols=len(lines),
            columnspacing=1,
            handletextpad=0.4,
        )
    return figure


def _places(cells: list[CellSummary]) -> list[tuple[int, int]]:
    """Rows by the first axis and columns by the second if that fits, else like lines of text."""
    values = [list(cell["settings"].values()) for cell in cells]
    distinct = [list(dict.fromkeys(axis)) for axis in zip(*values, strict=True)]
    if len(distinct) == 2:
        rows, columns = distinct
        full = len(rows) * len(columns) == len(cells)
        if full and 1 < len(columns) <= _MOST_COLUMNS and len(rows) <= 2 * _MOST_COLUMNS:
            return [(rows.index(row), columns.index(column)) for row, column in values]
    width = len(cells) if len(cells) <= 3 else math.ceil(math.sqrt(len(cells)))
    return [divmod(index, width) for index in range(len(cells))]


def _share_returns(figure: Figure, cells: list[CellSummary]) -> None:
    """Gives the panels of a task one scale, so that heights compare across them."""
    for task in {cell["task"] for cell in cells}:
        panels = [
            axes
            for axes, cell in zip(figure.axes, cells, strict=True)
            if cell["task"] == task and axes.lines
        ]
        limits = [limit for axes in panels for limit in axes.get_ylim()]
        for axes in panels:
            axes.set_ylim(min(limits), max(limits))


def _caption(cells: list[CellSummary], shown: int) -> str:
    tasks = ", ".join(dict.fromkeys(text.setting(cell["task"]) for cell in cells))
    seeds = len(cells[0]["seeds"])
    spread = f"interquartile mean of {seeds:,} seeds, 95% interval" if seeds > 1 else "one seed"
    if any(stats["seeds_finished"] < seeds for cell in cells for stats in cell["agents"].values()):
        spread += "; runs unfinished"
    subset = f" (the best {shown} of {len(cells)} cells)" if shown < len(cells) else ""
    return f"{tasks}: {spread}{subset}"
