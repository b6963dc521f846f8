"""The settings of a task, which hold for every agent."""

from dataclasses import dataclass
from typing import Any

from ae_jax.core.settings import Settings, setting
from ae_jax.games.kinds import GAME_TASKS

MAX_STEPS = 2_000_000_000  # counts are 32-bit
_GAME_STEPS = {"demo": 80_000, "egg": 50_000, "troll": 120_000, "zork": 1_000_000, "game": 300_000}
_GAME_EVALUATIONS = {"demo": 2000, "egg": 500, "troll": 2000, "zork": 5000, "game": 5000}


@dataclass(frozen=True)
class TaskSettings:
    task: str = setting("grid", str, "What to learn.", words=("grid", *GAME_TASKS))
    steps: int = setting(None, int, "Environment steps per agent and seed.", 1, MAX_STEPS)
    horizon: int = setting(None, int, "T: most steps in an episode.", 1, 100_000, numeric=True)
    eval_every: int = setting(None, int, "Least steps between evaluations.", 1, MAX_STEPS)
    eval_growth: float = setting(
        0.1, float, "Steps between evaluations, as a share of the steps so far.", 0, 10
    )
    eval_episodes: int = setting(None, int, "Episodes in an evaluation.", 10, 1000)


@dataclass(frozen=True)
class GridSettings(TaskSettings):
    grid_size: int = setting(30, int, "Cells along a side of the grid.", 3, 300)
    categories: int = setting(10, int, "K: the grid has 4K actions.", 1, 1000)
    signal_noise: float = setting(0.0, float, "Chance that the signal flips.", 0, 1, numeric=True)


@dataclass(frozen=True)
class GameSettings(TaskSettings):
    story: str | None = setting(None, str, "Story file; else AE_JAX_STORY; else Zork's download.")
    actions: str | None = setting(
        None, str, "a1 to a4, templates, dictionary, dictionary:N, or a file; else the task's own."
    )
    refusals: str | None = setting(None, str, "A file of further refusal phrases, one a line.")
    game_seed: int | None = setting(
        None, int, "The seed of every episode; else each draws its own.", 0, 2**31 - 1
    )
    hang_seconds: float = setting(5.0, float, "A command that runs this long has hung.", 0.05, 3600)


@dataclass(frozen=True)
class Sizes:
    num_actions: int = setting(None, int, "The number of actions.")
    num_states: int = setting(None, int, "The number of states; 0 if it shows vectors.")
    observation_size: int = setting(None, int, "Numbers in one observation.")


@dataclass(frozen=True)
class OwnSettings(Sizes, TaskSettings):
    """What is read off a user's environment. Its task is jax_table, jax_vectors or gymnasium."""

    env: str = setting(None, str, "The environment's name.")


def is_game(settings: Any) -> bool:
    return settings.task in GAME_TASKS


def is_own(settings: Any) -> bool:
    return group_of(settings) is OwnSettings


def group_of(settings: Any) -> type[TaskSettings]:
    if settings.task == "grid":
        return GridSettings
    return GameSettings if is_game(settings) else OwnSettings


def sizes_of(settings: Settings) -> Sizes:
    """Of any task but a game."""
    if is_own(settings):
        return settings.of(Sizes)
    grid = settings.of(GridSettings)
    return Sizes(4 * grid.categories, grid.grid_size**2, 1)


def defaults(given: Settings, time_limit: int | None = None) -> dict[str, Any]:
    """An agent may have others. `time_limit` is that of a user's environment."""
    if is_game(given):
        short = given.task == "demo" or (
            given.task == "egg" and given.of(GameSettings).actions != "a2"
        )
        values = _GAME_STEPS[given.task], 100 if short else 200, _GAME_EVALUATIONS[given.task], 10
    elif is_own(given):
        values = 100_000, time_limit or 500, 2000, 20
    else:
        values = 100_000, 5 * given.of(GridSettings).grid_size, 2000, 50
    return dict(zip(("steps", "horizon", "eval_every", "eval_episodes"), values, strict=True))
