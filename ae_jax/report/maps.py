"""The page's two maps: a grid world's policy, and a sweep's heat map."""

import io
import math
from typing import Any, NamedTuple

import matplotlib
import matplotlib.colors
import matplotlib.image
import numpy as np

from ae_jax.report import measures, text
from ae_jax.report.measures import FINAL_RETURN, CellSummary, Measure

# SVG paths from the centre of a unit square: arrowheads up, down, left and right.
_ARROWS = ("m0-.3l.2.55h-.4z", "m0 .3l.2-.55h-.4z", "m-.3 0l.55.2v-.4z", "m.3 0l-.55.2v-.4z")
_OUTLINE = "m-.42-.42h.84v.84h-.84z"
_WALL = "#3A3A3A"
_SHADES = matplotlib.colors.LinearSegmentedColormap.from_list(
    "admissible", ["#FFFFFF", "#56A0D3"]
).with_extremes(bad=_WALL)
_HEAT = matplotlib.colormaps["cividis"]


class WorldMap(NamedTuple):
    size: int
    shading: bytes  # A PNG with a pixel for each square.
    arrows: str
    errors: str
    start: tuple[int, int]  # Row and column.
    goal: tuple[int, int]


class Patch(NamedTuple):
    value: str
    background: str
    ink: str


class HeatMap(NamedTuple):
    measure: Measure
    columns: list[str]
    rows: list[str]
    patches: dict[tuple[str, str, str], Patch]  # By agent, row and column.


def world_map(world: dict[str, Any], most_admissible: int) -> WorldMap:
    size = world["size"]
    wall = np.array(world["wall"], dtype=bool)
    admissible = np.ma.array(world["admissible"], mask=wall).reshape(size, size)
    shading = io.BytesIO()
    matplotlib.image.imsave(shading, admissible, vmin=0, vmax=most_admissible, cmap=_SHADES)
    centres = {
        square: f"M{square % size}.5 {square // size}.5"
        for square in np.flatnonzero(~wall).tolist()
        if square != world["goal"]
    }
    return WorldMap(
        size,
        shading.getvalue(),
        arrows="".join(to + _ARROWS[world["direction"][at]] for at, to in centres.items()),
        errors="".join(
            to + _OUTLINE for at, to in centres.items() if world["valid_eliminated"][at]
        ),
        start=divmod(world["start"], size),
        goal=divmod(world["goal"], size),
    )


def heat_map(cells: list[CellSummary], axes: dict[str, list[Any]]) -> HeatMap:
    """The shortest axis runs across, and every combination of the others down."""
    varied = [axis for axis, values in axes.items() if len(values) > 1]
    across = min(reversed(varied), key=lambda axis: len(axes[axis])) if len(varied) > 1 else None
    measure = _common_measure(cells)
    values = {}
    for cell in cells:
        down = dict(cell["settings"])
        column = text.settings({across: down.pop(across)}) if across else ""
        for agent, stats in cell["agents"].items():
            values[agent, text.settings(down), column] = (measure.iqm(stats), stats[measure.key])

    def merit(value: float) -> float:
        return -math.log1p(value) if measure.is_race else value

    merits = [merit(value) for value, _ in values.values() if value is not None]
    worst, best = min(merits, default=0), max(merits, default=0)
    patches = {}
    for place, (value, estimate) in values.items():
        if value is None:
            patches[place] = Patch("not reached" if estimate else "-", "transparent", "inherit")
            continue
        level = (merit(value) - worst) / (best - worst) if best > worst else 0.5
        background = matplotlib.colors.to_hex(_HEAT(level))
        patches[place] = Patch(measure.write(value), background, "#000" if level > 0.5 else "#fff")
    _, rows, columns = (list(dict.fromkeys(names)) for names in zip(*values, strict=True))
    return HeatMap(measure, columns, rows, patches)


def _common_measure(cells: list[CellSummary]) -> Measure:
    """A race if all cells with results run the same one and it decides any of them."""
    judged = [cell for cell in cells if cell["verdict"]["measure"]]
    headlines = {measures.headline(cell["agents"]) for cell in judged}
    if len(headlines) == 1 and any(c["verdict"]["measure"] != FINAL_RETURN.key for c in judged):
        return headlines.pop()
    return FINAL_RETURN
