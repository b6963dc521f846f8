"""Remembers the steps that come again, such as those of a return, so as not to emulate them."""

import collections
from collections.abc import Hashable

MEMO_BYTES, _MOST_SEEN = 2**27, 2**17


class StepMemo[Result]:
    """Keeps a step's result from its second time on, since most steps never come again."""

    def __init__(self, bytes_each: int) -> None:
        self._capacity = MEMO_BYTES // bytes_each
        self._results = collections.OrderedDict[Hashable, Result]()
        self._seen: set[Hashable] = set()

    def get(self, key: Hashable) -> Result | None:
        if (result := self._results.get(key)) is not None:
            self._results.move_to_end(key)
        return result

    def wants(self, key: Hashable) -> bool:
        if key in self._seen:
            return True
        if len(self._seen) == _MOST_SEEN:
            self._seen.clear()
        self._seen.add(key)
        return False

    def add(self, key: Hashable, result: Result) -> None:
        self._results[key] = result
        if len(self._results) > self._capacity:
            self._results.popitem(last=False)
