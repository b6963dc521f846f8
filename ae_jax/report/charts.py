"""One chart of agents over steps, and the look that all charts share."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ae_jax.report import text
from ae_jax.report.curves import Curves


class Look(NamedTuple):
    colour: str
    dashes: tuple[float, ...]


# Okabe and Ito's palette. The dashes tell the agents apart in grey print too.
_LOOKS = {
    "ae": Look("#0072B2", ()),
    "vanilla": Look("#D55E00", (4, 1.5)),
    "oracle": Look("#009E73", (5, 1.2, 1, 1.2)),
    "shared": Look("#CC79A7", (1.5, 1)),
    "frontier": Look("#E69F00", (8, 1.5)),
}
_OTHER_AGENT = Look("#56B4E9", (2.5, 2.5))

LABELS = {
    "eval_return": "Evaluation return",
    "admissible": "Admissible actions",
    "invalid_eliminated": "Invalid actions eliminated",
    "valid_eliminated": "Valid actions eliminated (errors)",
}
STEPS_LABEL = "Environment steps"

_STYLE = {
    "text.parse_math": False,  # A dollar sign in a setting is only a dollar sign.
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#E8E8E8",
    "legend.frameon": False,
    "legend.handlelength": 2.8,
    "lines.linewidth": 1.8,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "ae-jax",
}


def look(agent: str) -> Look:
    return _LOOKS.get(agent, _OTHER_AGENT)


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Draws and saves in our style, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def has_data(curves: Curves, column: str) -> bool:
    return any(np.isfinite(curve[column]).any() for curve in curves.values())


def draw(axes: Axes, curves: Curves, column: str) -> None:
    """Draws a line for each agent; for returns also its interval, and the optimum if known."""
    if not has_data(curves, column):
        axes.text(0.5, 0.5, "no evaluation", ha="center", color="grey", transform=axes.transAxes)
        axes.set(xticks=[], yticks=[])
        return
    optima: list[float] = []
    for agent, curve in curves.items():
        defined = np.isfinite(curve[column])
        if not defined.any():
            continue
        steps, (colour, dashes) = curve["step"][defined], look(agent)
        marker = "o" if len(steps) == 1 else ""
        axes.plot(
            steps, curve[column][defined], color=colour, ls=(0, dashes), marker=marker, label=agent
        )
        if column == "eval_return":
            low, high = curve["eval_return_low"][defined], curve["eval_return_high"][defined]
            axes.fill_between(steps, low, high, color=colour, alpha=0.2, linewidth=0)
            optima.extend(curve["optimal_return"][np.isfinite(curve["optimal_return"])][:1])
    if optima:
        optimum = float(np.mean(optima))
        axes.axhline(optimum, color="black", linestyle=":", linewidth=1.1, label="optimum")
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(lambda step, _: text.count(step))
    if column != "eval_return":
        # From just under zero, so that a line at zero is not hidden by the axis.
        top = max(axes.dataLim.y1, 0.01)
        axes.set_ylim(-0.04 * top, 1.05 * top)
    if column.endswith("_eliminated"):
        axes.yaxis.set_major_formatter(PercentFormatter(1))


def svg(curves: Curves, column: str) -> bytes:
    """A chart for the page, small enough to read on a phone."""
    out = io.BytesIO()
    with styled():
        figure = Figure(figsize=(4.8, 3.4))
        # Fixed margins: a layout engine would double the time.
        axes = figure.add_axes((0.17, 0.14, 0.79, 0.72), xlabel=STEPS_LABEL, ylabel=LABELS[column])
        draw(axes, curves, column)
        figure.legend(loc="center", bbox_to_anchor=(0.56, 0.92), ncols=3, fontsize=9)
        figure.savefig(out, format="svg", metadata={"Date": None})
    return out.getvalue()
