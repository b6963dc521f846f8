"""The words of a task's commands, and where each of them occurs in what the player sees."""

import functools
import re
from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

import numpy as np

IN_ROOM, HELD, ABSENT = 1, 2, 4  # A command's *presence* has the bit of each of its objects.
PRESENCES = 8
MAX_OBJECTS = 4
_MAX_SLOTS = 512  # for verbs, and for objects. Further words share a slot, but not their presence.
_LINKS = {"a", "an", "the", "in", "into", "on", "onto", "off", "to", "at", "with", "from", "under"}
_WORD, _PLAIN_WORD = re.compile(r"[\w'-]+"), re.compile(r"\w+")


class Scene(NamedTuple):
    place: str  # a room's title and description. It changes with a door, not with what lies about.
    in_room: tuple[int, ...]  # the numbers of object words
    held: tuple[int, ...]


def presence_of(words: Sequence[int], in_room: Container[int], held: Container[int]) -> int:
    bits = 0
    for word in words:
        bits |= HELD if word in held else IN_ROOM if word in in_room else ABSENT
    return bits


class Wording:
    """A command's first word is its verb, and the others, less any linking words, its objects.

    `stem` cuts a word as the story's parser does. `slots` [commands, 1 + objects] numbers the
    words for a learner. Slot 0 fills up the rows of commands with fewer objects.
    """

    def __init__(self, commands: Sequence[str], stem: Callable[[str], str]) -> None:
        self._stem = stem = functools.lru_cache(maxsize=65_536)(stem)
        verbs: dict[str, int] = {}
        self._objects = objects = {"": 0}
        phrases: dict[tuple[int, ...], int] = {}
        verb_of, phrase_of = [], []
        for command in commands:
            verb, *rest = command.split()
            words = [word for word in rest if word not in _LINKS][-MAX_OBJECTS:]
            phrase = tuple(objects.setdefault(stem(word), len(objects)) for word in words)
            verb_of.append(verbs.setdefault(stem(verb), len(verbs)))
            phrase_of.append(phrases.setdefault(phrase, len(phrases)))
        self.verb_of, self.phrase_of = np.array(verb_of), np.array(phrase_of)
        listed = list(phrases)
        self._words_of = [listed[phrase] for phrase in phrase_of]
        width = max(1, *map(len, phrases))
        self._phrases = np.array([phrase + (0,) * (width - len(phrase)) for phrase in phrases]).T
        self.first_verb_slot = 1 + min(len(objects) - 1, _MAX_SLOTS)
        self.num_slots = self.first_verb_slot + min(len(verbs), _MAX_SLOTS)
        verb_slots = self.first_verb_slot + self.verb_of % _MAX_SLOTS
        object_slots = self.slot_of(self._phrases[:, self.phrase_of])
        self.slots = np.vstack([verb_slots, object_slots]).T.astype(np.int32)
        self._mentioned = functools.lru_cache(maxsize=16_384)(self._find_objects)

    def __len__(self) -> int:
        return len(self.verb_of)

    @staticmethod
    def slot_of(objects: np.ndarray) -> np.ndarray:
        return np.where(objects > 0, 1 + (objects - 1) % _MAX_SLOTS, 0)

    def objects_of(self, action: int) -> tuple[int, ...]:
        return self._words_of[action]

    def _find_objects(self, text: str) -> tuple[int, ...]:
        text = text.lower()
        stems = map(self._stem, {*_WORD.findall(text), *_PLAIN_WORD.findall(text)})
        return tuple(sorted({self._objects.get(stem, 0) for stem in stems} - {0}))

    def scene(self, look: str, inventory: str) -> Scene:
        place = "\n".join(look.split("\n")[:2])
        return Scene(place, self._mentioned(look), self._mentioned(inventory))

    def presences(self, scene: Scene, actions: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Returns the presence of some commands, or of all."""
        bits = np.full(len(self._objects), ABSENT, np.uint8)
        bits[0] = 0
        bits.put(scene.in_room, IN_ROOM)
        bits.put(scene.held, HELD)
        return np.bitwise_or.reduce(bits.take(self._phrases)).take(self.phrase_of[actions])

    def presence(self, scene: Scene, action: int) -> int:
        """Equals `presences` for one command, without NumPy's cost for each call."""
        return presence_of(self._words_of[action], scene.in_room, scene.held)
