"""One episode of a run's task, played a command at a time."""

from pathlib import Path
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np

from ae_jax.core.jobs import Job
from ae_jax.envs import grid as world
from ae_jax.envs.opening import task_of
from ae_jax.envs.settings import GridSettings, is_game
from ae_jax.errors import UserError, suggestion
from ae_jax.gym import GameEnv
from ae_jax.runs import checkpoints

_DIRECTIONS = ("up", "down", "left", "right")


class Turn(NamedTuple):
    reply: str
    reward: float
    refused: bool
    over: bool


class Scene(Protocol):
    commands: Any  # a tuple, or `Templates`
    observation: Any  # as a `Policy` takes it

    def text(self) -> str: ...
    def send(self, command: str) -> Turn:
        """Raises UserError, and takes no step, for a command that cannot be played."""

    def close(self) -> None: ...


def open_scene(folder: Path, job: Job, episode: int) -> Scene:
    if is_game(job.settings):
        return _GameScene(GameEnv.of_run(job.settings, task_of(job)), episode)
    saved = checkpoints.read_arrays(checkpoints.path_of(folder, job))
    return _GridScene(
        job.settings.of(GridSettings),
        saved.get("layout.category", saved.get("games.layout.category")),
        episode,
    )


class _GameScene:
    def __init__(self, env: GameEnv, episode: int) -> None:
        self._env = env
        self.commands, self.observation = self._env.commands, [self._env.reset(seed=episode)[0]]

    def text(self) -> str:
        return "\n".join(self.observation[-1][part].strip() for part in ("look", "inventory"))

    def send(self, command: str) -> Turn:
        seen, reward, terminal, truncated, info = self._env.send(command)
        self.observation.append(seen)
        return Turn(seen["reply"], reward, info["signal"], terminal or truncated)

    def close(self) -> None:
        self._env.close()


class _GridScene:
    def __init__(self, settings: GridSettings, category: Any, episode: int) -> None:
        self._size, self._steps_left = settings.grid_size, settings.horizon
        self._step = jax.jit(world.Grid(settings.grid_size, settings.categories).step)
        self._category, self._noise = category, settings.signal_noise
        self._rng = np.random.default_rng(episode)
        self.commands = tuple(f"{d} {k}" for k in range(settings.categories) for d in _DIRECTIONS)
        self.observation = world.start_cell(self._size)

    def _place(self) -> str:
        return "row {}, column {}".format(*divmod(self.observation, self._size))

    def text(self) -> str:
        return f"At {self._place()}, of category {self._category[self.observation]}."

    def send(self, command: str) -> Turn:
        if command not in self.commands:
            raise UserError(
                f"A command is a direction and a category, from `{self.commands[0]}` to "
                f"`{self.commands[-1]}`.{suggestion(command, self.commands)}"
            )
        layout = world.Layout._make((self._category, self._noise))
        bits = self._rng.integers(2**32, size=2, dtype=np.uint32)
        result = self._step(layout, self.observation, self.commands.index(command), bits)
        self.observation, _, reward, refused, won, _, _ = (value.item() for value in result)
        self._steps_left -= 1
        reply = "You reach the goal." if won else f"You are at {self._place()}."
        return Turn(reply, reward, refused, won or not self._steps_left)

    def close(self) -> None:
        pass
