"""Tries commands on a copy of a state, in a process that may hang or crash."""

import os
import tempfile
import weakref
from collections.abc import Sequence

from ae_jax.errors import TrainingError, UserError
from ae_jax.games.story import Story
from ae_jax.games.table import IDLE, STARTING
from ae_jax.games.valid.effects import MARKER_BYTES, Effects, Trial, map_marker
from ae_jax.games.watched import MAX_KILLS, Fault, Watched


def _close(workers: dict[int, Watched]) -> None:
    if worker := workers.pop(os.getpid(), None):
        worker.close()


class Trials:
    def __init__(self, story: Story, hang_seconds: float) -> None:
        self._story, self._hang_seconds = story, hang_seconds
        self._workers: dict[int, Watched] = {}  # by owner, since a fork must not use its parent's
        weakref.finalize(self, _close, self._workers)

    def play(self, state: bytes, commands: Sequence[str], faults: set[int]) -> list[Trial]:
        """Leaves out the commands at `faults`, and adds any that hangs or crashes the emulator."""
        if not commands:
            return []
        kills = 0
        while kills < MAX_KILLS:
            try:
                worker = self._workers.get(os.getpid()) or self._start()
                worker.submit("play", state, commands, faults)
                return worker.wait()
            except Fault as fault:
                self.close()
                if fault.index == STARTING:
                    raise UserError(f"{self._story.path} does not start: {fault.cause}.") from None
                if fault.index == IDLE:
                    kills += 1
                else:
                    faults.add(fault.index)
            except BaseException:
                self.close()  # After Ctrl-C, its answer would be taken for the next call's.
                raise
        raise TrainingError(f"The game's process died {MAX_KILLS} times in a row. Check memory.")

    def close(self) -> None:
        _close(self._workers)

    def _start(self) -> Watched:
        with tempfile.TemporaryFile(buffering=0) as file:
            file.write(bytes(MARKER_BYTES))
            descriptor = file.fileno()
            self._workers[os.getpid()] = worker = Watched(
                Effects,
                *(self._story, descriptor),
                marker=map_marker(descriptor),
                descriptor=descriptor,
                hang_seconds=self._hang_seconds,
            )
        worker.wait()
        return worker
