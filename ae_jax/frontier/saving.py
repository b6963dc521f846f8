"""Turns the frontier agent and its episodes into arrays, and back."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from ae_jax import snapshots
from ae_jax.frontier.agent import Frontier
from ae_jax.frontier.archive import Entry
from ae_jax.frontier.atlas import Effect
from ae_jax.frontier.episode import Episode
from ae_jax.frontier.race import Runner
from ae_jax.frontier.rewards import Goal, Odds
from ae_jax.frontier.routes import Follower, Leg

_RECORDS = {kind.__name__: kind for kind in (Effect, Entry, Episode, Follower, Goal, Odds, Runner)}
_CONTAINERS = {kind.__name__: kind for kind in (tuple, list, set, dict)}


def _owners(agent: Frontier) -> dict[str, Any]:
    """Maps the name of each saved attribute to the object that has it."""
    starts, known = agent.starts, agent.knowledge
    return (
        {name: known.atlas for name in vars(known.atlas) if name != "_ways"}
        | dict.fromkeys(vars(known.rewards), known.rewards)
        | dict.fromkeys(("sources", "sights", "guessed", "settled"), known.guesses)
        | {"entries": known.archive, "runners": starts.race, "novel": starts, "promising": starts}
    )


def state(agent: Frontier, episodes: list[Episode]) -> dict[str, Any]:
    """Writes JSON in which a list starts with its type's name, and legs are numbered."""
    legs: dict[Leg, int] = {}

    def plain(value: Any) -> Any:
        kind = type(value).__name__
        if isinstance(value, Leg):
            return [kind, legs.setdefault(value, len(legs))]
        if kind in _RECORDS:
            items: Iterable[Any] = (
                getattr(value, f.name) for f in dataclasses.fields(value) if f.init
            )
        elif kind in _CONTAINERS:
            items = value.items() if kind == "dict" else sorted(value) if kind == "set" else value
            if kind in ("tuple", "list") and value and isinstance(value[0], Leg):
                return ["legs", kind, [legs.setdefault(leg, len(legs)) for leg in value]]
        else:
            return value
        return [kind, *map(plain, items)]

    learned = plain([episodes, {name: getattr(of, name) for name, of in _owners(agent).items()}])
    return {
        "eliminator": agent.knowledge.eliminator.state(),
        "learned": snapshots.pack(learned),
        "legs": np.array(list(legs), np.int64),
    }


def load(agent: Frontier, saved: dict[str, Any]) -> list[Episode]:
    legs = list(map(Leg._make, saved["legs"].tolist()))

    def whole(value: Any) -> Any:
        if not isinstance(value, list):
            return value
        kind, *items = value
        if kind == "Leg":
            return legs[items[0]]
        if kind == "legs":
            return _CONTAINERS[items[0]](legs[number] for number in items[1])
        items = list(map(whole, items))
        return _RECORDS[kind](*items) if kind in _RECORDS else _CONTAINERS[kind](items)

    episodes, values = whole(snapshots.unpack(saved["learned"]))
    for name, owner in _owners(agent).items():
        setattr(owner, name, values[name])
    agent.knowledge.eliminator.load(saved["eliminator"])
    return episodes
