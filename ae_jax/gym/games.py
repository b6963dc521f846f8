"""A text game as a Gymnasium environment."""

import functools
import weakref
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from ae_jax.core.jobs import EVALUATION_SEEDS
from ae_jax.core.settings import Settings
from ae_jax.core.templates import Templates
from ae_jax.envs.settings import GameSettings, defaults, is_game
from ae_jax.errors import UserError
from ae_jax.games.actors import Actors, Outcome
from ae_jax.games.commands import Guard
from ae_jax.games.dictionary import Dictionary
from ae_jax.games.tasks import Task, load_task
from ae_jax.games.valid.search import Search
from ae_jax.gym.text import SharedText
from ae_jax.runs import values

_TEXTS = ("look", "inventory", "reply")
_TEXT_LIMIT = 4096
_LATIN_1 = "".join(map(chr, range(256)))
_EPISODE_SETTINGS = ("game_seed", "horizon", "hang_seconds")
_SETTINGS = ("story", "actions", "refusals", *_EPISODE_SETTINGS)

Observation = dict[str, Any]


class GameEnv(gymnasium.Env[Observation, int]):
    """Action n types `commands[n]`. It takes the settings of `train` that shape the game.

    With `valid_actions`, `info` has an oracle's list of commands for `send`.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 1}  # noqa: RUF012

    def __init__(
        self,
        task: str | Task = "demo",
        render_mode: str | None = None,
        valid_actions: bool = False,
        **given: Any,
    ) -> None:
        if foreign := sorted(given.keys() - set(_SETTINGS)):
            raise UserError(
                f"GameEnv has no setting {foreign[0]!r}. It takes {', '.join(_SETTINGS)}."
            )
        named = {name: value for name, value in given.items() if value is not None}
        named["task"] = task.name if isinstance(task, Task) else task
        checked = Settings(**{name: values.checked(name, value) for name, value in named.items()})
        if not is_game(checked):
            raise UserError(f"task={task} is not a text game.")
        settings = (Settings(**defaults(checked)) | vars(checked)).of(GameSettings)
        self._settings, self.render_mode = settings, render_mode
        if not isinstance(task, Task):
            task = load_task(settings.task, settings.story, settings.actions, settings.refusals)
        self._task = task
        self.action_space: Any = spaces.Discrete(len(self.commands))
        fields: dict[str, Any] = {
            name: SharedText(_TEXT_LIMIT, min_length=0, charset=_LATIN_1) for name in _TEXTS
        }
        fields["score"] = spaces.Box(-(2**31), 2**31 - 1, (), np.int64)
        self.observation_space = spaces.Dict(fields)
        self._actors = Actors(task, 1, settings.hang_seconds)
        self._search = Search(task.story, settings.hang_seconds) if valid_actions else None
        self._last: Outcome | None = None
        weakref.finalize(self, self._actors.close)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_guard"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        weakref.finalize(self, self._actors.close)  # Copies for looking ahead are seldom closed.

    @property
    def commands(self) -> tuple[str, ...] | Templates:
        return self._task.commands

    @functools.cached_property
    def _guard(self) -> Guard:
        return Guard(Dictionary(self._task.story))

    @classmethod
    def of_run(cls, settings: Settings, task: Task | None = None) -> GameEnv:
        """The game of a run. A ready `task` stands in for the files that the settings name."""
        names = _SETTINGS if task is None else _EPISODE_SETTINGS
        return cls(task or settings.task, **{name: getattr(settings, name) for name in names})

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        game_seed = self._settings.game_seed
        if game_seed is None:
            game_seed = int(self.np_random.integers(*EVALUATION_SEEDS))
        (self._last,), self._age = self._actors.reset([0], [game_seed]), 0
        return _observation(self._last), self._oracle_info(self._last)

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise UserError(f"An action is a number below {len(self.commands)}, not {action!r}.")
        return self._play(self.commands[action])

    def send(self, command: str) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Steps with any text, but refuses commands such as quit and save."""
        command = " ".join(command.lower().split())
        if objection := self._guard.objection(command):
            raise UserError(f"That command cannot be played: {objection}.")
        return self._play(command)

    def _play(self, command: str) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._last is None or self._last.terminal:
            raise gymnasium.error.ResetNeeded("No episode is under way. Call reset.")
        (outcome,) = self._actors.step([0], [command])
        self._last, self._age = outcome, self._age + 1
        truncated = outcome.truncated or self._age >= self._settings.horizon
        info: dict[str, Any] = {"signal": outcome.refused, "is_success": outcome.success}
        info |= self._oracle_info(outcome)
        return _observation(outcome), outcome.reward, outcome.terminal, truncated, info

    def _oracle_info(self, outcome: Outcome) -> dict[str, Any]:
        if self._search is None:
            return {}
        position = self._actors.snapshot()[0].tobytes()
        return {"valid_actions": [] if outcome.terminal else self._search.commands(position)}

    def render(self) -> Any:
        return self._last.reply if self._last and self.render_mode else None

    def close(self) -> None:
        self._actors.close()
        if self._search is not None:
            self._search.close()


def _observation(outcome: Outcome) -> Observation:
    texts: Observation = {name: getattr(outcome, name)[:_TEXT_LIMIT] for name in _TEXTS}
    return texts | {"score": np.array(outcome.score, np.int64)}
