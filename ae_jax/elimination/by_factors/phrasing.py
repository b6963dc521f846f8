"""The phrases of a story's words that occur in what the player sees."""

import collections
import functools
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ae_jax.core.templates import Templates
from ae_jax.elimination.wording import presence_of

_TOKEN = re.compile(r"\w+(?:['-]\w+)*|\S|\n")
_JOINT = re.compile("['-]")
_BLANKS = re.compile(r"_( _)+")


class Sight(NamedTuple):
    texts: tuple[str, str]  # the replies to `look` and `inventory`
    room: int
    features: tuple[int, ...]  # as `Obstacles` takes them
    in_room: Mapping[int, int]  # how often each phrase is mentioned
    held: Mapping[int, int]


class Phrasing:
    """`stem` cuts a word as the story's parser does."""

    def __init__(self, space: Templates, stem: Callable[[str], str]) -> None:
        self._space, self._stem = space, stem
        self._number = functools.lru_cache(maxsize=65_536)(self._find_number)
        self.mentions = functools.lru_cache(maxsize=16_384)(self._find_mentions)
        self.skeleton = functools.lru_cache(maxsize=16_384)(self._find_skeleton)
        self.objects_of = functools.lru_cache(maxsize=16_384)(self._find_objects)

    def _find_number(self, token: str) -> int:
        """If the story lacks `oil-lamp` or `lamp's`, it may still know `lamp`."""
        spellings = token, *_JOINT.split(token.removesuffix("'s"))[-1:]
        numbers = (self._space.word_numbers.get(self._stem(text), 0) for text in spellings)
        return next(filter(None, numbers), 0)

    def _find_mentions(self, text: str) -> dict[int, int]:
        """Counts each word, and each two in a row. The fuller name of a thing comes first."""
        numbers = [self._number(token) for token in _TOKEN.findall(text.lower())][::-1]
        return collections.Counter(
            self._space.phrase(adjective, noun)
            for noun, before in zip(numbers, [*numbers[1:], 0], strict=False)
            if noun in self._space.nouns
            for adjective in dict.fromkeys((before, 0))
        )

    def _find_skeleton(self, reply: str) -> str:
        """Returns a reply's opening with its names struck out. Later lines tell of other things."""
        lines = reply.lower().split("\n")
        tokens = _TOKEN.findall(" ".join(lines[: 2 if lines[0].startswith("(") else 1]))
        struck = " ".join("_" if self._number(t) or t.isdigit() else t for t in tokens)
        return _BLANKS.sub("_", struck)

    def _find_objects(self, action: int) -> tuple[int, ...]:
        return tuple(self._space.noun_of(p) for p in self._space.parts(action)[1:] if p)

    def scene(
        self, look: str, inventory: str, room: int = 0, features: tuple[int, ...] = ()
    ) -> Sight:
        return Sight(
            (look, inventory), room, features, self.mentions(look), self.mentions(inventory)
        )

    def presence(self, scene: Sight, action: int) -> int:
        return presence_of(self.objects_of(action), scene.in_room, scene.held)
