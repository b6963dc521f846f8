"""Eliminates among templates by factor, so that one refusal removes many commands.

A command has several factors: its template, each of its things, each thing in its slot of that
template, and the command itself. Each is a one-hot bandit, whose bound says at most how likely a
try is to be of use. The command's chance is their product, and it is eliminated where
1 − chance > l. Its signal is 0 for a discovery, 1 for a stock reply, and between for a rare reply.
"""

import itertools
import os
from typing import Any, NamedTuple

import numpy as np

from ae_jax.core.templates import Templates
from ae_jax.elimination import rule
from ae_jax.elimination.factors import Factor
from ae_jax.elimination.phrasing import Phrasing, Sight
from ae_jax.elimination.replies import Replies
from ae_jax.elimination.scope import HAND, Scope

K = lambda name, value: float(os.environ.get(name, value))

PROBE = 0  # the template that tells what is in scope
# Ridges, in multiples of λ: after so many stock replies a factor's chance is a half.
_TEMPLATE, _THING, _SLOT, _COMMAND = K("RT", 20), K("RO", 300), K("RS", 5), K("RC", 0.5)
_RARE_REPLY = K("RR", 0.3)  # what a reply that was never heard is worth, beside a discovery
_SYNONYM = K("SY", 0.15)  # what a try weighs for another template that usually answers alike
_MOST_PAIRS, _AGENDA, _MOST_AGENDAS = 96, 16, 512
_STAMPS = 2**24 - 1  # float32 holds these exactly
_KEY = 2**24


class Heard(NamedTuple):
    reply: str
    rejected: bool  # by the parser
    discovery: bool  # It did something that no other command was known to do.
    moved: bool


class _Group:
    """The templates with one number of slots. A *subject* is a thing for each slot, or a room."""

    def __init__(self, space: Templates, slots: int, ridge: float, beta: float) -> None:
        self.templates = np.flatnonzero(np.array(space.slots) == slots)
        self.by_template, self.by_slot, self.by_command = (
            Factor(len(self.templates), ridge * times, beta)
            for times in (_TEMPLATE, _SLOT, _COMMAND)
        )
        # Each template's most frequent reply, by a running majority vote
        self.usual, self.votes = np.zeros((2, len(self.templates)), np.int64)

    def vote(self, column: int, pattern: int) -> bool:
        """Returns whether the reply is the template's usual one."""
        if not self.votes[column]:
            self.usual[column] = pattern
        is_usual = self.usual[column] == pattern
        self.votes[column] += 2 if is_usual else -1
        return is_usual and self.votes[column] > 2


class Candidates(NamedTuple):
    """Arrays [subjects, templates], or ones that broadcast to that."""

    actions: Any
    factors: dict[str, Any]  # their chances, by name
    stamps: Any


