"""Transitions, trajectories, and the closed-loop policy that follows one.

Places, lines and items are checksums of their text, so a trajectory needs no table beside it.
"""

import dataclasses
import functools
import itertools
import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from ae_jax.agents.frontier.settings import SearchSettings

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


class Transition(NamedTuple):
    """A move to another place, or an interaction within one. 0 stands for nothing."""

    place: int
    action: int
    next_place: int
    reward: int = 0  # the change of score
    look: int = 0  # what an interaction that changed only the room made it look like,
    appears: int = 0  # with a line that came,
    vanishes: int = 0  # and one that went
    takes: int = 0
    loses: int = 0


Trajectory = tuple[Transition, ...]  # called a plan while it is mutated or followed


def is_waypoint(step: Transition) -> bool:
    """Whether a step is more than a way to get somewhere."""
    return step.next_place == step.place or step.reward > 0


def score_of(steps: Sequence[Transition]) -> int:
    return sum(step.reward for step in steps)


def to_last_reward(steps: Trajectory) -> Trajectory:
    return steps[: max((n + 1 for n, step in enumerate(steps) if step.reward > 0), default=0)]


def id_of(text: str) -> int:
    return zlib.crc32(text.encode()) or 1


def _parts(line: str) -> list[str]:
    listed = _LIST.search(line)
    return [line[: listed.start()], *_LIST_BREAK.split(listed[1])] if listed else [line]


@functools.lru_cache(maxsize=32_768)
def view_of(look: str, inventory: str) -> View:
    """Turns an observation into checksums."""
    lines = [id_of(part) for line in look.split("\n")[1:] for part in _parts(line)]
    items = [id_of(item) for item in _LIST_BREAK.split(inventory) if not _NO_ITEM.search(item)]
    return View(id_of(_PLACE.findall(look)[0]), id_of(look), tuple(lines), tuple(sorted(items)))


def _first_new(old: tuple[int, ...], new: tuple[int, ...]) -> int:
    return next((one for one in new if one not in old), 0)


def transition_of(before: View, action: int, after: View, reward: int = 0) -> Transition:
    look = came = went = takes = loses = 0
    if before.items != after.items:
        takes, loses = _first_new(before.items, after.items), _first_new(after.items, before.items)
    elif before.place == after.place and before.look != after.look:
        came, went = _first_new(before.lines, after.lines), _first_new(after.lines, before.lines)
        look = after.look
    return Transition(before.place, action, after.place, reward, look, came, went, takes, loses)


@dataclasses.dataclass(slots=True)
class Follower:
    """Follows a plan in a stochastic game.

    It repeats an interaction until its effect shows, as in a fight, picks up what is knocked from
    its hand, does again what opened a way that is blocked, and skips to where it finds itself.
    """

    plan: Trajectory
    index: int = 0
    repeats: int = 0
    backtracks: int = 0
    repair: int = -1  # an action to play first

    def action(self, view: View) -> int | None:
        """Returns None when the plan is over."""
        if self.repair >= 0:
            return self.repair
        while self.index < len(self.plan):
            if self.plan[self.index].place == view.place:
                return self.plan[self.index].action
            self.index += 1
        return None

    def observe(self, before: View, after: View, refused: bool, search: SearchSettings) -> None:
        if self.repair >= 0:
            self.repair = -1
            return
        step, last = self.plan[self.index], self.plan[self.index - 1]
        stayed = after.place == step.place
        if stayed and not step.loses and (lost := set(before.items) - set(after.items)):
            earlier = self.plan[: self.index]
            self.repair = next((old.action for old in earlier[::-1] if old.takes in lost), -1)
        may_repeat = stayed and not refused and self.repeats < search.frontier_max_repeats
        blocked = stayed and step.next_place != step.place
        after_interaction = self.index and last.look and last.place == step.place
        if may_repeat and self._unfinished(step, after):
            self.repeats += 1
        elif blocked and after_interaction and self.backtracks < search.frontier_max_backtracks:
            self.index, self.repeats, self.backtracks = self.index - 1, 1, self.backtracks + 1
        elif blocked and not self.backtracks and (opener := self._opener(step)) is not None:
            self.repair, self.backtracks = opener, 1
        else:
            self.index, self.repeats = self.index + 1, 0
            self.backtracks *= stayed

    def _opener(self, move: Transition) -> int | None:
        """Returns the interaction that came just before the same move earlier in the plan."""
        for step, then in itertools.pairwise(self.plan[: self.index]):
            if step.look and (step.place, then.next_place) == (move.place, move.next_place):
                return step.action
        return None

    def _unfinished(self, step: Transition, view: View) -> bool:
        if step.next_place != step.place:  # as when waiting for a lift
            return True
        if not step.look or step.look == view.look:
            return False
        missing = step.appears and step.appears not in view.lines
        return bool(self.repeats or missing or step.vanishes in view.lines)
