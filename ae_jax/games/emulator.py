"""Jericho's Frotz library, called directly: `FrotzEnv` spends more time in Python than in play.

The library keeps one machine in its globals, and a bad story can hang or kill the process. So
each process has at most one `Emulator`, and only a worker should.
"""

import ctypes
import functools
import importlib.util
import os
import re
import struct
from pathlib import Path
from typing import Any

from ae_jax.games.story import Story

HALTED_STATUS = 70  # The process exits with this when the story makes a fatal error.

_REGISTERS = struct.Struct("<qiiiiiiii")
RNG = slice(0, 20)  # of a state: the registers that decide its random numbers
_READ_KEY = 246  # The opcode at which a story waits for one key instead of a line.
_QUIT, _RESTART = 2, 3  # Our own values for the library's `emulator_halted`.
VARIABLES = 240  # Global ones.
_UNDO_SLOTS, _ERROR_REPORTS = 10, 14  # Positions among the ints of Frotz's `f_setup`.
# Jericho reads this one game's score from the status line, which we mute.
_AFFLICTED = "5c3da938c7abde6a8a79d05c3b5e56bbfc5e905be65ef12ab0d6e78619527ca4"
_PROMPT = re.compile(r">+\s*$")


def _bytes_at(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_ubyte * size).from_address(address)).cast("B")


@functools.lru_cache(maxsize=4096)
def _tidy(output: bytes) -> str:
    lines = _PROMPT.sub("", output.decode("latin-1")).split("\n")
    return "\n".join(" ".join(words) for line in lines if (words := line.split()))


