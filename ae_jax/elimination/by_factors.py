"""Eliminates among templates by factor, so that one refusal removes many commands.

A command has several factors: its template, its things, each thing in its slot of that template,
its synonyms and itself. Each is a one-hot bandit, whose bound says at most how likely a try is to
be of use. The command's chance is their product, and it is eliminated where 1 − chance > l.
The signal is 0 for a discovery, 1 for a stock reply, and in between for a rare reply.
"""

import functools
import itertools
import os
from typing import Any, NamedTuple

import numpy as np

from ae_jax.core.templates import Templates
from ae_jax.elimination.factors import Factor, chance
from ae_jax.elimination.obstacles import Obstacles
from ae_jax.elimination.phrasing import Phrasing, Sight
from ae_jax.elimination.replies import Replies
from ae_jax.elimination.scope import HAND, Scope

K = lambda name, value: float(os.environ.get(name, value))

PROBE = 0  # the template that tells what is in scope
# Ridges, in multiples of λ: after so many stock replies a factor's chance is a half.
_TEMPLATE, _THING, _SLOT, _SYNONYM, _COMMAND = K("RT", 20), K("RO", 20), K("RS", 5), K("RY", 4), K("RC", 0.1)
_RARE_REPLY = K("RR", 0.2)  # what a reply that was never heard is worth, beside a discovery
_USEFUL = K("US", 0.08)  # A template with this chance is retried even after its stock reply.
_OB = K("OB", 0.3)
_PAIR = K("PAIR", 0.3)
_SLACK = 0.7  # A subject is taken if its best chance is still this share of what was remembered.
_MOST_TRIES, _MOST_THINGS = 255, 48

type Subject = tuple[int, ...]  # a thing for each slot. A room is one thing with a negative number.


class Heard(NamedTuple):
    reply: str
    rejected: bool  # by the parser
    discovery: bool  # It did something that no other command was known to do.
    moved: bool


class _Survey(NamedTuple):
    things: dict[int, int]  # by name
    unprobed: list[int]  # phrases
    subjects: np.ndarray  # none while there are phrases to probe
    as_set: frozenset[int]


class _Group:
    """The templates with one number of slots."""

    def __init__(self, space: Templates, slots: int, ridge: float, beta: float) -> None:
        self.templates = [n for n, count in enumerate(space.slots) if count == slots]
        self.by_template = Factor(len(self.templates), ridge * _TEMPLATE, beta)
        self.by_slot = Factor(len(self.templates), ridge * _SLOT, beta)
        self.untried = np.zeros((2, len(self.templates)), np.uint8)
        # Each template's most frequent reply, by a running majority vote
        self.usual, self.votes = np.zeros((2, len(self.templates)), np.int64)

    def vote(self, column: int, pattern: int) -> bool:
        """Returns whether the reply is the template's usual one."""
        if not (votes := self.votes.item(column)):
            self.usual[column] = pattern
        is_usual = self.usual.item(column) == pattern
        self.votes[column] = votes + (2 if is_usual else -1)
        return is_usual and votes > 0


