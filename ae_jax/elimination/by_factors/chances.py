"""The chances of commands, by factor. The commands on one *subject* are worked out together.

A command has several factors: its template, its things, each thing in its slot of that template,
its synonyms and itself. Each is a one-hot bandit, whose bound says at most how likely a try is to
be of use, and the command's chance is their product. So one refusal counts against many commands.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from ae_jax.core.templates import Templates
from ae_jax.elimination.by_factors.factors import Factor, chance
from ae_jax.elimination.by_factors.scope import HAND, TOLD, Scope

# Ridges, in multiples of λ. After λ times as many stock replies, a factor's chance is a half.
_TEMPLATE, _THING, _SLOT, _SYNONYM, _COMMAND = 20, 20, 5, 4, 0.1
_SECOND_SLOT = 0.3  # the chance that a second thing is needed at all
_ALL_HELD = 0.4  # for each thing. Such commands can be tried anywhere, so the room's go first.
_UNSHOWN = 0.3  # for each thing that no look shows. Most are walls, floors and the air.
_RESPONSE = 0.04  # the chance with any second thing, where one thing gets replies of its own
_PROVEN_CHANCE, _PROVEN_USES = 0.08, 2
_MOST_TRIES = 255

type Subject = tuple[int, ...]  # a thing for each slot, or else (~room,), which is negative


class Signals(NamedTuple):
    """Of one try, for each factor: 0 if it was of use, and 1 if not."""

    template: float
    things: tuple[float, ...]  # of one thing for its own factor, or of two for their slots'


class _Group:
    """The templates with one number of slots. Each has a column."""

    def __init__(self, space: Templates, slots: int, ridge: float, beta: float) -> None:
        self.templates = [n for n, count in enumerate(space.slots) if count == slots]
        self.by_template = Factor(len(self.templates), ridge * _TEMPLATE, beta)
        self.by_slot = Factor(len(self.templates), ridge * _SLOT, beta)
        self.untried = np.zeros((2, len(self.templates)), np.uint8)
        # Each template's most frequent reply, and its lead in a running vote
        self.usual = np.zeros((2, len(self.templates)), np.int64)

    def vote(self, column: int, pattern: int) -> bool:
        """Returns whether the reply was the template's usual one already."""
        if not (lead := self.usual.item(1, column)):
            self.usual[0, column] = pattern
        is_usual = self.usual.item(0, column) == pattern
        self.usual[1, column] = lead + (2 if is_usual else -1)
        return is_usual and lead > 0


def things_of(subject: Subject) -> Subject:
    return subject if subject[0] >= 0 else ()


