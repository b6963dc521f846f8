"""The closing table in the terminal."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ae_jax.report import benchmark, rows, text

_MOST_CELLS = 12
_MOST_FAILURES = 20


def print_summary(summary: dict[str, Any], console: Console) -> None:
    """Prints the results, the failed runs, and last who won and by how much."""

    def say(sentence: str, style: str = "") -> None:
        # As Text, so that brackets in a setting or an error are not taken for markup.
        console.print(Text(text.printable(sentence), style))

    cells = summary["cells"]
    console.print(_table(rows.results(cells, brief=True)))
    say(rows.LEGEND, "dim")
    if len(cells) > _MOST_CELLS:
        say(f"These are the best {_MOST_CELLS} of {len(cells)} cells; report.html has all.", "dim")

    if "benchmark" in summary:
        header, *games = benchmark.table(summary["benchmark"])
        table = Table(box=box.HORIZONTALS, collapse_padding=True, pad_edge=False)
        for title in header:
            table.add_column(Text(title), justify="right" if table.columns else "left")
        for row in games:
            table.add_row(*map(Text, row))
        console.print(table)
        say(benchmark.NOTE, "dim")

    for sentence in rows.word_vectors(cells[0]):
        say(sentence, "dim")

    if failures := rows.failures(summary):
        say(f"{text.plural(len(summary['failures']), 'run')} failed:", "bold red")
        for who, error in failures[:_MOST_FAILURES]:
            say(f"  {who}: {error}")
        if len(failures) > _MOST_FAILURES:
            say("  The rest are in report.html.")

    console.print()
    if 1 < len(cells) <= _MOST_CELLS:
        for cell in cells:
            say(f"{text.settings(cell['settings'])}: {cell['verdict']['text']}")
        console.print()
    say(summary["verdict"], "bold")


def _table(results: rows.Results) -> Table:
    sweep = len(results.groups) > 1
    table = Table(box=box.HORIZONTALS, collapse_padding=True, pad_edge=False)
    for title in ("rank", "cell", "agent") if sweep else ("agent",):
        table.add_column(title, overflow="fold")
    for title in results.titles:
        table.add_column(_two_lines(title), justify="right", overflow="fold")
    for group in results.groups[:_MOST_CELLS]:
        lead = [str(group.rank), group.label.replace(", ", "\n")] if sweep else []
        for agent, entries in group.agents.items():
            table.add_row(
                *map(Text, [*lead, agent]),
                *map(_entry, entries),
                style="bold" if agent == group.winner else None,
            )
            lead = [""] * len(lead)
        table.add_section()
    return table


def _two_lines(title: str) -> str:
    """Breaks a title at its middle space, which keeps the table within 80 columns."""
    words = title.split()
    half = (len(words) + 1) // 2 if len(words) > 1 else 0
    return f"{' '.join(words[:half])}\n{' '.join(words[half:])}"


def _entry(entry: rows.Entry) -> Text:
    return Text.assemble(entry.value, (f"\n{entry.interval}" if entry.interval else "", "dim"))