class Emulator:
    """One running story. Its text comes without status lines, prompts or blank lines."""

    def __init__(self, story: Story) -> None:
        # Importing Jericho would load NumPy, and double the time to replace a worker.
        package = importlib.util.find_spec("jericho")
        assert package is not None and package.origin is not None
        self.lib = lib = ctypes.CDLL(str(Path(package.origin).with_name("libfrotz.so")))
        lib.dumb_get_screen.restype = ctypes.c_char_p
        lib.get_score.restype = ctypes.c_short
        lib.get_intro_actions.restype = ctypes.POINTER(ctypes.c_char_p)
        lib.getRngA.restype = ctypes.c_long
        lib.setRng.argtypes = [ctypes.c_long, ctypes.c_int, ctypes.c_int]
        self._halted = ctypes.c_int.in_dll(lib, "emulator_halted")
        self._opcode = ctypes.c_ubyte.in_dll(lib, "next_opcode")
        self._frames = ctypes.c_ushort.in_dll(lib, "frame_count")
        self._screen_on = ctypes.c_bool.in_dll(lib, "ostream_screen")
        self._screen_end = ctypes.c_size_t.in_dll(lib, "screen_buffer_ptr")
        self._status_start: int | None = None  # Where the output stood as the status line began.
        self._pc, self._sp, self._fp = (ctypes.c_size_t.in_dll(lib, n) for n in ("pcp", "sp", "fp"))
        self._replace_opcodes()

        self._story = story  # The library goes on reading these bytes.
        lib.setup(os.fsencode(story.path), 1, story.data, ctypes.c_size_t(len(story.data)))
        options = (ctypes.c_int * 15).in_dll(lib, "f_setup")
        # Undo compares all memory at each turn, and warnings are printed once per process.
        options[_UNDO_SLOTS] = options[_ERROR_REPORTS] = 0
        # Jericho takes any file named tw-* for a TextWorld game, and reads no score from memory.
        self.known = bool(ctypes.c_int.in_dll(lib, "ROM_IDX")) and story.path.name[:3] != "tw-"

        self._ram_at = ctypes.c_size_t.in_dll(lib, "zmp").value
        self._stack_at = ctypes.addressof(ctypes.c_ubyte.in_dll(lib, "stack"))
        self._ram = _bytes_at(self._ram_at, lib.getRAMSize())
        self._stack = _bytes_at(self._stack_at, lib.getStackSize())
        self._ram_part = slice(_REGISTERS.size, _REGISTERS.size + len(self._ram))
        self._stack_part = slice(self._ram_part.stop, self.state_size(story))
        self._variables_at = story.word(0x0C)
        self.variables = range(min(VARIABLES, (len(self._ram) - self._variables_at) // 2))
        self._seed, self._raw = 1, b""
        if story.version == 3:
            # Frotz pads even a muted status line to this width, three times a turn.
            ctypes.c_ushort.in_dll(lib, "h_screen_width").value = 1
        lib.z_restart()
        self._opcode.value = lib.get_next_opcode()
        self._boot = memoryview(bytearray(self.state_size(story)))
        self.save(self._boot)

    @staticmethod
    def state_size(story: Story) -> int:
        """Registers, writable memory and a stack of 1,024 words."""
        return _REGISTERS.size + story.word(0x0E) + 2048

    @staticmethod
    def world_in_state(story: Story) -> list[slice]:
        """Where a state has the objects' attributes and places, and the room's global variable."""
        room = story.word(0x0C)
        spans = story.object_table, slice(room, room + 2)
        return [slice(_REGISTERS.size + one.start, _REGISTERS.size + one.stop) for one in spans]

    @staticmethod
    def from_jericho(state: tuple[Any, ...]) -> bytes:
        """Converts what `FrotzEnv.get_state` returns, which counts the stack in words."""
        ram, stack, pc, sp, fp, frames, opcode, rng, _ = state
        registers = _REGISTERS.pack(*rng, 1, pc, 2 * sp, 2 * fp, frames, opcode)
        return b"".join((registers, ram, stack))

    @staticmethod
    def seeded(seed: int) -> bytes:
        """The `RNG` part of a state before its first draw."""
        return _REGISTERS.pack(seed, 0, 0, seed, *[0] * 5)[RNG]

    @staticmethod
    def memory_in(state: bytes | memoryview) -> memoryview:
        return memoryview(state)[_REGISTERS.size :]

    def save(self, state: memoryview) -> None:
        lib = self.lib
        _REGISTERS.pack_into(
            state,
            0,
            lib.getRngA(),
            lib.getRngInterval(),
            lib.getRngCounter(),
            self._seed,
            self._pc.value - self._ram_at,
            self._sp.value - self._stack_at,
            self._fp.value - self._stack_at,
            self._frames.value,
            self._opcode.value,
        )
        state[self._ram_part] = self._ram
        state[self._stack_part] = self._stack

    def load(self, state: memoryview) -> None:
        rng, interval, counter, seed, pc, sp, fp, frames, opcode = _REGISTERS.unpack_from(state)
        self.lib.setRng(rng, interval, counter)
        self._set_seed(seed)
        self._pc.value = self._ram_at + pc
        self._sp.value = self._stack_at + sp
        self._fp.value = self._stack_at + fp
        self._frames.value = frames
        self._opcode.value = opcode
        self._ram[:] = state[self._ram_part]
        self._stack[:] = state[self._stack_part]

    def start(self, seed: int) -> str:
        """Begins a new game, with the random numbers that Jericho gives this seed."""
        self.load(self._boot)
        self.reseed(seed)
        self._halted.value = 0
        self.lib.dumb_clear_screen()
        self.lib.dumb_set_next_action(b"\n")
        self.lib.run_free()
        if self.known:
            count = ctypes.c_int()
            for line in self.lib.get_intro_actions(ctypes.byref(count))[: count.value]:
                self._type(line)
        return self._output()

    def reseed(self, seed: int) -> None:
        self._set_seed(seed)
        self.lib.setRng(seed, 0, 0)

    def send(self, command: str) -> str:
        """Types a line (its first letter, if the story wants one key) and returns the reply."""
        if self._opcode.value != _READ_KEY:
            self._type(command.encode() + b"\n")
            return self._output()
        key = command[:1]  # The rest would wait in a buffer that no saved state holds.
        self._type(key.encode() + b"\n")
        return self._output().removeprefix(f"{key}\n")  # Some stories echo it.

    def calm_rng(self) -> None:
        """Makes the next draws count up from 61 of 100, so that chance events mostly stay away."""
        self.lib.setRng(0, 0x7FFF, 60)

    @property
    def wants_key(self) -> bool:
        return self._opcode.value == _READ_KEY

    @property
    def restarted(self) -> bool:
        """Whether the last command made the story start again. It stops there instead."""
        return self._halted.value == _RESTART

    def ended(self) -> bool:
        """Whether the story just quit, or Jericho knows its last reply for a death or a victory."""
        if self._halted.value or not self.known:
            return bool(self._halted.value)
        self.lib.set_narrative_text(self._raw)
        return bool(self.lib.game_over() or self.lib.victory())

    def score(self) -> int | None:
        """The score after the last reply, as Jericho reads it."""
        if self._story.sha256 == _AFFLICTED:
            return -self.variable(2)
        if self.known:
            self.lib.set_narrative_text(self._raw)  # Some games score 1 for a winning reply.
            return self.lib.get_score()
        return None

    def supposed_score_variable(self) -> int | None:
        """The global variable that Jericho, or else the story's format, takes for the score.

        In many games Jericho reads only its low byte, so that -1 would count as 255.
        """
        if not self.known:
            # Version 3 shows global 1 as the score, unless a header flag makes it the hour.
            return 1 if self._story.version == 3 and not self._story.data[1] & 2 else None
        for number in self.variables:
            kept, readings = self.variable(number), []
            for value in (1, 2):
                self.set_variable(number, value)
                readings.append(self.lib.get_score())
            self.set_variable(number, kept)
            if readings == [1, 2]:
                return number
        return None

    def memory(self, part: slice) -> bytes:
        return bytes(self._ram[part])

    def variable(self, number: int) -> int:
        address = self._variables_at + 2 * number
        return int.from_bytes(self._ram[address : address + 2], signed=True)

    def set_variable(self, number: int, value: int) -> None:
        address = self._variables_at + 2 * number
        self._ram[address : address + 2] = (value & 0xFFFF).to_bytes(2)

    def _type(self, line: bytes) -> None:
        lib = self.lib
        lib.dumb_set_next_action(line)
        self._halted.value = 0
        self._status_start = None
        self._screen_on.value = False  # Reading draws the status line of version 3.
        lib.zstep()
        self._screen_on.value = True
        lib.run_free()

    def _set_seed(self, seed: int) -> None:
        self._seed = seed
        self.lib.set_random_seed(seed)  # What a story gets if it asks to be seeded anew.

    def _output(self) -> str:
        if self._halted.value not in (0, _QUIT, _RESTART):
            # Frotz carries out the bad write first, so no other game is safe in this process.
            os._exit(HALTED_STATUS)
        lib = self.lib
        lib.flush_buffer()
        self._drop_status()
        self._raw = lib.dumb_get_screen()
        lib.dumb_clear_screen()
        return _tidy(self._raw)

    def _drop_status(self) -> None:
        """A story may turn the screen back on while it draws its status line."""
        if self._status_start is not None:
            self._screen_end.value, self._status_start = self._status_start, None

    def _replace_opcodes(self) -> None:
        """Mutes the status window, and drops screen state, which a saved state doesn't hold."""
        lib = self.lib
        window = ctypes.c_ushort.in_dll(lib, "zargs")

        def set_window() -> None:
            lib.flush_buffer()
            self._drop_status()
            self._screen_on.value = window.value == 0
            if window.value:
                self._status_start = self._screen_end.value

        def stop() -> None:
            self._halted.value = _QUIT

        def restart() -> None:
            self._halted.value = _RESTART

        self._callbacks = list(map(ctypes.CFUNCTYPE(None), (set_window, stop, restart)))
        replacements: list[tuple[str, tuple[int, ...], Any]] = [
            ("var_opcodes", (0x2B,), self._callbacks[0]),
            # Frotz runs on past `quit`, and `save` by a verb that we don't know would write a file.
            ("op0_opcodes", (0x05, 0x0A), self._callbacks[1]),
            ("ext_opcodes", (0x00,), self._callbacks[1]),
            ("op0_opcodes", (0x07,), self._callbacks[2]),
            ("op0_opcodes", (0x0C,), lib.z_nop),  # show_status
            # split_window, erase_window, erase_line, set_cursor, buffer_mode, sound_effect
            ("var_opcodes", (0x2A, 0x2D, 0x2E, 0x2F, 0x32, 0x35), lib.z_nop),
        ]
        for table, opcodes, function in replacements:
            for opcode in opcodes:
                (ctypes.c_void_p * 64).in_dll(lib, table)[opcode] = ctypes.cast(
                    function, ctypes.c_void_p
                )
