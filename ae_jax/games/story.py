"""Finds a story file and checks it, without running it."""

import dataclasses
import functools
import hashlib
import os
from pathlib import Path
from typing import Any

from ae_jax.core.files import require_writable
from ae_jax.errors import UserError

STORY_VARIABLE = "AE_JAX_STORY"
DEMO_PATH = Path(__file__).parent / "demo" / "lighthouse.z3"
ZORK_URL = (
    "https://raw.githubusercontent.com/historicalsource/zork1/"
    "97b7b3d68c075dd9af7da499c3e9690ada3471fd/COMPILED/zork1.z3"
)
ZORK_FILES = {
    "release 119": "37084966477dff679282de42974b2077156b1bd68fad92a65d4ea94d8eb64d79",
    "release 88": "158f1f63b1302591bbce30e1ec23b17909d2a66e39403ed14593a75280b1e7f9",
    "release 88 padded": "0ae5ac229e79094ff368b6669356444af0f35e21d862a1baaa546989085c15fd",
}
_HEADER_BYTES = 64
_MAX_BYTES = 1 << 20  # Twice what the Z-machine can address, to allow for padding.
_LENGTH_UNIT = {3: 2, 4: 4, 5: 4, 7: 8, 8: 8}  # By version; 6 is graphical.


@dataclasses.dataclass(frozen=True)
class Story:
    """A Z-machine story file whose header makes sense."""

    path: Path
    sha256: str
    data: bytes = dataclasses.field(repr=False)

    @property
    def version(self) -> int:
        return self.data[0]

    @property
    def word_length(self) -> int:
        """How many letters of a word the parser reads."""
        return 6 if self.version == 3 else 9

    @property
    def object_size(self) -> int:
        return 9 if self.version == 3 else 14

    @property
    def object_table(self) -> slice:
        """Where memory has the objects' attributes and places (Z-Machine Standard, 12.1)."""
        start = self.word(0x0A) + 2 * (31 if self.version == 3 else 63)  # past the defaults
        properties = self.word(start + self.object_size - 2)  # The first object's come next.
        return slice(start, properties)

    @functools.cached_property
    def default_seed(self) -> int:
        """The seed that Jericho plays when it is given 0: in most games, 0 itself."""
        return int(self.bindings().get("seed", 0))

    def bindings(self) -> dict[str, Any]:
        """What Jericho has on record about this file, if anything."""
        from jericho.defines import BINDINGS_DICT  # The emulator's process has no use for it.

        return BINDINGS_DICT.get(hashlib.md5(self.data, usedforsecurity=False).hexdigest(), {})

    def word(self, address: int) -> int:
        return int.from_bytes(self.data[address : address + 2])


def read_story(path: str | Path) -> Story:
    path = Path(path).expanduser().absolute()
    if not path.is_file():
        raise UserError(f"There is no story file at {path}. Give a Z-machine file with --story.")
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"Cannot read the story {path}: {error.strerror}.") from None
    story = Story(path, hashlib.sha256(data).hexdigest(), data)
    if not _HEADER_BYTES <= len(data) <= _MAX_BYTES or story.version not in _LENGTH_UNIT:
        raise UserError(
            f"{path} is not a Z-machine story of version 3, 4, 5, 7 or 8. "
            "Give the bare story file, not an archive or a Blorb."
        )
    length = story.word(0x1A) * _LENGTH_UNIT[story.version]
    if len(data) < length:
        raise UserError(
            f"The story {path} is truncated: {len(data):,} of {length:,} bytes. Get a whole copy."
        )
    tables = [story.word(address) for address in (0x06, 0x08, 0x0A, 0x0C, 0x0E)]
    if not all(_HEADER_BYTES <= address < len(data) for address in tables):
        raise UserError(f"The story {path} has a damaged header. Get a whole copy.")
    return story


def find_story(path: str | None) -> Story:
    """Any story: the one given, else the one that the environment names."""
    path = path or os.environ.get(STORY_VARIABLE)
    if not path:
        raise UserError(f"--task=game needs a story: give --story=FILE or set {STORY_VARIABLE}.")
    return read_story(path)


def find_zork(path: str | None) -> Story:
    """Zork I: the file given, else the one that the environment names, else a download."""
    story = read_story(path or os.environ.get(STORY_VARIABLE) or _download_zork())
    if story.sha256 not in ZORK_FILES.values():
        raise UserError(
            f"{story.path} is not Zork I (release 88 or 119), which this task needs. Leave out "
            f"--story and {STORY_VARIABLE} to download it, or use --task=game for another story."
        )
    return story


def _download_zork() -> str:
    import pooch  # Slow to import, and the emulator's process has no use for it.

    cache = Path(pooch.os_cache("ae-jax"))
    if not os.path.exists(cache / "zork1.z3"):
        require_writable(cache, "XDG_CACHE_HOME")
    try:
        return pooch.retrieve(
            ZORK_URL,
            f"sha256:{ZORK_FILES['release 119']}",
            fname="zork1.z3",
            path=cache,
        )
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if isinstance(error, ValueError) else type(error).__name__
        raise UserError(
            f"Cannot download Zork I from {ZORK_URL} ({cause}). "
            f"Get the file another way and give it with --story or {STORY_VARIABLE}."
        ) from None
