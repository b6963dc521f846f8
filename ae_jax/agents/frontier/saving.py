"""Turns the frontier agent and its episodes into arrays, and back."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from ae_jax.agents.frontier.archive import Entry
from ae_jax.agents.frontier.candidates import Candidate
from ae_jax.agents.frontier.episode import Episode
from ae_jax.agents.frontier.search import Search
from ae_jax.agents.frontier.subgoals import Attempts, Subgoal
from ae_jax.agents.frontier.trajectories import Follower, Transition
from ae_jax.agents.frontier.world_model import Effect
from ae_jax.core import snapshots
from ae_jax.core.tagged import CONTAINERS, items_of

_RECORDS = {k.__name__: k for k in (Attempts, Candidate, Effect, Entry, Episode, Follower, Subgoal)}

# The checkpoint format's name for a class, an attribute or a subgoal's key, where the code's
# differs. A record's fields are stored by position, so their order is part of the format too.
_STORED = {
    "Attempts": "Odds", "Candidate": "Runner", "Subgoal": "Goal", "arms": "runners",
    "_line_places": "_homes", "_risks": "_odds", "_edges": "_roads", "_line_visits": "_read",
    "transferable": "staples", "transferred": "staples_tried", "move_actions": "movers",
    "no_ops": "idle", "retests": "repeats", "visits": "explored", "rewarded_items": "prizes",
    "_total_visits": "_explored_in_all", "_visits_at_discovery": "_explored_at_discovery",
    "taken_together": "hauls", "seen_in": "sights", "proposed": "guessed", "solved": "settled",
    "action": "deed", "action here": "deed here",
}  # fmt: skip
_IN_CODE = {stored: name for name, stored in _STORED.items()}


def _translated(kind: str, items: list[Any], names: dict[str, str]) -> list[Any]:
    """A name is a type's or leads a tuple. Other text is the game's, and stays as it is."""
    if kind == "tuple" and items and isinstance(items[0], str):
        items[0] = names.get(items[0], items[0])
    return [names.get(kind, kind), *items]


def _owners(agent: Search) -> dict[str, Any]:
    """Maps the name of each saved attribute to the object that has it."""
    returner, known = agent.returner, agent.knowledge
    return (
        {name: known.model for name in vars(known.model) if name not in ("_paths", "_search")}
        | dict.fromkeys(vars(known.subgoals), known.subgoals)
        | dict.fromkeys(("sources", "seen_in", "proposed", "solved"), known.proposals)
        | {"entries": known.archive, "arms": returner.candidates}
        | {"novel": returner, "promising": returner}
    )


def state(agent: Search, episodes: list[Episode]) -> dict[str, Any]:
    """Writes JSON in which a list starts with its type. Transitions, "legs", are table rows."""
    rows: dict[Transition, int] = {}

    def plain(value: Any) -> Any:
        kind = type(value).__name__
        if isinstance(value, Transition):
            return ["Leg", rows.setdefault(value, len(rows))]
        items: Iterable[Any]
        if kind in _RECORDS:
            items = (getattr(value, f.name) for f in dataclasses.fields(value) if f.init)
        elif kind in CONTAINERS:
            items = items_of(value)
            if kind in ("tuple", "list") and value and isinstance(value[0], Transition):
                return ["legs", kind, [rows.setdefault(step, len(rows)) for step in value]]
        else:
            return value
        return _translated(kind, list(map(plain, items)), _STORED)

    learned = plain([episodes, {name: getattr(of, name) for name, of in _owners(agent).items()}])
    return {
        "eliminator": agent.knowledge.repertoire.state(),
        "learned": snapshots.pack(learned),
        "legs": np.array(list(rows), np.int64),
    }


def load(agent: Search, saved: dict[str, Any]) -> list[Episode]:
    rows = list(map(Transition._make, saved["legs"].tolist()))

    def whole(value: Any) -> Any:
        if not isinstance(value, list):
            return value
        kind, *items = _translated(value[0], value[1:], _IN_CODE)
        if kind == "Leg":
            return rows[items[0]]
        if kind == "legs":
            return CONTAINERS[items[0]](rows[number] for number in items[1])
        items = list(map(whole, items))
        return _RECORDS[kind](*items) if kind in _RECORDS else CONTAINERS[kind](items)

    episodes, values = whole(snapshots.unpack(saved["learned"]))
    for name, owner in _owners(agent).items():
        setattr(owner, name, values[name])
    agent.knowledge.repertoire.load(saved["eliminator"])
    return episodes
