"""One file for each run: its state and its metrics, replaced together or not at all.

The file is an .npz, compressed with Zstandard: plain arrays with a checksum each, and no pickle.
"""

import contextlib
import dataclasses
import json
import zipfile
from collections.abc import Iterator
from compression.zstd import ZstdError
from pathlib import Path
from typing import Any

import numpy as np

from ae_jax.core.files import replacing
from ae_jax.core.jobs import Arrays, Job, Row
from ae_jax.errors import UserError
from ae_jax.runs import released

_RECORD = "record.json"


@dataclasses.dataclass
class Record:
    """A run's progress and measurements."""

    step: int = 0  # of the saved state
    seconds: float = 0.0
    rows: list[Row] = dataclasses.field(default_factory=list)  # scheduled evaluations
    closing_row: Row | None = None  # at an end off the schedule; a longer run does not have it
    details: Row | None = None

    @property
    def all_rows(self) -> list[Row]:
        return [*self.rows, self.closing_row] if self.closing_row else self.rows

    def reaches(self, steps: int) -> bool:
        return bool(self.all_rows) and self.all_rows[-1]["step"] >= steps


def path_of(folder: Path, job: Job) -> Path:
    return folder / "checkpoints" / job.cell / f"{job.agent}-{job.seed}.npz"


def stamps(folder: Path) -> dict[Path, tuple[int, int]]:
    """Returns what changes whenever any of a folder's checkpoints is saved."""
    found = {path: path.stat() for path in folder.glob("checkpoints/*/*.npz")}
    return {path: (stat.st_ino, stat.st_mtime_ns) for path, stat in found.items()}


def save(path: Path, record: Record, arrays: Arrays) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_ZSTANDARD, compresslevel=1) as archive,
    ):
        archive.writestr(_RECORD, json.dumps(vars(record)))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Reports any trouble in decoding a checkpoint as damage to it."""
    try:
        yield
    except UserError:
        raise
    except (
        zipfile.BadZipFile,
        ValueError,
        KeyError,
        TypeError,
        EOFError,
        NotImplementedError,
        ZstdError,
    ) as error:
        raise UserError(
            f"The checkpoint {path} is damaged ({error}). Restore it from a copy, or delete it to "
            "train that run again."
        ) from None


def read_record(path: Path) -> Record:
    """Returns an empty record for a run that has not been saved yet."""
    if not path.exists():
        return Record()
    with reading(path), zipfile.ZipFile(path) as archive:
        return Record(**json.loads(archive.read(_RECORD)))


def verify(path: Path) -> None:
    with reading(path), zipfile.ZipFile(path) as archive:
        if member := archive.testzip():
            raise ValueError(f"bad checksum in {member}")


def read_arrays(path: Path) -> dict[str, Any]:
    with reading(path), np.load(path, allow_pickle=False) as archive:
        arrays = {name: archive[name] for name in archive.files if name != _RECORD}
        return released.migrated_arrays(arrays)
