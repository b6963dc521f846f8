"""Host-side tables indexed by state id: each distinct row once, and values worked out once."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import DTypeLike
from xxhash import xxh3_128_digest

BLANK = 0  # the id of the state before an episode


class Interner:
    """Numbers distinct rows in the order in which they first appear. A row of zeros is `BLANK`."""

    _rows: np.ndarray
    _ids: dict[bytes, int]

    def __init__(self, width: int, dtype: DTypeLike) -> None:
        self.load(np.zeros((1, width), dtype))

    def __len__(self) -> int:
        return len(self._ids)

    @property
    def rows(self) -> np.ndarray:
        return self._rows[: len(self._ids)]

    def add(self, rows: np.ndarray) -> np.ndarray:
        ids, known = self._ids, len(self._ids)
        numbers = np.array([ids.setdefault(row, len(ids)) for row in _digests(rows)], np.int32)
        if len(ids) > known:
            self._rows = with_room(self._rows, len(ids))
            self._rows[numbers] = rows
        return numbers

    def load(self, rows: np.ndarray) -> None:
        self._rows = rows
        self._ids = dict(zip(_digests(rows), itertools.count()))


def _digests(rows: np.ndarray) -> Iterator[bytes]:
    """As keys, the rows themselves would double the memory."""
    return map(xxh3_128_digest, np.ascontiguousarray(rows))


class Memo:
    """Remembers `compute(ids)` for each state, for as long as the networks behind it are frozen."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._values = np.zeros((0, *shape), dtype)
        self._places: np.ndarray = np.zeros(0, np.int32)  # 1 + the row of a state's value, or 0
        self._count = 0

    def __call__(self, compute: Callable[[np.ndarray], np.ndarray], ids: np.ndarray) -> np.ndarray:
        self._places = with_room(self._places, int(ids.max()) + 1)
        places = self._places[ids]
        if not places.all():
            missing = np.unique(ids[places == 0])
            self._store(missing, compute(missing))
            places = self._places[ids]
        return self._values[places - 1]

    @property
    def size(self) -> int:
        return self._values[: self._count].nbytes

    def _store(self, ids: np.ndarray, values: np.ndarray) -> None:
        start, self._count = self._count, self._count + len(ids)
        self._values = with_room(self._values, self._count)
        self._values[start : self._count] = values
        self._places[ids] = np.arange(start, self._count) + 1

    def forget(self, ids: np.ndarray) -> None:
        self._places[ids] = 0

    def keep(self, used: np.ndarray) -> None:
        """Keeps the values of the `used` states, which are numbered anew from 0."""
        places = self._places[: len(used)][used[: len(self._places)]]
        (ids,) = places.nonzero()
        values = self._values[places[ids] - 1]
        self.clear()
        self._store(ids, values)

    def clear(self) -> None:
        self._places[:] = self._count = 0

    def state(self) -> dict[str, np.ndarray]:
        """Values are saved, not redone: their rounding depends on the batch they were in."""
        return {"places": self._places, "values": self._values[: self._count]}

    def load(self, state: dict[str, np.ndarray]) -> None:
        self._places, self._values = state["places"], state["values"]
        self._count = len(self._values)


def with_room(array: np.ndarray, length: int) -> np.ndarray:
    if length <= len(array):
        return array
    grown = np.zeros((2 * length, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown
