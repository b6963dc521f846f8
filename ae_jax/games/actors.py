"""Many games at once, played by one emulator in a child process that may hang, crash or die."""

import tempfile
from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self

import numpy as np

from ae_jax.errors import TrainingError, UserError
from ae_jax.games.calibration import Calibration
from ae_jax.games.emulator import RNG, Emulator
from ae_jax.games.game import Outcome, Rules
from ae_jax.games.peeks import NO_PEEK
from ae_jax.games.table import IDLE, STARTING, Player, Table
from ae_jax.games.watched import MAX_KILLS, Fault, Watched

__all__ = ["Actors", "Outcome"]

_MAX_FAILED_AT_START = 2  # Peeks. More means that the story is damaged.


class HasRules(Protocol):
    @property
    def rules(self) -> Rules: ...


class Actors:
    """`slots` independent games of one task. Reset a slot before use, and after its episode ends.

    A command hangs if it takes `hang_seconds` of CPU time, so a busy or suspended machine is
    never blamed. `on_fault(command, cause)` hears of each hang, crash and outside kill. A
    peek that hangs or crashes is only left out, and counted in `failed_peeks`.

    Copies and pickles are independent, each with a process of its own.
    """

    can_probe = True

    def __init__(
        self,
        task: HasRules,
        slots: int,
        hang_seconds: float = 5.0,
        on_fault: Callable[[str, str], None] | None = None,
    ) -> None:
        self._open(task.rules, slots, hang_seconds, on_fault)

    def _open(
        self,
        rules: Rules,
        slots: int,
        hang_seconds: float,
        on_fault: Callable[[str, str], None] | None,
    ) -> None:
        self.faults = self.failed_peeks = 0
        self._rules, self._hang_seconds, self._on_fault = rules, hang_seconds, on_fault
        self._failed_at_start: set[int] = set()
        self._places = list(range(0, 2 * slots, 2))  # Where each slot's position is now.
        self._round: tuple[list[int], list[str | int]] | None = None
        self._opening: tuple[bytes, Outcome] | None = None
        self._worker: Watched | None = None
        self._prober: Actors | None = None
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            # Real zeros: with a sparse file, a full disk would kill us at a later write.
            self._file.write(bytes(Table.size(rules.story, slots)))
            self._file.flush()
            self._table = Table(self._file.fileno(), rules.story, slots)
            self._begin([], [])
            self._finish()
        except BaseException:
            self.close()
            raise

    def __getstate__(self) -> tuple[Any, ...]:
        self._require_idle()
        arguments = self._rules, len(self._places), self._hang_seconds, self._on_fault
        return arguments, self.snapshot(), self.faults, self.failed_peeks

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._open(*state[0])
        self.restore(state[1])
        self.faults, self.failed_peeks = state[2:]

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def calibration(self) -> Calibration:
        assert self._rules.calibration is not None
        return self._rules.calibration

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._drop_worker()
        self._file.close()
        if self._prober is not None:
            self._prober.close()

    def reset(self, slots: Sequence[int], seeds: Sequence[int]) -> list[Outcome]:
        """Starts new games. Seeds run from 0 to 2**31 - 1, and mean what they do in Jericho."""
        if not all(0 <= seed < 2**31 for seed in seeds):
            raise ValueError("Game seeds run from 0 to 2**31 - 1.")
        self._require_idle()
        seeds = [int(seed) or self._rules.story.default_seed for seed in seeds]
        return list(map(self._new_game, slots, seeds, strict=True))

    def _new_game(self, slot: int, seed: int) -> Outcome:
        """An opening that drew no random number is remembered, and serves any seed."""
        rng = Emulator.seeded(seed)
        if self._opening:
            position = self._position(slot)
            position[:], outcome = self._opening
            position[RNG] = rng
            return outcome
        failures = self.faults, self.failed_peeks
        self._begin([self._places[slot]], [seed])
        (outcome,), position = self.collect(), self._position(slot)
        if position[RNG] == rng and failures == (self.faults, self.failed_peeks):
            self._opening = bytes(position), outcome
        return outcome

    def _position(self, slot: int) -> memoryview:
        return self._table.places[self._places[slot]]

    def submit(self, slots: Sequence[int], commands: Sequence[str]) -> None:
        """Starts one command in each of some distinct slots, and returns at once."""
        self._begin([self._places[slot] for slot in slots], list(map(str, commands)))

    def collect(self) -> list[Outcome]:
        """Waits for the outcomes of the submitted commands."""
        places, outcomes = self._finish()
        for place in places:
            self._places[place // 2] = place ^ 1
        return outcomes

    def step(self, slots: Sequence[int], commands: Sequence[str]) -> list[Outcome]:
        self.submit(slots, commands)
        return self.collect()

    def probe(self, slot: int, commands: Sequence[str]) -> Callable[[], np.ndarray]:
        """Tries the commands on a copy of a slot, in a second process, while the games go on.

        What it returns waits for their signals. Call that once, before the next probe.
        """
        if self._prober is None:
            self._prober = Actors(self, 1, self._hang_seconds, self._count_fault)
        prober = self._prober
        prober.restore(np.array([self._position(slot)], np.uint8))
        prober.submit([0] * len(commands), commands)
        return lambda: np.array([outcome.refused for outcome in prober._finish()[1]], bool)

    def snapshot(self) -> np.ndarray:
        """A copy of all positions, uint8 with a row per slot."""
        return np.array([self._table.places[place] for place in self._places], dtype=np.uint8)

    def restore(self, snapshot: np.ndarray) -> None:
        self._require_idle()
        if snapshot.shape != (len(self._places), len(self._table.places[0])):
            raise ValueError("This snapshot is of another story or number of slots.")
        for place, row in zip(self._places, snapshot, strict=True):
            self._table.places[place][:] = row.tobytes()

    def _require_idle(self) -> None:
        if self._round is not None:
            raise RuntimeError("Collect the submitted commands first.")

    def _begin(self, places: list[int], jobs: list[str | int]) -> None:
        self._require_idle()
        self._round = places, jobs
        if self._worker is not None:
            self._worker.submit("play", places, jobs, {})

    def _finish(self) -> tuple[list[int], list[Outcome]]:
        """Ends the round, playing it again in a new worker, less the culprit, after each fault."""
        if self._round is None:
            raise RuntimeError("No commands were submitted.")
        (places, jobs), self._round = self._round, None
        failed: dict[int, set[int]] = {}
        kills = 0
        while kills < MAX_KILLS:
            try:
                worker = self._worker
                if worker is None:
                    worker = self._start_worker()
                    worker.submit("play", places, jobs, failed)
                return places, list(map(Outcome._make, worker.wait()))
            except Fault as fault:
                self._drop_worker()
                peek = self._table.peek_marker[0]
                if fault.index != IDLE and peek != NO_PEEK:
                    self.failed_peeks += 1
                    if fault.index == STARTING:
                        self._failed_at_start.add(peek)
                    else:
                        failed.setdefault(fault.index, set()).add(peek)
                    if len(self._failed_at_start) <= _MAX_FAILED_AT_START:
                        continue
                if fault.index == STARTING:
                    raise UserError(
                        f"The story {self._rules.story.path} does not start: {fault.cause}. "
                        "It is probably damaged; get a whole copy."
                    ) from None
                command = ""
                if fault.index == IDLE:
                    kills += 1
                else:
                    failed[fault.index] = {NO_PEEK}
                    job = jobs[fault.index]
                    command = job if isinstance(job, str) else f"(new game, seed {job})"
                self._count_fault(command, fault.cause)
        raise TrainingError(f"The game's process died {MAX_KILLS} times in a row. Check memory.")

    def _count_fault(self, command: str, cause: str) -> None:
        self.faults += 1
        if self._on_fault is not None:
            self._on_fault(command, cause)

    def _start_worker(self) -> Watched:
        self._table.peek_marker[0] = NO_PEEK
        descriptor = self._file.fileno()
        self._worker = worker = Watched(
            Player,
            *(self._rules, descriptor, len(self._places), self._failed_at_start),
            marker=self._table.marker,
            descriptor=descriptor,
            hang_seconds=self._hang_seconds,
        )
        worker.wait()
        if self._rules.calibration is None:
            worker.submit("calibration")
            self._rules = self._rules._replace(calibration=worker.wait())
        return worker

    def _drop_worker(self) -> None:
        if self._worker is not None:
            self._worker.close()
            self._worker = None