class FactorEliminator:
    """It learns at once from each step."""

    def __init__(self, phrasing: Phrasing, space: Templates, bound: Any) -> None:
        """`bound` has `beta`, `threshold` and `ridge`."""
        self._phrasing, self._space, self._threshold = phrasing, space, bound.threshold
        self.scope, self.replies = Scope(space), Replies()
        self._groups = [_Group(space, slots, bound.ridge, bound.beta) for slots in range(3)]
        self._columns = {t: n for group in self._groups for n, t in enumerate(group.templates)}
        self._by_thing = Factor(1, bound.ridge * _THING, bound.beta)
        self._agendas: dict[int, list[tuple[int, float]]] = {}  # by situation, the best last

    def _hands(self, things: Any) -> int:
        return sum((self.scope.things[n].where == HAND) << slot for slot, n in enumerate(things))

    def observe(self, sight: Sight, action: int, heard: Heard) -> None:
        template, *phrases = self._space.parts(action)
        del phrases[self._space.slots[template] :]
        if template == PROBE:
            self._record_probe(sight, phrases[0], heard)
        things = [self.scope.thing(sight, phrase) for phrase in phrases]
        if None in things:
            return
        if heard.rejected and any([self.scope.record_absence(sight, n) for n in things]):
            self._agendas.pop(sight.situation, None)
            return
        pattern, subject = self._phrasing.pattern(heard.reply), tuple(things) or (sight.room,)
        surprise = self.replies.record(pattern, subject)
        if surprise == 1 and not (heard.moved or heard.rejected):
            mentions = self._phrasing.mentions(heard.reply)
            self.scope.record_mentions(sight, things[0] if things else None, mentions)
        signal = 0.0 if heard.discovery else 1 - _RARE_REPLY * surprise
        group, column, key = self._groups[len(things)], self._columns[template], _key(subject)
        group.by_command.add(key, column, signal)
        if group.by_command.stamp(key, column, _stamp(sight)):
            return  # A repeat says nothing more about other commands.
        group.by_template.add(self._hands(things), column, signal)
        for slot, thing in enumerate(things):
            self._by_thing.add(thing, 0, signal)
            if len(things) == 2:
                peculiar = 1 if heard.discovery else self.replies.peculiarity(pattern, slot)
                group.by_slot.add(2 * thing + slot, column, 1 - peculiar)
        if group.vote(column, pattern) and _SYNONYM:
            group.by_command.add(key, (group.usual == pattern).nonzero()[0], 1, _SYNONYM)

    def _record_probe(self, sight: Sight, phrase: int, heard: Heard) -> None:
        lines = (line for line in heard.reply.split("\n") if not line.startswith("("))
        self.scope.record_probe(sight, phrase, None if heard.rejected else next(lines, ""))

    def candidates(self, sight: Sight, slots: int, subjects: list[tuple[int, ...]]) -> Candidates:
        group, factors = self._groups[slots], {}
        hands = [self._hands(subject[:slots]) for subject in subjects]
        factors["template"] = group.by_template.chances(group.by_template.rows(hands))
        phrases = []
        for slot, things in enumerate(list(zip(*subjects, strict=True))[:slots]):
            phrases.append(np.array([self.scope.things[n].phrase for n in things])[:, None])
            chances = self._by_thing.chances(self._by_thing.rows(things))
            factors[f"thing {slot}"] = chances ** (1 / slots)
            if slots == 2:
                rows = group.by_slot.rows(2 * thing + slot for thing in things)
                factors[f"slot {slot}"] = group.by_slot.chances(rows)
        rows = group.by_command.rows(map(_key, subjects))
        factors["command"] = group.by_command.chances(rows)
        actions = self._space.number(group.templates[None], *phrases)
        return Candidates(actions, factors, group.by_command.stamps(rows))

    def _agenda(self, sight: Sight, rng: np.random.Generator) -> list[tuple[int, float]]:
        things, unprobed = self.scope.survey(sight)
        if unprobed:
            return [(self._space.number(PROBE, phrase), 1.0) for phrase in unprobed[::-1]]
        pairs = list(itertools.permutations(things, 2))
        if len(pairs) > _MOST_PAIRS:
            pairs = [pairs[n] for n in rng.permutation(len(pairs))[:_MOST_PAIRS].tolist()]
        actions, chances = [], []
        for slots, subjects in enumerate(([(sight.room,)], [(n,) for n in things], pairs)):
            if subjects:
                some = self.candidates(sight, slots, subjects)
                product = some.stamps != _stamp(sight)
                for factor in some.factors.values():
                    product = product * factor
                actions.append(some.actions.ravel())
                chances.append(product.ravel())
        action, chance = np.concatenate(actions), np.concatenate(chances)
        noisy = chance * (1 + K("NOISE", 1) * rng.random(len(chance), np.float32))
        best = np.argpartition(-noisy, min(_AGENDA, len(noisy) - 1))[:_AGENDA]
        best = best[noisy[best].argsort(kind="stable")]
        return list(zip(action[best].tolist(), chance[best].tolist(), strict=True))

    def untried(self, sight: Sight, rng: np.random.Generator, retry: bool) -> int | None:
        """Returns a probe, or else a command with one of the best chances that is untried here.

        Only with `retry` may it be an eliminated one.
        """
        if not (agenda := self._agendas.get(sight.situation)):
            if len(self._agendas) == _MOST_AGENDAS:
                self._agendas.clear()
            agenda = self._agendas[sight.situation] = self._agenda(sight, rng)
        if agenda and (retry or rule.admits(1, agenda[-1][1], self._threshold)):
            return agenda.pop()[0]
        return None

    def in_view(self, sight: Sight, rng: np.random.Generator, template: int | None = None) -> int:
        """Draws any command whose phrases are in view."""
        phrases, (which, *uniforms) = self.scope.phrases(sight), rng.random(3).tolist()
        template = int(which * len(self._space.templates)) if template is None else template
        if not phrases:
            return self._space.number(template)
        drawn = [phrases[int(u * len(phrases))][1] for u in uniforms]
        return self._space.number(template, *drawn[: self._space.slots[template]])

    def refit(self) -> None:
        self.scope.forget_absences()


def _key(subject: tuple[int, ...]) -> int:
    return subject[0] if len(subject) == 1 else subject[0] * _KEY + subject[1]


def _stamp(sight: Sight) -> int:
    return 1 + sight.situation % _STAMPS
