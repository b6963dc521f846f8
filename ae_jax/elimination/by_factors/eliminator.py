"""Eliminates among templates: it picks the command in view that is likeliest to be of use."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ae_jax.core import snapshots, tagged
from ae_jax.core.templates import Templates
from ae_jax.elimination.by_factors.chances import Chances, Signals, Subject, things_of
from ae_jax.elimination.by_factors.frames import Frames
from ae_jax.elimination.by_factors.obstacles import Obstacles, Retry
from ae_jax.elimination.by_factors.phrasing import Phrasing, Sight
from ae_jax.elimination.by_factors.replies import Replies
from ae_jax.elimination.by_factors.scope import Scope

PROBE = 0  # the template that tells what is in scope
_RARE_REPLY = 0.2  # what a reply that was never heard is worth, beside a discovery
_RETRY = 0.3  # the chance of a first retry, for each unit of that worth
_SLACK = 0.7  # Chances within this factor count as equal.
_REVIVAL = 1.5  # Remembered chances rise so at each refit, since a template may have proved itself.
_MOST_THINGS, _MOST_SURVEYS = 48, 4096


class Heard(NamedTuple):
    reply: str
    rejected: bool  # by the parser
    discovery: bool  # It did something that no other command was known to do.
    moved: bool


class Listing(NamedTuple):
    """An entry for each of some commands."""

    actions: np.ndarray
    chances: np.ndarray
    weakest: np.ndarray  # the name of the factor with the least chance


class _Survey(NamedTuple):
    things: dict[int, int]  # by name
    unprobed: list[int]  # phrases
    subjects: np.ndarray  # their numbers


class FactorEliminator:
    """It learns at once from each step, and keeps nothing for a command that it has not tried.

    A caller that finds the things itself gives its own `scope`, with `things` and
    `discounts_single_things`, and uses only `admitted`, `retries`, `pattern` and `learn`.
    """

    def __init__(
        self, phrasing: Phrasing, space: Templates, ridge: float, beta: float, scope: Any = None
    ) -> None:
        self._phrasing, self._space = phrasing, space
        self.scope, self.replies, self._obstacles = scope or Scope(space), Replies(), Obstacles()
        self._chances, self._frames = Chances(space, self.scope, ridge, beta), Frames()
        self._start_from([], np.zeros(0, np.float32))

    def _start_from(self, subjects: list[Subject], best: np.ndarray) -> None:
        self._subjects, self._numbers = subjects, {one: n for n, one in enumerate(subjects)}
        self._best = np.append(best, np.ones(1024, np.float32))  # as last worked out for each
        self._surveys: dict[Any, _Survey] = {}

    def _number(self, subject: Subject) -> int:
        if (number := self._numbers.get(subject)) is None:
            number = self._numbers[subject] = len(self._subjects)
            self._subjects.append(subject)
            if number == len(self._best):
                self._best = np.pad(self._best, (0, number), constant_values=1)
        return number

    def _subjects_of(self, room: int, things: list[int]) -> Iterator[Subject]:
        things = things[:_MOST_THINGS]
        by_slots: Any = [(~room,)], zip(things), itertools.permutations(things, 2)
        return itertools.chain(*(some for n, some in enumerate(by_slots) if self._chances.has(n)))

    def _survey(self, sight: Sight) -> _Survey:
        key = sight.texts, self.scope.version(sight.room)
        if (survey := self._surveys.get(key)) is None:
            if len(self._surveys) == _MOST_SURVEYS:
                self._surveys.clear()
            by_name, unprobed = self.scope.survey(sight)
            subjects = () if unprobed else self._subjects_of(sight.room, list(by_name.values()))
            numbers = [self._numbers.get(one) or self._number(one) for one in subjects]
            survey = self._surveys[key] = _Survey(by_name, unprobed, np.array(numbers, np.intp))
        return survey

    def pattern(self, reply: str) -> int:
        """Replies that differ only in their names have one pattern."""
        return self._frames.pattern(self._phrasing.skeleton(reply))

    def observe(self, sight: Sight, action: int, heard: Heard) -> None:
        template, *phrases = self._space.parts(action)
        del phrases[self._space.slots[template] :]
        pattern = self._frames.pattern(skeleton := self._phrasing.skeleton(heard.reply))
        if template == PROBE:
            self.scope.record_probe(sight, phrases[0], None if heard.rejected else heard.reply)
            if heard.rejected:
                self.replies.absences.add(pattern)
        named = self._survey(sight).things
        if all(phrase in named for phrase in phrases):
            subject = tuple([named[phrase] for phrase in phrases]) or (~sight.room,)
            absent = template != PROBE and pattern in self.replies.absences
            if absent and self.scope.doubt(sight, subject):
                return  # It was no fair try.
            surprise = self.learn(
                subject, template, action, sight.features, pattern, heard.discovery
            )
            if self.replies.is_widespread(pattern):
                self._frames.add(skeleton)
            if surprise == 1 and not (heard.moved or heard.rejected):
                told = self._phrasing.mentions(heard.reply)
                self.scope.record_mentions(sight, things_of(subject)[:1], told)

    def learn(
        self,
        subject: Subject,
        template: int,
        action: int,
        features: tuple[int, ...],
        pattern: int,
        discovery: bool,
    ) -> float:
        """Hears the pattern of a reply, and returns its surprise."""
        things = things_of(subject)
        surprise, again = self.replies.record(pattern, subject)
        usual = self._chances.usual_reply(template)
        worth = 0.0 if usual in (None, pattern) else _RARE_REPLY * surprise
        claim = self._chances.proven_chance(template, things)
        if len(things) == 2:  # `That doesn't fit the lock` speaks for the door, and for no key.
            peculiar = [usual != pattern and self.replies.peculiarity(pattern, n) for n in (0, 1)]
            of_things = tuple([0.0 if discovery else 1 - share for share in peculiar])
            claim = max(claim, _RARE_REPLY * max(peculiar) / 2)
        else:  # Scenery answers all templates alike, whatever they usually say.
            of_things = (float(again and usual != pattern),) * len(things)
        if claim or not self.replies.is_common(pattern):
            claim = _RETRY * max(claim, worth) * self._chances.urgency(things) ** 2
            self._obstacles.record(self._number(subject), action, features, claim)
        else:
            self._obstacles.forget(self._number(subject), action)
        signals = Signals(0.0 if discovery else 1 - worth, of_things)
        self._chances.record(template, subject, pattern, signals)
        return surprise

    def refit(self) -> None:
        self._best = np.minimum(1, _REVIVAL * self._best)

    def best(self, sight: Sight, uniform: float, least: float = 0) -> Retry:
        """Returns about the best chance here, and its command: a probe, a new one or a retry.

        Chances mostly fall, so it looks only at subjects that were best before, and over `least`.
        """
        _, unprobed, numbers = self._survey(sight)
        if unprobed:
            return 1.0, self._space.number(PROBE, unprobed[0])
        retry = self._obstacles.best(numbers, sight.features, least)
        least, remembered = max(least, retry[0]), self._best.take(numbers)
        while len(numbers) and (before := remembered.item(at := remembered.argmax())) > least:
            subject = self._subjects[number := numbers.item(at)]
            chances = self._chances.of(subject)
            remembered[at] = self._best[number] = now = chances.item(chances.argmax())
            if now >= _SLACK * before:
                (near,) = (chances >= _SLACK * now).nonzero()
                return now, self._chances.actions(subject, near.item(int(uniform * len(near))))
        return retry

    def admitted(self, subject: Subject, least: float) -> list[int]:
        """Returns the templates whose chance with a subject is at least `least`."""
        templates = self._chances.templates(subject)
        return [templates[n] for n in np.flatnonzero(self._chances.of(subject) >= least).tolist()]

    def retries(self, subject: Subject, features: tuple[int, ...], least: float) -> list[int]:
        return self._obstacles.due(self._number(subject), features, least)

    def draw(
        self, sight: Sight, rng: np.random.Generator, template: int | None = None, unseen: float = 0
    ) -> int:
        """Eliminates nothing. Each phrase is one in view or, with the chance `unseen`, any word."""
        space, (which, *uniforms) = self._space, rng.random(5).tolist()
        template = int(which * len(space.templates)) if template is None else template
        seen, words = [*sight.held, *sight.in_room], range(1, len(space.words))
        pools = (words if coin < unseen or not seen else seen for coin in uniforms[:2])
        drawn = [pool[int(u * len(pool))] for pool, u in zip(pools, uniforms[2:], strict=True)]
        return space.number(template, *drawn[: space.slots[template]])

    def listing(self, sight: Sight) -> Listing:
        """Lists the commands on the things in view, and those with one of its other phrases."""
        by_name, _ = self.scope.survey(sight)
        parts = []
        for subject in self._subjects_of(sight.room, list(by_name.values())):
            factors = self._chances.factors(subject)
            table = np.array(np.broadcast_arrays(*factors.values()))
            names = np.array(list(factors))[table.argmin(0)]
            parts.append((self._chances.actions(subject), table.prod(0), names))
        templates = np.flatnonzero(np.array(self._space.slots) == 1)
        for phrase, cause in self.scope.dropped(sight, by_name).items():
            chances = (templates == PROBE) * (cause == "unprobed")
            parts.append((self._space.number(templates, phrase), chances, [cause] * len(templates)))
        return Listing(*map(np.concatenate, zip(*parts, strict=True)))

    def _records(self) -> dict[str, Any]:
        replies = {"replies": self.replies, "frames": self._frames}
        return {"scope": self.scope, "obstacles": self._obstacles} | replies

    def state(self) -> dict[str, Any]:
        records = {name: part.state() for name, part in self._records().items()}
        return {
            "records": snapshots.pack(tagged.tag(records)),
            "chances": self._chances.state(),
            "subjects": np.array([(*one, -1)[:2] for one in self._subjects], np.int64),
            "best": self._best[: len(self._subjects)],
        }

    def load(self, state: dict[str, Any]) -> None:
        records = tagged.untag(snapshots.unpack(state["records"]))
        for name, part in self._records().items():
            part.load(records[name])
        self._chances.load(state["chances"])
        pairs = state["subjects"].tolist()
        self._start_from([(a, b) if b >= 0 else (a,) for a, b in pairs], state["best"])
