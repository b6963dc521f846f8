"""The worker's side: plays commands from one state, and tells what each did to the world."""

import ctypes
import mmap
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ae_jax.games.emulator import Emulator
from ae_jax.games.story import Story
from ae_jax.games.table import IDLE, STARTING

MARKER_BYTES = 8
_LOGS = "move_diff_cnt", "attr_diff_cnt", "attr_clr_cnt", "ram_diff_cnt"
_LOG_BYTES = 128
_SCREEN_WIDTH, _NARROW = 0x21, 40  # Filling a wide status line takes a fifth of Inform's turn.


class Effect(NamedTuple):
    """What a command did. All fields are false if it did nothing."""

    log: bytes = b""  # in a story that Jericho knows: the changes that its oracle compares
    table: int = 0  # in another: the bits of the object table that changed
    room: int = 0  # and those of the room's number
    points: int = 0
    ended: bool = False

    def within(self, bits: int) -> Effect:
        return self._replace(table=self.table & bits) if self.table else self


NO_EFFECT = Effect()

type Trial = tuple[str | None, Effect]  # The reply is None after a hang or a crash.


def map_marker(descriptor: int) -> memoryview:
    return memoryview(mmap.mmap(descriptor, MARKER_BYTES)).cast("q")


class _Logged:
    """Jericho logs moves and attributes, and knows which of them are noise in each of its games."""

    def __init__(self, emulator: Emulator) -> None:
        self._emulator, self._lib = emulator, emulator.lib
        self._lengths = [ctypes.c_int.in_dll(self._lib, name) for name in _LOGS]

    def begin(self) -> None:
        self._score = self._emulator.score() or 0
        self._lib.update_special_ram()

    def play(self, command: str) -> Trial:
        emulator, lib, log = self._emulator, self._lib, b""
        for length in self._lengths:
            length.value = 0
        reply = emulator.send(command)
        lib.update_ram_diff()
        if lib.world_changed():
            buffer = ctypes.create_string_buffer(2 * _LOG_BYTES)
            lib.get_cleaned_world_diff(buffer, ctypes.byref(buffer, _LOG_BYTES))
            log = buffer.raw
        points, ended = (emulator.score() or 0) - self._score, emulator.ended()
        return reply, Effect(log, 0, 0, points, ended) if log or points or ended else NO_EFFECT


class _Compared:
    """Unfiltered, that log overflows with noise. So in other stories the objects are compared."""

    def __init__(self, emulator: Emulator, story: Story) -> None:
        self._emulator, self._part = emulator, story.object_table
        # Version 3 keeps the room in its first variable, and need have no object for the player.
        self._variables = 0 if story.version == 3 else None, emulator.supposed_score_variable()

    def _read(self) -> tuple[bytes, int, int]:
        room, score = (0 if n is None else self._emulator.variable(n) for n in self._variables)
        return self._emulator.memory(self._part), room, score

    def begin(self) -> None:
        self._before = self._read()

    def play(self, command: str) -> Trial:
        reply, ended = self._emulator.send(command), self._emulator.ended()
        if (after := self._read()) == self._before and not ended:
            return reply, NO_EFFECT
        (objects, room, score), (old_objects, old_room, old_score) = after, self._before
        table = int.from_bytes(objects) ^ int.from_bytes(old_objects)
        return reply, Effect(b"", table, room ^ old_room, score - old_score, ended)


class Effects:
    def __init__(self, story: Story, descriptor: int) -> None:
        self._marker = map_marker(descriptor)
        self._marker[0] = STARTING
        self._emulator = emulator = Emulator(story)
        emulator.start(1)  # or its opening text would come before the first reply
        self._player = _Logged(emulator) if emulator.known else _Compared(emulator, story)
        self._marker[0] = IDLE

    def play(self, state: bytes, commands: Sequence[str], faults: Collection[int]) -> list[Trial]:
        start, trials = memoryview(bytearray(state)), list[Trial]()
        Emulator.memory_in(start)[_SCREEN_WIDTH] = _NARROW
        self._emulator.load(start)
        self._player.begin()
        for index, command in enumerate(commands):
            self._marker[0] = index
            self._emulator.load(start)
            trials.append((None, NO_EFFECT) if index in faults else self._player.play(command))
        self._marker[0] = IDLE
        return trials
