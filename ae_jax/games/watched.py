"""An emulator's process, watched so that a hang or a crash can be blamed on one job."""

import select
import signal
from collections.abc import Callable
from typing import Any

import psutil

from ae_jax.core.worker import Worker, WorkerLost
from ae_jax.games.emulator import HALTED_STATUS
from ae_jax.games.table import IDLE

MAX_KILLS = 10  # In one round. More means that something, say a memory limit, won't let it run.
_WATCH_MILLISECONDS = 50


class Fault(Exception):
    """The worker is gone. `index` is the job to blame, or IDLE or STARTING."""

    def __init__(self, index: int, cause: str) -> None:
        self.index, self.cause = index, cause


class Watched(Worker):
    """Its object writes the job in play to `marker[0]`, which is mapped from `descriptor`.

    A job hangs if it takes `hang_seconds` of CPU time, so a busy machine is never blamed.
    """

    def __init__(
        self,
        factory: Callable[..., Any],
        *args: Any,
        marker: memoryview,
        descriptor: int,
        hang_seconds: float,
    ) -> None:
        marker[0] = IDLE
        super().__init__(factory, *args, keep_fds=[descriptor])
        self._marker, self._hang_seconds = marker, hang_seconds
        self._answers = select.poll()
        self._answers.register(self.connection, select.POLLIN)

    def wait(self) -> Any:
        """Returns the submitted call's result, or raises a `Fault`."""
        marker = self._marker
        watched, since = IDLE, 0.0
        while not self._answers.poll(_WATCH_MILLISECONDS):
            index = marker[0]
            spent = sum(psutil.Process(self.process.pid).cpu_times()[:2])
            if index != watched or index == IDLE:
                watched, since = index, spent
            elif spent - since >= self._hang_seconds:
                raise Fault(index, "the emulator hung")
        try:
            return self.result()
        except WorkerLost:
            status = self.process.returncode
        # No story can bring SIGKILL or SIGHUP on itself.
        if marker[0] == IDLE or status in (-signal.SIGKILL, -signal.SIGHUP):
            raise Fault(IDLE, f"the worker was killed (status {status})")
        if status == HALTED_STATUS:
            raise Fault(marker[0], "the emulator halted on an error in the story")
        raise Fault(marker[0], f"the emulator crashed (status {status})")
