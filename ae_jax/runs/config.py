"""config.json: the plan that a folder holds, and which changes to it are accepted."""

import contextlib
import dataclasses
import importlib.metadata
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ae_jax.errors import UserError
from ae_jax.files import replacing, write_json
from ae_jax.runs import values
from ae_jax.runs.plan import Cell, Plan

NAME = "config.json"
FORMAT_VERSION = 2
_PACKAGES = ("ae-jax", "jax", "jaxlib", "flax", "optax", "numpy", "jericho", "gensim", "gymnasium")
_REMEDY = "A folder only takes more steps, seeds, agents or cells; use another --out."


def write(folder: Path, plan: Plan, device: str) -> None:
    installed = {p.name.lower(): p.version for name in _PACKAGES for p in _distributions(name)}
    _write(folder, plan, device, installed)


def note_moves(folder: Path, plan: Plan) -> None:
    """Records where a finished folder's input files now are, and keeps what it was trained on."""
    if any(cell.settings != plan.cells[name].settings for name, cell in read(folder).cells.items()):
        stored = json.loads((folder / NAME).read_text("utf-8-sig"))
        _write(folder, plan, stored["device"], stored["versions"])


def _write(folder: Path, plan: Plan, device: str, versions: dict[str, str]) -> None:
    cells = {name: vars(cell.settings) for name, cell in plan.cells.items()}
    first = next(iter(cells.values()))
    stories = {cell.checksums.get("story") for cell in plan.cells.values()}
    config = {
        "format_version": FORMAT_VERSION,
        "settings": {k: v for k, v in first.items() if all(c.get(k) == v for c in cells.values())},
        "axes": plan.axes,
        "agents": plan.agents,
        "seeds": plan.seeds,
        "versions": versions,
        "device": device,
        "story_sha256": stories.pop() if len(stories) == 1 else None,
        "cells": cells,
        "agent_defaults": {name: cell.agent_defaults for name, cell in plan.cells.items()},
        "inputs": {name: cell[1:-1] for name, cell in plan.cells.items()},
    }
    write_json(folder / NAME, config)


@contextlib.contextmanager
def on_trial(folder: Path, plan: Plan, device: str) -> Iterator[None]:
    """Writes the plan, and puts an earlier one back if the start is then refused."""
    path = folder / NAME
    before = path.read_bytes() if path.exists() else None
    write(folder, plan, device)
    try:
        yield
    except UserError:
        if before is not None:
            with replacing(path) as file:
                file.write(before)
        raise


def _distributions(name: str) -> Any:
    return importlib.metadata.distributions(name=name)


def read(folder: Path) -> Plan:
    path = folder / NAME
    if not path.is_file():
        raise UserError(f"{folder} is not a run folder: it has no {NAME}. Give a --out of train.")
    try:
        config = json.loads(path.read_text("utf-8-sig"))
        if (version := config["format_version"]) > FORMAT_VERSION:
            raise UserError(
                f"{folder} has format version {version}, and this ae-jax reads up to "
                f"{FORMAT_VERSION}. Upgrade ae-jax."
            )
        cells = {
            name: Cell(values.group_of(stored["task"])(**stored), *config["inputs"][name])
            for name, stored in config["cells"].items()
        }
        for name, own in config.get("agent_defaults", {}).items():
            cells[name] = cells[name]._replace(agent_defaults=own)
        agents = values.checked("agents", config["agents"])
        # These name files, which must stay inside the folder.
        if not all(name.isalnum() for name in cells):
            raise ValueError("a cell's id is not letters and digits")
        return Plan(cells, config["axes"], agents, tuple(map(int, config["seeds"])))
    except UserError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(
            f"{path} is damaged, or not ae-jax's ({error!r}). Restore it, or use another folder."
        ) from None


def extended(stored: Plan, wanted: Plan, folder: Path) -> Plan:
    """Returns the plan that holds both. Stored cells keep their ids."""
    new_names = {_key(cell): name for name, cell in wanted.cells.items()}
    old_names = {}
    for name, cell in stored.cells.items():
        if _key(cell) not in new_names:
            difference = _difference(cell, wanted.cells.values())
            raise UserError(f"{folder} was run with {difference}. {_REMEDY}")
        old_names[new_names[_key(cell)]] = name
        new = wanted.cells[new_names[_key(cell)]]
        for agent in cell.agent_defaults.keys() & set(wanted.agents):
            was, now = (one._replace(settings=one.settings_of(agent)) for one in (cell, new))
            if _key(was) != _key(now):
                difference = _difference(was, [now])
                raise UserError(f"{folder} ran `{agent}` with {difference}. {_REMEDY}")
        had, has = cell.settings.steps, new.settings.steps
        if has < had:
            raise UserError(f"{folder} was run with steps={had}, not {has}. {_REMEDY}")
    for name in ("agents", "seeds"):
        if left_out := sorted(set(getattr(stored, name)) - set(getattr(wanted, name))):
            listed = ", ".join(map(str, left_out[:5])) + ", …" * (len(left_out) > 5)
            raise UserError(f"{folder} has {name} that this leaves out: {listed}. {_REMEDY}")
    return dataclasses.replace(
        wanted,
        cells={old_names.get(name, name): cell for name, cell in wanted.cells.items()},
        agents=tuple(dict.fromkeys(stored.agents + wanted.agents)),
    )


def _key(cell: Cell) -> frozenset[Any]:
    return frozenset(cell.identity.items())


def _difference(old: Cell, wanted: Iterable[Cell]) -> str:
    new = min(wanted, key=lambda cell: len(_key(old) - _key(cell)))
    names = [name for name, value in old.identity.items() if new.identity.get(name) != value]
    # Another task or preset brings many other defaults with it.
    names = [name for name in names if name in ("task", "preset")] or names
    said = []
    for name in names:
        was, now = getattr(old.settings, name), getattr(new.settings, name)
        said.append(f"{name}={was}, not {now}" if was != now else f"other contents in {name}")
    return "; ".join(said)