class Chances:
    def __init__(self, space: Templates, scope: Scope, ridge: float, beta: float) -> None:
        self._space, self._scope = space, scope
        self._groups = [_Group(space, slots, ridge, beta) for slots in range(3)]
        self._columns = {t: n for group in self._groups for n, t in enumerate(group.templates)}
        self._by_thing = Factor(1, ridge * _THING, beta)
        # These two factors hear only of failures, so a count of tries is all that they keep.
        self._tries: dict[Subject, np.ndarray] = {}  # each template's own, and its synonyms'
        tries = np.arange(_MOST_TRIES + 1, dtype=np.float32)
        self._after_tries, self._after_synonyms = (
            chance(tries, tries, ridge * times, beta).clip(max=1) for times in (_COMMAND, _SYNONYM)
        )

    def has(self, slots: int) -> bool:
        return bool(self._groups[slots].templates)

    def _hands(self, things: Subject) -> tuple[bool, ...]:
        """A template's record is kept apart by which of its things are held."""
        return tuple([self._scope.things[n].where == HAND for n in things])

    def _unshown(self, things: Subject) -> int:
        counts = len(things) > 1 or self._scope.discounts_single_things
        return counts * sum([self._scope.things[n].where == TOLD for n in things])

    def urgency(self, things: Subject) -> float:
        return _ALL_HELD ** len(things) if all(self._hands(things)) else 1.0

    def usual_reply(self, template: int) -> int | None:
        usual = self._groups[self._space.slots[template]].usual
        pattern, lead = usual[:, self._columns[template]].tolist()
        return pattern if lead else None

    def proven_chance(self, template: int, things: Subject) -> float:
        """Returns the chance of a template that is often of use, as a direction is, or else 0."""
        factor, column = self._groups[len(things)].by_template, self._columns[template]
        found = factor.chances(hands := self._hands(things)).item(column)
        return found * (found > _PROVEN_CHANCE and factor.total(hands, column) >= _PROVEN_USES)

    def record(self, template: int, subject: Subject, pattern: int, signals: Signals) -> None:
        things, column = things_of(subject), self._columns[template]
        group = self._groups[len(things)]
        if (tries := self._tries.get(subject)) is None:
            tries = self._tries[subject] = group.untried.copy()
        tries[0, column] = min((tried := tries.item(0, column)) + 1, _MOST_TRIES)
        if tried:  # A repeat says nothing more about other commands.
            return
        group.by_template.add(self._hands(things), column, signals.template)
        for slot, (thing, signal) in enumerate(zip(things, signals.things, strict=True)):
            kind = self._scope.things[thing].first_alike  # They share their record.
            if len(things) == 2:
                group.by_slot.add((kind, slot), column, signal)
            else:
                self._by_thing.add(kind, 0, signal)
                if kind != thing:
                    group.by_slot.add((kind, slot), column, signals.template)
        # Templates that usually answer alike are synonyms. Directions do, and are not.
        if group.vote(column, pattern) and things:
            tries[1] += (group.usual[0] == pattern) & (tries[1] < _MOST_TRIES)

    def factors(self, subject: Subject) -> dict[str, Any]:
        """Returns each factor's chances, for all templates that take the subject."""
        things = things_of(subject)
        group = self._groups[len(things)]
        tries = self._tries.get(subject, group.untried)
        factors = {
            "command": self._after_tries.take(tries[0]),
            "synonym": self._after_synonyms.take(tries[1]),
            "template": group.by_template.chances(self._hands(things)),
        }
        kinds = [self._scope.things[n].first_alike for n in things]
        if things:
            first, last = (self._by_thing.chances(kinds[n]).item() for n in (0, -1))
            unshown = _UNSHOWN ** self._unshown(things)
            factors["thing"] = first * last * self.urgency(things) * unshown
        if len(things) == 1:
            factors["slot"] = group.by_slot.chances((kinds[0], 0))
        if len(things) == 2:
            first, last = (group.by_slot.chances((kind, n)) for n, kind in enumerate(kinds))
            # A tool fails on most things. If one thing responds, that says more than the rest.
            response = np.maximum(*(group.by_slot.shares((k, n)) for n, k in enumerate(kinds)))
            responds = _RESPONSE * response / factors["template"]
            factors["slot"] = np.maximum(first * last * _SECOND_SLOT, responds)
        return factors

    def of(self, subject: Subject) -> np.ndarray:
        return functools.reduce(np.multiply, self.factors(subject).values())

    def templates(self, subject: Subject) -> list[int]:
        """Returns the template of each column."""
        return self._groups[len(things_of(subject))].templates

    def actions(self, subject: Subject, column: int | None = None) -> Any:
        """Returns the action in one column, or in each."""
        things = things_of(subject)
        templates = self._groups[len(things)].templates
        chosen = np.array(templates, np.int64) if column is None else templates[column]
        return self._space.number(chosen, *(self._scope.things[n].phrase for n in things))

    def state(self) -> dict[str, Any]:
        state: dict[str, Any] = {"by_thing": self._by_thing.state()}
        for slots, group in enumerate(self._groups):
            tried = {s: n for s, n in self._tries.items() if len(things_of(s)) == slots}
            state[str(slots)] = {
                "by_template": group.by_template.state(),
                "by_slot": group.by_slot.state(),
                "usual": group.usual,
                "subjects": np.array(list(tried), np.int64),
                "tries": np.array(list(tried.values()), np.uint8),
            }
        return state

    def load(self, state: dict[str, Any]) -> None:
        self._by_thing.load(state["by_thing"])
        self._tries = {}
        for slots, group in enumerate(self._groups):
            saved = state[str(slots)]
            group.by_template.load(saved["by_template"])
            group.by_slot.load(saved["by_slot"])
            group.usual = saved["usual"].copy()
            subjects = map(tuple, saved["subjects"].tolist())
            self._tries |= zip(subjects, saved["tries"].copy(), strict=True)
