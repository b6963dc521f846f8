"""report.html: one page that needs no other file, no network and no script."""

import base64
from typing import Any

import jinja2

from ae_jax.report import benchmark, charts, maps, measures, rows, text
from ae_jax.report.curves import Curves
from ae_jax.report.folder import Folder, reading
from ae_jax.report.measures import CellSummary

_MOST_SECTIONS = 12
_MOST_COMMANDS = 15


def render(
    folder: Folder, summary: dict[str, Any], curves: dict[str, Curves], overview: bytes
) -> str:
    """`overview` is the PNG with a panel for each cell, which only a sweep's page shows."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ae_jax.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        base64=lambda data: base64.b64encode(data).decode(),
        colour=lambda agent: charts.look(agent).colour,
        number=text.number,
        percent=text.percent,
        plural=text.plural,
    )
    cells = summary["cells"]
    return environment.get_template("report.html").render(
        config=folder.config,
        agent_defaults=_agent_defaults(folder),
        tasks=list(dict.fromkeys(cell["task"] for cell in cells)),
        verdict=summary["verdict"],
        results=rows.results(cells, brief=False),
        legend=rows.LEGEND,
        benchmark="benchmark" in summary and benchmark.table(summary["benchmark"]),
        benchmark_note=benchmark.NOTE,
        measures=measures,
        failures=rows.failures(summary),
        overview=overview,
        heat=maps.heat_map(cells, folder.config["axes"]) if len(cells) > 1 else None,
        sections=[
            _section(cell, curves[cell["cell"]], folder)
            for cell in measures.best(cells, _MOST_SECTIONS)
        ],
    )


def _agent_defaults(folder: Folder) -> dict[tuple[str, str], list[Any]]:
    """Lists, for a setting and an agent, its own default in each cell that has one."""
    found: dict[tuple[str, str], list[Any]] = {}
    with reading(folder.path / "config.json"):
        for cell in folder.config.get("agent_defaults", {}).values():
            for agent, own in cell.items():
                for name, value in own.items():
                    found.setdefault((name, agent), []).append(value)
    return found


def _section(cell: CellSummary, curves: Curves, folder: Folder) -> dict[str, Any]:
    with reading(folder.path / "details.json"):
        details = _details([detail for detail in folder.details if detail["cell"] == cell["cell"]])
    return details | {
        "label": text.settings(cell["settings"]),
        "verdict": cell["verdict"]["text"],
        "word_vectors": rows.word_vectors(cell),
        "charts": {
            label: charts.svg(curves, column)
            for column, label in charts.LABELS.items()
            if charts.has_data(curves, column)
        },
    }


def _details(details: list[dict[str, Any]]) -> dict[str, Any]:
    mapped = [detail for detail in details if detail.get("map")]
    most_admissible = max((max(detail["map"]["admissible"]) for detail in mapped), default=0)
    return {
        "most_admissible": most_admissible,
        "maps": [(detail, maps.world_map(detail["map"], most_admissible)) for detail in mapped],
        "errors": [
            (detail, _worst_errors(detail["wrongly_eliminated"]))
            for detail in details
            if "wrongly_eliminated" in detail
        ],
        "dropped": [detail for detail in details if detail.get("dropped")],
        "transcripts": [
            (detail, sum(step["reward"] for step in detail["transcript"]))
            for detail in details
            if detail.get("transcript")
        ],
    }


def _worst_errors(commands: list[dict[str, Any]]) -> list[dict[str, Any]]:
    wrong = [command for command in commands if command["eliminated"]]
    return sorted(wrong, key=lambda c: (-c["eliminated"], c["valid"]))[:_MOST_COMMANDS]
