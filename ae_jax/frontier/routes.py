"""Routes: what was done where, with its effect, and the policy that follows one with open eyes.

Places, lines and items are named by a checksum of their text, so a route needs no table beside it.
"""

import dataclasses
import functools
import itertools
import re
import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

_MAX_REPEATS, _MAX_RETURNS = 12, 3
# A title and one sentence: titles repeat, and later sentences tell of what changes.
_PLACE = re.compile(r".*(?:\n[^.!?\n]*)?")
_NO_ITEM = re.compile(r"^$|:$|empty.handed|carrying nothing|not carrying", re.IGNORECASE)
# A list of things has a form for each order of each subset, so each thing counts as a line.
_LIST = re.compile(r"(?:: |\bcan (?:also )?see:? )(.*?)(?: here)?\.?$")
_LIST_BREAK = re.compile(r",? and |, |\n")


class View(NamedTuple):
    place: int
    look: int
    lines: tuple[int, ...]  # of the look, less its title
    items: tuple[int, ...]


class Leg(NamedTuple):
    """One step. 0 stands for nothing."""

    place: int
    action: int
    after: int  # the place that it led to
    gain: int
    look: int  # what a deed that changed only the room made it look like,
    appears: int  # with a line that came,
    vanishes: int  # and one that went
    takes: int
    loses: int


Route = tuple[Leg, ...]


def is_stop(leg: Leg) -> bool:
    """Whether a leg is more than a way to get somewhere."""
    return leg.after == leg.place or leg.gain > 0


def points(route: Sequence[Leg]) -> int:
    return sum(leg.gain for leg in route)


def trimmed(route: Route) -> Route:
    """Drops what follows the last gain."""
    return route[: max((n + 1 for n, leg in enumerate(route) if leg.gain > 0), default=0)]


def name_of(text: str) -> int:
    return zlib.crc32(text.encode()) or 1


def _parts(line: str) -> list[str]:
    listed = _LIST.search(line)
    return [line[: listed.start()], *_LIST_BREAK.split(listed[1])] if listed else [line]


@functools.lru_cache(maxsize=32_768)
def view_of(look: str, inventory: str) -> View:
    lines = [part for line in look.split("\n")[1:] for part in _parts(line)]
    items = [item for item in _LIST_BREAK.split(inventory) if not _NO_ITEM.search(item)]
    return View(
        name_of(_PLACE.findall(look)[0]),
        name_of(look),
        tuple(map(name_of, lines)),
        tuple(sorted(map(name_of, items))),
    )


def _first_new(old: tuple[int, ...], new: tuple[int, ...]) -> int:
    for name in new:
        if name not in old:
            return name
    return 0


def leg_of(before: View, action: int, after: View, gain: int) -> Leg:
    look = appears = vanishes = takes = loses = 0
    if before.items != after.items:
        takes, loses = _first_new(before.items, after.items), _first_new(after.items, before.items)
    elif before.place == after.place and before.look != after.look:
        look, appears = after.look, _first_new(before.lines, after.lines)
        vanishes = _first_new(after.lines, before.lines)
    return Leg(before.place, action, after.place, gain, look, appears, vanishes, takes, loses)


@dataclasses.dataclass(slots=True)
class Follower:
    """Plays a route when the dice fall otherwise.

    It repeats a deed until its effect shows, as in a fight, picks up what is knocked from its hand,
    does again what opened a way that is barred, and skips to where it finds itself.
    """

    route: Route
    index: int = 0
    repeats: int = 0
    returns: int = 0
    mending: int = -1  # an action to play first

    def action(self, view: View) -> int | None:
        """Returns None when the route is over."""
        if self.mending >= 0:
            return self.mending
        route = self.route
        while self.index < len(route):
            if route[self.index].place == view.place:
                return route[self.index].action
            self.index += 1
        return None

    def observe(self, before: View, after: View, refused: bool) -> None:
        if self.mending >= 0:
            self.mending = -1
            return
        leg = self.route[self.index]
        stayed = after.place == leg.place
        if stayed and not leg.loses and (lost := set(before.items) - set(after.items)):
            earlier = self.route[: self.index]
            self.mending = next((old.action for old in earlier[::-1] if old.takes in lost), -1)
        if stayed and not refused and self.repeats < _MAX_REPEATS and self._unfinished(leg, after):
            self.repeats += 1
            return
        last = self.route[self.index - 1]
        barred = stayed and leg.after != leg.place
        after_a_deed = self.index and last.look and last.place == leg.place
        if barred and after_a_deed and self.returns < _MAX_RETURNS:
            self.index, self.repeats, self.returns = self.index - 1, 1, self.returns + 1
        elif barred and not self.returns and (opener := self._opener(leg)) is not None:
            self.mending, self.returns = opener, 1
        else:
            self.index, self.repeats = self.index + 1, 0
            self.returns *= stayed

    def _opener(self, move: Leg) -> int | None:
        """Returns the deed that came just before the same move earlier on the route."""
        for deed, leg in itertools.pairwise(self.route[: self.index]):
            if deed.look and (deed.place, leg.after) == (move.place, move.after):
                return deed.action
        return None

    def _unfinished(self, leg: Leg, view: View) -> bool:
        if not leg.look or leg.look == view.look:
            return False
        missing = leg.appears and leg.appears not in view.lines
        return bool(self.repeats or missing or leg.vanishes in view.lines)


class Pilot:
    """The trained policy for one episode. After its route, `idle(look, inventory)` chooses."""

    def __init__(self, route: Route, idle: Callable[[str, str], int]) -> None:
        self._follower, self._idle = Follower(route), functools.cache(idle)
        self._before: View | None = None

    def act(self, look: str, inventory: str, refused: bool) -> int:
        """`refused` is the signal of the last step."""
        view = view_of(look, inventory)
        if self._before:
            self._follower.observe(self._before, view, refused)
        action = self._follower.action(view)
        self._before = None if action is None else view
        return self._idle(look, inventory) if action is None else action
