"""Which changes to its plan a folder accepts: more of the same, and nothing else."""

import collections
import dataclasses
from pathlib import Path
from typing import Any

from ae_jax.core.settings import Settings
from ae_jax.envs.settings import is_game, is_own
from ae_jax.errors import UserError
from ae_jax.runs import inputs, own_code
from ae_jax.runs.cells import Cell
from ae_jax.runs.plan import Plan

_REMEDY = "A folder only takes more steps, seeds, agents or cells; use another --out."

Key = frozenset[tuple[str, str, Any]]  # an agent, a setting and its value


def extended(stored: Plan, wanted: Plan, folder: Path) -> Plan:
    """Returns the plan that holds both. Stored cells keep their ids, commands and rules."""
    _check_environment(stored, wanted, folder)
    for name in ("agents", "seeds"):
        if left_out := sorted(set(getattr(stored, name)) - set(getattr(wanted, name))):
            listed = ", ".join(map(str, left_out[:5])) + ", …" * (len(left_out) > 5)
            raise UserError(f"{folder} has {name} that this leaves out: {listed}. {_REMEDY}")
    wanted = dataclasses.replace(wanted, cells=_with_stored_commands(stored, wanted, folder))
    wanted = dataclasses.replace(wanted, cells=_without_newer_settings(stored, wanted))
    # The user's own agents say which of their stored settings count.
    digests = next(iter(wanted.cells.values())).code
    old_cells = {name: cell._replace(code=digests) for name, cell in stored.cells.items()}
    old = dataclasses.replace(wanted, cells=old_cells)
    unmatched, cells, ids = collections.defaultdict(list), dict(wanted.cells), {}
    for name in wanted.cells:
        unmatched[_key(wanted, name, stored.agents)].append(name)
    for name, cell in stored.cells.items():
        if not (alike := unmatched[_key(old, name, stored.agents)]):
            raise UserError(f"{folder} {_difference(old, name, wanted, stored.agents)}. {_REMEDY}")
        new = cells[new_name := alike.pop(0)]
        if (has := new.settings.steps) < (had := cell.settings.steps):
            raise UserError(f"{folder} was run with steps={had}, not {has}. {_REMEDY}")
        for key, digest in cell.code.items():
            if new.code.get(key) != digest and not wanted.same_code:
                raise own_code.missing(folder, key, inputs.code_name(cell, key), changed=True)
        ids[new_name] = name
        cells[new_name] = new._replace(rules_version=cell.rules_version, outdated=cell.outdated)
    return dataclasses.replace(
        wanted,
        cells={ids.get(name, name): cell for name, cell in cells.items()},
        agents=tuple(dict.fromkeys(stored.agents + wanted.agents)),
    )


def _without_newer_settings(stored: Plan, wanted: Plan) -> dict[str, Cell]:
    """A setting that a folder predates keeps its old behaviour there, whatever its preset says."""
    held = {name for cell in stored.cells.values() for name in vars(cell.settings)} | wanted.given
    cells = {}
    for name, cell in wanted.cells.items():
        newer = {key for agent in stored.agents for key in wanted.identity(name, agent)} - held
        kept = {key: value for key, value in vars(cell.settings).items() if key not in newer}
        cells[name] = cell._replace(settings=Settings(**kept)) if _alike(stored, cell) else cell
    return cells


def _alike(stored: Plan, cell: Cell) -> bool:
    kind = cell.settings.task, getattr(cell.settings, "learner", None)
    return any(
        (old.settings.task, getattr(old.settings, "learner", None)) == kind
        for old in stored.cells.values()
    )


def _check_environment(stored: Plan, wanted: Plan, folder: Path) -> None:
    cell = next(iter(stored.cells.values()))  # all of a folder's cells have one environment
    if not (wanted.own and is_own(cell.settings)):
        return
    inputs.check_environment(folder, cell, wanted.own, wanted.same_env)
    if cell.env_code is None and not wanted.same_env:
        raise UserError(
            f"{folder} holds no digest of its environment's code, so an edit to it would go "
            "unseen. If the environment is the same, pass same_env=True once; else use another "
            "folder."
        )


def _with_stored_commands(stored: Plan, wanted: Plan, folder: Path) -> dict[str, Cell]:
    """In a folder, the name of a built-in list stands for the list that it first stood for."""
    by_name = {_built_in_list(cell): cell for cell in stored.cells.values()}
    held, cells = inputs.StoredInputs(folder, stored), dict(wanted.cells)
    for name, new in wanted.cells.items():
        old = by_name.get(built_in) if (built_in := _built_in_list(new)) else None
        if old and old.checksums["actions"] != new.checksums["actions"]:
            commands = held.list_of(old._replace(settings=new.settings), "actions")
            cells[name] = new._replace(
                checksums=new.checksums | {"actions": old.checksums["actions"]},
                num_actions=old.num_actions,
                lists={**new.lists, "actions": commands},
            )
    return cells


def _built_in_list(cell: Cell) -> tuple[str, str, str | None] | None:
    settings = cell.settings
    if is_game(settings) and not inputs.names_a_file(settings.actions):
        return settings.task, cell.checksums["story"], settings.actions
    return None


def _key(plan: Plan, cell: str, agents: tuple[str, ...]) -> Key:
    return frozenset(
        (agent, *item) for agent in agents for item in plan.identity(cell, agent).items()
    )


def _difference(old: Plan, cell: str, wanted: Plan, agents: tuple[str, ...]) -> str:
    key = _key(old, cell, agents)
    nearest = min(wanted.cells, key=lambda name: len(key - _key(wanted, name, agents)))
    for agent in agents:
        was, now = old.identity(cell, agent), wanted.identity(nearest, agent)
        names = [name for name, value in was.items() if now.get(name, value) != value]
        # Another task, learner or preset brings many other defaults with it.
        if names := [name for name in names if name in ("task", "learner", "preset")] or names:
            # A file shows by its name, and not by its checksum.
            was |= vars(old.cells[cell].settings_of(agent))
            now |= vars(wanted.cells[nearest].settings_of(agent))
            said = "; ".join(
                f"{n}={was[n]}, not {now[n]}" if was[n] != now[n] else f"other contents in {n}"
                for n in names
            )
            return f"was run with {said}" if agent == agents[0] else f"ran `{agent}` with {said}"
    return "has cells that differ only in a setting that cannot act"