class FactorEliminator:
    """It learns at once from each step."""

    def __init__(self, phrasing: Phrasing, space: Templates, ridge: float, beta: float) -> None:
        self._phrasing, self._space = phrasing, space
        self.scope, self.replies, self._obstacles = Scope(space), Replies(), Obstacles()
        self._groups = [_Group(space, slots, ridge, beta) for slots in range(3)]
        self._columns = {t: n for group in self._groups for n, t in enumerate(group.templates)}
        self._by_thing = Factor(1, ridge * _THING, beta)
        tries = np.arange(_MOST_TRIES + 1, dtype=np.float32)
        self._after_tries, self._after_synonyms = (
            chance(tries, tries, ridge * times, beta).clip(max=1) for times in (_COMMAND, _SYNONYM)
        )
        self._numbers: dict[Subject, int] = {}
        self._subjects: list[Subject] = []
        self._tries: dict[int, np.ndarray] = {}  # by subject: each template's, and its synonyms'
        self._best = np.ones(1024, np.float32)  # each subject's best chance, when last worked out
        self._last: dict[Subject, int] = {}
        self._surveys: dict[Any, Any] = {}

    def _number(self, subject: Subject) -> int:
        if (number := self._numbers.get(subject)) is None:
            number = self._numbers[subject] = len(self._subjects)
            self._subjects.append(subject)
            if number == len(self._best):
                self._best = np.pad(self._best, (0, number), constant_values=1)
        return number

    def _group(self, subject: Subject) -> tuple[_Group, Subject]:
        """Also returns the subject's things."""
        things = subject if subject[0] >= 0 else ()
        return self._groups[len(things)], things

    def _hands(self, things: Subject) -> tuple[bool, ...]:
        return tuple([self.scope.things[n].where == HAND for n in things])

    def observe(self, sight: Sight, action: int, heard: Heard) -> None:
        template, *phrases = self._space.parts(action)
        del phrases[self._space.slots[template] :]
        if template == PROBE:
            if not heard.rejected:
                self.scope.record_mentions(sight, None, phrases)
            lines = (line for line in heard.reply.split("\n") if not line.startswith("("))
            self.scope.record_probe(sight, phrases[0], None if heard.rejected else next(lines, ""))
        things = tuple(map(self._survey(sight).things.get, phrases))
        if None in things:
            return
        subject, pattern = things or (~sight.room,), self._phrasing.pattern(heard.reply)
        surprise = self.replies.record(pattern, subject)
        catch_all = bool(things) and self._last.get(subject) == pattern
        if len(things) == 1:
            self._last[subject] = pattern
        if surprise == 1 and not (heard.moved or heard.rejected):
            mentions = self._phrasing.mentions(heard.reply)
            self.scope.record_mentions(sight, things[0] if things else None, mentions)
        group, column = self._groups[len(things)], self._columns[template]
        number, hands = self._number(subject), self._hands(things)
        if (tries := self._tries.get(number)) is None:
            tries = self._tries[number] = group.untried.copy()
        tried = tries.item(0, column)
        tries[0, column] = min(tried + 1, _MOST_TRIES)
        is_usual, votes = group.usual.item(column) == pattern, group.votes.item(column)
        rarity = surprise if votes and not is_usual else 0.0
        usefulness = group.by_template.chances(hands).item(column)
        proven = usefulness > _USEFUL and group.by_template.tries(hands, column) > 1.5 * _TEMPLATE
        claim = max(_RARE_REPLY * rarity, usefulness * proven)
        if not proven and self.replies.is_common(pattern):
            self._obstacles.forget(number, action)
        else:
            self._obstacles.record(number, action, sight.features, claim * _OB)
        if tried:  # A repeat says nothing more about other commands.
            return
        group.by_template.add(hands, column, 0 if heard.discovery else 1 - _RARE_REPLY * rarity)
        if len(things) == 1:
            # Scenery answers all templates alike, whatever they usually say.
            self._by_thing.add(things[0], 0, catch_all and not is_usual)
        elif things:
            for slot, thing in enumerate(things):
                peculiar = heard.discovery or self.replies.peculiarity(pattern, slot) * (not is_usual)
                group.by_slot.add((thing, slot), column, 1 - peculiar)
        if group.vote(column, pattern):
            tries[1] += (group.usual == pattern) & (tries[1] < _MOST_TRIES)

    def factors(self, number: int) -> dict[str, Any]:
        """Returns the chances of a subject's commands, factor by factor."""
        group, things = self._group(self._subjects[number])
        tries = self._tries.get(number, group.untried)
        factors = {
            "command": self._after_tries.take(tries[0]),
            "synonym": self._after_synonyms.take(tries[1]),
            "template": group.by_template.chances(self._hands(things)),
        }
        if things:
            first, last = (self._by_thing.chances(things[n]).item() for n in (0, -1))
            factors["thing"] = first * last
        if len(things) == 2:
            first, last = (group.by_slot.chances((thing, n)) for n, thing in enumerate(things))
            factors["slot"] = first * last * _PAIR
        return factors

    def _action(self, subject: Subject, column: int) -> int:
        group, things = self._group(subject)
        phrases = [self.scope.things[n].phrase for n in things]
        return self._space.number(group.templates[column], *phrases)

    def _survey(self, sight: Sight) -> _Survey:
        key = sight.texts, self.scope.version(sight.room)
        if (survey := self._surveys.get(key)) is None:
            if len(self._surveys) == 4096:
                self._surveys.clear()
            by_name, unprobed = self.scope.survey(sight)
            things = [] if unprobed else list(by_name.values())[:_MOST_THINGS]
            subjects = [(~sight.room,), *zip(things), *itertools.permutations(things, 2)]
            if not self._groups[2].templates:
                del subjects[1 + len(things) :]
            numbers = list(map(self._number, subjects))
            survey = _Survey(by_name, unprobed, np.array(numbers, np.intp), frozenset(numbers))
            self._surveys[key] = survey
        return survey

    def best(self, sight: Sight, uniform: float, least: float = 0) -> tuple[float, int]:
        """Returns a probe or a command that has about the best chance here, after that chance.

        Chances mostly fall, so only the subjects that were best before are worked out again.
        """
        _, unprobed, numbers, subjects = self._survey(sight)
        if unprobed:
            return 1.0, self._space.number(PROBE, unprobed[0])
        retry = self._obstacles.best(subjects, sight.features)
        remembered = self._best.take(numbers)
        while len(numbers) and (before := remembered.item(at := remembered.argmax())) > max(retry[0], least):
            number = numbers.item(at)
            chances = functools.reduce(np.multiply, self.factors(number).values())
            remembered[at] = self._best[number] = now = chances.item(chances.argmax())
            if now >= _SLACK * before:
                near = (chances >= _SLACK * now).nonzero()[0]
                return now, self._action(self._subjects[number], near.item(int(uniform * len(near))))
        return retry

    def in_view(
        self, sight: Sight, rng: np.random.Generator, template: int | None = None, others: float = 0
    ) -> int:
        """Draws a command. Each phrase is in view or, with the chance `others`, any word."""
        space, (which, *uniforms) = self._space, rng.random(5).tolist()
        template = int(which * len(space.templates)) if template is None else template
        seen, words = [*sight.held, *sight.in_room], range(1, len(space.words))
        pools = (words if coin < others or not seen else seen for coin in uniforms[:2])
        drawn = [pool[int(u * len(pool))] for pool, u in zip(pools, uniforms[2:], strict=True)]
        return space.number(template, *drawn[: space.slots[template]])

    def refit(self) -> None:
        """A template may have proved itself since its subjects were last worked out."""
        self._best *= 1.5
