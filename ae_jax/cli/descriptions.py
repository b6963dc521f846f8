"""What --help and the manual say of a setting."""

import functools
from typing import Any

from ae_jax import agents
from ae_jax.core.settings import Settings, specs
from ae_jax.games.kinds import GAME_TASKS
from ae_jax.runs.cluster import Launch
from ae_jax.runs.values import SPECS, resolve

# A task and actions for each case that an agent's own defaults tell apart, the widest first
_AGENT_CASES = {
    ("egg", None): "",
    ("zork", None): " in open games",
    ("egg", "dictionary"): " with a dictionary",
    ("zork", "dictionary"): " with an open game's dictionary",
    ("game", "templates"): " with templates",
}


def meaning(name: str) -> str:
    spec = SPECS[name]
    leads: dict[type, str] = {str: "One of", tuple: "From"}
    lead = leads.get(spec.kind)
    return f"{spec.help} {lead}: {', '.join(spec.words)}." if lead and spec.words else spec.help


@functools.cache
def _defaults(agent: str = "ae", **given: Any) -> Settings:
    return resolve(given, name=agent)


def default_text(name: str) -> str:
    """Says what a setting is when it is not given, by task, preset and agent where they differ."""
    if name in specs(Launch):
        default = getattr(Launch, name)
        return ",".join(default) if isinstance(default, tuple) else str(default)
    if name in ("task", "preset"):
        return _defaults().task if name == "task" else _defaults(task="egg").preset
    cases: dict[Any, list[tuple[str, str]]] = {}
    for task in SPECS["task"].words:
        for preset in SPECS["preset"].words:
            if hasattr(settings := _defaults(task=task, preset=preset), name):
                cases.setdefault(getattr(settings, name), []).append((task, preset))
    dqn, ppo = _defaults(learner="dqn"), _defaults(learner="ppo")
    if not cases:
        others = dqn, ppo, *(_defaults(agent, task="egg") for agent in agents.WHOLE_AGENTS)
        return next(str(getattr(other, name)) for other in others if hasattr(other, name))
    said = [f"{value} for {_cases_text(where)}" for value, where in cases.items()]
    said = said if len(cases) > 1 else list(map(str, cases))
    if name != "learner" and vars(ppo).get(name) not in (None, vars(dqn).get(name)):
        said.append(f"{getattr(ppo, name)} for PPO")
    for agent in ("shared", *agents.WHOLE_AGENTS):
        widest: dict[Any, str] = {}
        for (task, actions), case in _AGENT_CASES.items():
            usual, own = (vars(_defaults(a, task=task, actions=actions)) for a in ("ae", agent))
            if name in own and own[name] != usual[name]:
                widest.setdefault(own[name], case)
        said += [f"{value} for the agent {agent}{case}" for value, case in widest.items()]
    return "; ".join(said)


def _cases_text(cases: list[tuple[str, str]]) -> str:
    by_presets: dict[tuple[str, ...], list[str]] = {}
    for task in dict.fromkeys(task for task, _ in cases):
        by_presets.setdefault(tuple(p for t, p in cases if t == task), []).append(task)
    return " and ".join(
        (f"{presets[0]} " if len(presets) == 1 else "")
        + ", ".join(tasks).replace(", ".join(GAME_TASKS), "games")
        for presets, tasks in by_presets.items()
    )
