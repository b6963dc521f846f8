"""`ValidActions`: the search for valid commands, on a user's own `jericho.FrotzEnv`."""

import os
from pathlib import Path
from typing import Self

from jericho import FrotzEnv

from ae_jax.core import learned_files, snapshots
from ae_jax.errors import UserError
from ae_jax.games.emulator import Emulator
from ae_jax.games.story import read_story
from ae_jax.games.valid.search import Search

_FORMAT = 1


class ValidActions:
    """Returns a command for each distinct effect in the present state of `env`, when it is called.

    It tries commands on a copy of that state, so it is an oracle. One that takes `hang_seconds` of
    CPU time is left out.
    """

    def __init__(self, env: FrotzEnv, hang_seconds: float = 1.0) -> None:
        if not hang_seconds > 0:
            raise UserError(f"hang_seconds must be above 0, not {hang_seconds}.")
        self._env, self._path = env, _story_path(env)
        self._search = Search(read_story(self._path), hang_seconds)

    def __call__(self, env: FrotzEnv | None = None) -> list[str]:
        """Another `env` of the same story, such as a copy, shares all that is learned."""
        env = self._env if env is None else env
        path, story = _story_path(env), self._search.story
        if path != self._path and read_story(path).sha256 != story.sha256:
            raise UserError(f"This ValidActions is for {story.path}. Make another for {path}.")
        if env.game_over() or env.victory():
            return []
        return self._search.commands(Emulator.from_jericho(env.get_state()))

    def save(self, path: str | Path) -> None:
        """Writes what it has learned, as plain arrays."""
        learned_files.write(Path(path).expanduser(), _FORMAT, self._about(), self._search.state())

    def load(self, path: str | Path) -> Self:
        """Replaces what it has learned with what `save` wrote for the same story."""
        search, path = self._search.blank(), Path(path).expanduser()
        with learned_files.reading(path, _FORMAT, "the file") as (about, saved):
            if about != self._about():
                raise UserError(f"{path} was not saved by a ValidActions for {search.story.path}.")
            search.load(snapshots.unflatten(search.state(), saved))
        self._search = search
        return self

    def close(self) -> None:
        """Ends the emulator's process. A later call starts another."""
        self._search.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _about(self) -> dict[str, object]:
        story, templates = self._search.story, list(self._search.space.templates)
        return {"story": story.sha256, "templates": templates}


def _story_path(env: FrotzEnv) -> str:
    if not hasattr(env, "story_file"):
        raise UserError(f"ValidActions takes a jericho.FrotzEnv, not a {type(env).__name__}.")
    return os.fsdecode(env.story_file)
