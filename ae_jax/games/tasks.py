"""A task: a story, the commands to choose from, and what counts as success."""

import dataclasses
import os
from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

from ae_jax.core.templates import Templates
from ae_jax.errors import UserError, suggestion
from ae_jax.games import action_sets
from ae_jax.games.actors import Actors
from ae_jax.games.commands import Guard, read_commands, read_lines
from ae_jax.games.dictionary import Dictionary
from ae_jax.games.game import Rules
from ae_jax.games.kinds import DICTIONARY, GAME_TASKS, TEMPLATES
from ae_jax.games.story import DEMO_PATH, Story, find_story, find_zork, read_story
from ae_jax.games.templates import FALSE_THINGS, filled, story_templates


class _Kind(NamedTuple):
    sets: tuple[str, ...]  # The named action sets that fit, the default first.
    goal: str | None = None  # Text in the reply that ends a quest.
    fixed: tuple[str, ...] = ()
    useful: tuple[str, ...] = ()


_KINDS = {
    "demo": _Kind(
        ("demo", "dictionary", TEMPLATES),
        "the ferry turns for home",
        action_sets.DEMO_FIXED,
        action_sets.DEMO_USEFUL,
    ),
    "egg": _Kind(
        ("a1", "a2", "dictionary", TEMPLATES),
        "neither the tools nor the expertise",
        action_sets.EGG_FIXED,
        action_sets.EGG_FIXED + action_sets.REAL_TAKES,
    ),
    "troll": _Kind(
        ("a1", "a2", "dictionary", TEMPLATES),
        "A nasty-looking troll",
        action_sets.TROLL_FIXED,
        action_sets.TROLL_FIXED + action_sets.REAL_TAKES,
    ),
    "zork": _Kind(("a3", "a4", "dictionary", TEMPLATES)),
    "game": _Kind(("dictionary", TEMPLATES)),
}
_SETS = {name for kind in _KINDS.values() for name in kind.sets}


@dataclasses.dataclass(frozen=True)
class Task:
    name: str
    rules: Rules
    commands: tuple[str, ...] | Templates = dataclasses.field(repr=False)
    useful: tuple[int, ...] | None  # The commands that `oracle` may use, where it is defined.
    merged_duplicates: int  # Repeated lines in a user's list.

    def __deepcopy__(self, memo: object) -> Self:
        return self  # It cannot change, and may hold 250,000 commands.

    @property
    def story(self) -> Story:
        return self.rules.story

    @property
    def listed(self) -> tuple[str, ...]:
        """The commands, or the templates that stand for them."""
        return self.commands.templates if isinstance(self.commands, Templates) else self.commands

    @property
    def fixed(self) -> list[int]:
        """Where a quest's own commands stand."""
        wanted = _KINDS[self.name].fixed
        return list(_indices(wanted, self.listed, Dictionary(self.story)))

    @property
    def has_goal(self) -> bool:
        return self.rules.goal is not None


def load_task(
    name: str,
    story: str | None = None,
    actions: str | None = None,
    refusals: str | None = None,
    *,
    commands: Sequence[str] | None = None,
    phrases: Sequence[str] | None = None,
) -> Task:
    """Builds a task from the values of --task, --story, --actions and --refusals.

    `commands` and `phrases`, such as a run's stored ones, stand in unchecked for the last two.
    """
    if name not in _KINDS:
        raise UserError(
            f"Unknown game task {name!r}.{suggestion(name, _KINDS)} "
            f"Choose from {', '.join(GAME_TASKS)}."
        )
    kind = _KINDS[name]
    if phrases is None:
        phrases = [line for _, line in read_lines(refusals, "--refusals")] if refusals else ()
    rules = Rules(find_task_story(name, story), kind.goal, tuple(phrases))
    dictionary = Dictionary(rules.story)
    if actions == TEMPLATES:
        templates = commands or story_templates(rules.story, dictionary)
        space = filled(templates, dictionary, without=FALSE_THINGS)
        task = Task(name, rules := rules._replace(spares_peeks=True), space, None, 0)
    else:
        merged = 0
        if commands is None:
            commands, merged = build_commands(name, actions, dictionary, Guard(dictionary))
        useful = _indices(kind.useful, commands, dictionary)
        task = Task(name, rules, tuple(commands), useful or None, merged)
    if name == "game":
        # Only running a strange story shows that it starts and that its score can be read.
        with Actors(task, slots=1, hang_seconds=2.0) as actors:
            return dataclasses.replace(task, rules=rules._replace(calibration=actors.calibration))
    return task


def find_task_story(name: str, path: str | None) -> Story:
    if name == "demo":
        if path:
            raise UserError("--task=demo plays the bundled story. For --story, use --task=game.")
        return read_story(DEMO_PATH)
    return find_story(path) if name == "game" else find_zork(path)


def build_commands(
    name: str,
    actions: str | None,
    dictionary: Dictionary,
    guard: Guard,
    pronouns: Collection[str] = action_sets.PRONOUNS,
) -> tuple[list[str], int]:
    """The commands that --actions stands for, and how many duplicates were merged."""
    kind = _KINDS[name]
    actions = actions or kind.sets[0]
    if match := DICTIONARY.fullmatch(actions):
        count = int(match[1]) if match[1] else None
        return action_sets.from_dictionary(dictionary, guard, kind.fixed, count, pronouns), 0
    if actions in kind.sets:
        if actions in ("a1", "a2"):
            count = 200 if actions == "a1" else 300
            return [*kind.fixed, *action_sets.takes(count, dictionary, guard)], 0
        if actions == "demo":
            return list(action_sets.DEMO_COMMANDS), 0
        return action_sets.a3() if actions == "a3" else action_sets.a4(), 0
    choices = f"Use {', '.join(kind.sets)}, dictionary:N, or a text file with one command a line."
    if actions in _SETS:
        raise UserError(f"--actions={actions} does not fit --task={name}. {choices}")
    if not os.path.exists(os.path.expanduser(actions)):
        raise UserError(f"--actions={actions} is neither an action set nor a file. {choices}")
    return read_commands(actions, guard)


def _indices(
    wanted: tuple[str, ...], commands: Sequence[str], dictionary: Dictionary
) -> tuple[int, ...]:
    """Where the wanted commands stand, spelt out or cut short as in the dictionary."""
    spellings = {*wanted, *(" ".join(map(dictionary.stem, text.split())) for text in wanted)}
    return tuple(index for index, command in enumerate(commands) if command in spellings)
