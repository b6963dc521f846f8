"""A story's objects: their names, and where and how they are (Z-Machine Standard, section 12)."""

import collections
import functools
from typing import NamedTuple

import numpy as np

from ae_jax.games.dictionary import Dictionary
from ae_jax.games.emulator import VARIABLES
from ae_jax.games.story import Story


class World(NamedTuple):
    """The lists have an entry for each object, and for object 0, which is none."""

    room: int
    near: dict[int, None]  # what is in the room, at any depth
    attributes: list[int]
    parents: list[int]

    def container(self, number: int) -> int:
        """Returns 0 for what lies in the room."""
        return 0 if self.parents[number] == self.room else self.parents[number]


class Objects:
    def __init__(self, story: Story, dictionary: Dictionary) -> None:
        self._story, table = story, story.object_table
        flags, link = (4, "u1") if story.version == 3 else (6, ">u2")
        self._entry = np.dtype([("flags", "u1", flags), ("links", link, 3), ("properties", ">u2")])
        self._size = len(story.data[table])
        self._count, self._weights = self._size // story.object_size, 256 ** np.arange(flags)
        self.meaningful_bits = functools.lru_cache(maxsize=256)(self._meaningful_bits)
        self._titled = functools.lru_cache(maxsize=4096)(self._find_titled)
        self.names, self._properties = [""], [slice(0, 0)]
        self.by_word: dict[str, set[int]] = collections.defaultdict(set)  # as the parser cuts it
        for number, at in enumerate(self._entries(story.data)["properties"].tolist(), 1):
            length = story.word(at) >> 8
            self.names.append(dictionary.text_at(at + 1, length))
            start = end = at + 1 + 2 * length
            while story.word(end) >> 8:
                first, end = self._property_at(end)
                # Which property lists an object's words differs from story to story.
                words = [dictionary.word_at.get(story.word(n)) for n in range(first, end - 1, 2)]
                for word in words if all(words) else ():
                    self.by_word[str(word)].add(number)
            self._properties.append(slice(start, end))

    def _find_titled(self, title: str) -> set[int]:
        names = enumerate(map(str.lower, self.names))
        return {number for number, name in names if name and title.lower().startswith(name)}

    def _entries(self, memory: bytes | memoryview) -> np.ndarray:
        return np.frombuffer(memory, self._entry, self._count, self._story.object_table.start)

    def _property_at(self, at: int) -> tuple[int, int]:
        """Returns where its value starts and ends."""
        header, second = divmod(self._story.word(at), 256)
        if self._story.version == 3:
            return at + 1, at + 2 + (header >> 5)
        if header & 0x80:
            return at + 2, at + 2 + (second & 0x3F or 64)
        return at + 1, at + (3 if header & 0x40 else 2)

    def world(self, memory: memoryview, title: str) -> World:
        """`title` is the first line of `look`."""
        entries, at = self._entries(memory), self._story.word(0x0C)
        parents, siblings, children = ([0, *one] for one in entries["links"].T.tolist())
        # Some variable holds the room. It is the first in most stories, but not in all.
        variables = np.frombuffer(memory[at : at + 2 * VARIABLES], ">u2").tolist()
        room = next(filter(self._titled(title).__contains__, variables), variables[0])
        waiting, near = children[room : room + 1], dict[int, None]()
        while waiting:
            if 0 < (number := waiting.pop()) <= self._count and number not in near:
                near[number] = None
                waiting += siblings[number], children[number]
        return World(room, near, [0, *(entries["flags"] @ self._weights).tolist()], parents)

    def properties(self, memory: memoryview, number: int) -> bytes:
        return bytes(memory[self._properties[number]])

    def _meaningful_bits(self, looked: int, listed: int, near: tuple[int, ...]) -> int:
        """Masks the table for parents and attributes, given the bits that two peeks changed.

        An attribute that only one of them changes is the story's own bookkeeping. An object that
        changes elsewhere, as a wandering thief does, needs no command for it.
        """
        either, one = (
            np.frombuffer(bits.to_bytes(self._size), self._entry, self._count)
            for bits in (looked | listed, looked ^ listed)
        )
        wanders = either["flags"].any(1) | (either["links"][:, 0] > 0)
        wanders[[number - 1 for number in near]] = False
        mask = np.zeros(self._count, self._entry)
        mask["flags"][~wanders] = ~np.bitwise_or.reduce(one["flags"], 0)
        mask["links"][~wanders, 0] = np.iinfo(mask["links"].dtype).max
        return int.from_bytes(mask.tobytes().ljust(self._size, b"\0"))
