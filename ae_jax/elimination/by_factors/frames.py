"""A story prints names that its dictionary lacks, so striking out known words is not enough.

A *frame* is the skeleton of a reply that many things have got. Its blanks stand for any few words.
"""

import functools
import re
import zlib
from collections.abc import Iterable

_BLANK = re.compile(r"(?:\b(?:an?|the) )?_")
_NAME = r"[\w'-]+(?: [\w'-]+){0,3}"
_LEAST_WORDS = 3  # With fewer, a frame would fit replies that say something else.


def pattern_of(skeleton: str) -> int:
    return zlib.crc32(skeleton.encode())


class Frames:
    def __init__(self) -> None:
        self.load(())

    def load(self, skeletons: Iterable[str]) -> None:
        self._frames: dict[str, tuple[str, re.Pattern[str]]] = {}  # with the longest fixed part
        self._offered: set[str] = set()
        self.pattern = functools.lru_cache(maxsize=16_384)(self._find_pattern)
        for skeleton in skeletons:
            self.add(skeleton)

    def state(self) -> list[str]:
        return list(self._frames)

    def add(self, skeleton: str) -> None:
        """Makes a frame of it, unless one fits it already or it says too little."""
        if skeleton in self._offered or self.pattern(skeleton) != pattern_of(skeleton):
            return
        self._offered.add(skeleton)
        parts = _BLANK.split(skeleton)
        if len(parts) > 1 and len(re.findall(r"\w+", " ".join(parts))) >= _LEAST_WORDS:
            fits = re.compile(_NAME.join(map(re.escape, parts)))
            self._frames[skeleton] = max(parts, key=len), fits
            self.pattern.cache_clear()

    def _find_pattern(self, skeleton: str) -> int:
        """Returns that of the first frame that fits, or else its own."""
        frames = self._frames.items()
        fitting = (
            one for one, (part, fits) in frames if part in skeleton and fits.fullmatch(skeleton)
        )
        return pattern_of(next(fitting, skeleton))
