"""Makes a sweep's cells: their settings, the checksums of their inputs, and their sizes."""

import functools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ae_jax import agents
from ae_jax.agents.dqn.settings import has_word_vectors
from ae_jax.core.jobs import OwnEnv
from ae_jax.core.settings import Settings
from ae_jax.envs.settings import is_game
from ae_jax.errors import UserError
from ae_jax.games.kinds import DICTIONARY, TEMPLATES
from ae_jax.runs import lists, values
from ae_jax.runs.own_code import Code

FILE_SETTINGS = ("story", "actions", "refusals", "embeddings")
_KEYWORD = re.compile(rf"a[1-4]|demo|{DICTIONARY.pattern}|{TEMPLATES}|learned")


class Cell(NamedTuple):
    settings: Settings  # of all its agents
    checksums: dict[str, str]  # stand in for file names, so that a file may move but not change
    num_actions: int = 0  # of a game
    word_width: int = 0
    merged_duplicates: int = 0  # in a user's list of commands
    agent_defaults: Mapping[str, dict[str, Any]] = {}  # where an agent's differ from `settings`
    rules_version: int | None = None  # of the game as it was played
    outdated: Sequence[str] = ()  # the agents whose stored runs are of an earlier design
    env_code: str | None = None  # `OwnEnv.code`, which formats 1 and 2 lack
    code: Mapping[str, str] = {}  # the digests of a user's networks, optimiser and agents
    lists: Mapping[str, str] = {}  # a game's `actions` and `refusals`, an entry a line

    def settings_of(self, agent: str) -> Settings:
        return self.settings | self.agent_defaults.get(agent, {})


def resolved(
    given: Mapping[str, Any], names: tuple[str, ...], own: OwnEnv | None, code: list[Code]
) -> tuple[Cell, set[str]]:
    """Returns a cell whose files are not read yet, and the settings that act in it."""
    used = [c for c in code if c.part == "agent" or given[c.part] == c.name]
    own_agents = {c.name: c.value for c in used if c.part == "agent"}
    common: dict[str, Any] = {}
    differing, acting = {}, set[str]()
    # Where agents differ, the cell shows the value of the one that comes first among ours.
    for name in dict.fromkeys([*(name for name in agents.NAMES if name in names), *names]):
        for_all = {key: value for key, value in common.items() if key in ("steps", "actions")}
        settings = values.resolve({**given, **for_all}, own, name, own_agents.get(name))
        agent = agents.named(name, settings, own_agents.get(name))
        if getattr(settings, "actions", None) == TEMPLATES and not agent.takes_templates:
            raise UserError(
                f"`{name}` needs a list of commands, and actions=templates is none. Give "
                "agents=frontier, or actions=dictionary."
            )
        acting |= values.acting(agent, settings).keys()
        if own_values := {k: v for k, v in vars(settings).items() if common.setdefault(k, v) != v}:
            differing[name] = own_values
    cell = Cell(
        Settings(**common), {}, agent_defaults=differing, code={c.key: c.digest for c in used}
    )
    return cell._replace(
        checksums={"env": own.checksum}, env_code=own.code
    ) if own else cell, acting


def reads_vectors(settings: Settings, names: tuple[str, ...]) -> bool:
    return any(name in agents.MASKS for name in names) and has_word_vectors(settings)


class GameInputs:
    """Reads each story, list and vectors file once, however many cells name it."""

    def __init__(self) -> None:
        from ae_jax.agents.dqn.text.vectors import Vectors
        from ae_jax.games.tasks import load_task

        self._task, self._vectors = functools.cache(load_task), functools.cache(Vectors)
        self._checksum, self._text = functools.cache(lists.checksum), functools.cache(lists.as_text)

    def read(self, cell: Cell, names: tuple[str, ...]) -> Cell:
        from ae_jax.games.game import RULES_VERSION

        if not is_game(settings := cell.settings):
            return cell
        task = self._task(settings.task, settings.story, settings.actions, settings.refusals)
        if "oracle" in names and task.useful is None:
            raise UserError(
                f"No useful actions are known for task={settings.task} with these actions, so "
                "`oracle` is undefined. Leave it out of agents."
            )
        entries = {"actions": task.listed}
        if settings.refusals:
            entries["refusals"] = task.rules.refusals
        checksums = {"story": task.story.sha256}
        checksums |= {name: self._checksum(listed) for name, listed in entries.items()}
        width = getattr(settings, "embedding_size", 0)
        if reads_vectors(settings, names):
            vectors = self._vectors(settings.embeddings)
            checksums["embeddings"], width = vectors.identity, vectors.width
        # Absolute names, so that the folder opens from anywhere. The bundled story needs none.
        named: dict[str, Any] = vars(settings) | {
            "story": None if task.name == "demo" else task.story.path
        }
        files = {name: Path(named[name]).expanduser() for name in FILE_SETTINGS if named.get(name)}
        paths = {
            name: str(path.absolute())
            for name, path in files.items()
            if path.is_file() and not _KEYWORD.fullmatch(str(named[name]))
        }
        return cell._replace(
            settings=settings | paths,
            checksums=checksums,
            num_actions=len(task.listed),
            word_width=width,
            merged_duplicates=task.merged_duplicates,
            rules_version=RULES_VERSION,
            lists={name: self._text(listed) for name, listed in entries.items()},
        )
