"""What a user's helper has learned, as one file of plain arrays. Reading it runs no code."""

import contextlib
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ae_jax.core import snapshots
from ae_jax.core.files import replacing
from ae_jax.errors import UserError

_DAMAGE = OSError, EOFError, ValueError, TypeError, LookupError, zipfile.BadZipFile, zlib.error


def write(path: Path, version: int, about: dict[str, Any], state: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    arrays: dict[str, Any] = {"about": snapshots.pack({"format": version} | about)}
    arrays |= snapshots.flatten(state)
    with replacing(path) as file:
        np.savez_compressed(file, **arrays)


@contextlib.contextmanager
def reading(path: Path, version: int, what: str) -> Iterator[tuple[dict[str, Any], Any]]:
    """Yields `about` and the arrays. An error in using them counts as damage to the file."""
    try:
        with np.load(path) as saved:
            about = snapshots.unpack(saved["about"])
            if about.pop("format") != version:
                raise UserError(f"{path} is from a later ae-jax. Upgrade it.")
            yield about, saved
    except _DAMAGE as error:
        raise UserError(f"Cannot read {what} {path}: {error}") from None
