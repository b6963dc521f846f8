"""Which of the phrases in view name a thing, and which name the same one. One probe tells.

A probe is a harmless command on the phrase. If the parser rejects it, the phrase is out of scope.
Phrases that get the same reply are synonyms.
"""

import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from ae_jax.core.templates import Templates
from ae_jax.elimination.phrasing import Sight

HAND, LOOSE = -1, -2  # in the place of a room: held, or lying anywhere after it was once held
_MOST_MENTIONED = 40  # phrases that replies may add to a room or to a thing in hand


class Thing(NamedTuple):
    phrase: int  # the first that was found for it
    where: int


class Scope:
    def __init__(self, space: Templates) -> None:
        self._space = space
        self.things: list[Thing] = []
        self._numbers: dict[tuple[int, ...], int] = {}  # of things, by where and how they look
        self._named: dict[tuple[int, int], tuple[int, int]] = {}  # by where, phrase: thing, reply
        self._missed: set[tuple[int, int, int, int]] = set()  # room, where, phrase, its mentions
        self._absent: set[tuple[int, int]] = set()  # a situation, and a thing that it lacks
        self._askers: dict[int, tuple[set[int], set[int]]] = {}  # by reply: wheres and nouns
        self._anonymous: set[int] = set()  # replies that unlike things give
        # Phrases that replies told of, by room, or by HAND and the thing that was asked about
        self._mentioned: dict[tuple[int, ...], list[int]] = {}

    def phrases(self, sight: Sight) -> list[tuple[int, int, int]]:
        """Lists those in view, each with where it would be and how often it is mentioned."""
        found = [(HAND, *mention) for mention in sight.held.items()]
        held = (self._named.get((HAND, phrase), (-1,))[0] for phrase in sight.held)
        for thing in dict.fromkeys(held):
            told = self._mentioned.get((HAND, thing), ())
            found += [(HAND, phrase, 0) for phrase in told if phrase not in sight.held]
        found += [(sight.room, *mention) for mention in sight.in_room.items()]
        told = self._mentioned.get((sight.room,), ())
        return found + [(sight.room, phrase, 0) for phrase in told if phrase not in sight.in_room]

    def survey(self, sight: Sight) -> tuple[list[int], list[int]]:
        """Returns the things at hand, and the phrases that are still to be probed."""
        things: dict[int, None] = {}
        unprobed: dict[int, None] = {}
        for where, phrase, mentions in self.phrases(sight):
            if named := self._named.get((where, phrase)):
                if (sight.situation, named[0]) not in self._absent:
                    things[named[0]] = None
            elif (sight.room, where, phrase, mentions) not in self._missed:
                unprobed[phrase] = None
        held = {self.things[n].phrase for n in things if self.things[n].where == HAND}
        here = [n for n in things if self.things[n] == (self.things[n].phrase, HAND)]
        return here + [n for n in things if self.things[n].phrase not in held], list(unprobed)

    def thing(self, sight: Sight, phrase: int) -> int | None:
        order = (HAND, sight.room) if phrase in sight.held else (sight.room, HAND)
        named = self._named.get((order[0], phrase)) or self._named.get((order[1], phrase))
        return named[0] if named else None

    def record_probe(self, sight: Sight, phrase: int, reply: str | None) -> None:
        """`reply` is None for a rejection."""
        for where, _, mentions in [one for one in self.phrases(sight) if one[1] == phrase][:2]:
            if reply is None:
                self._missed.add((sight.room, where, phrase, mentions))
            elif (where, phrase) not in self._named:
                self._name(where, phrase, zlib.crc32(reply.encode()))

    def _name(self, where: int, phrase: int, reply: int) -> None:
        noun = self._space.noun_of(phrase)
        wheres, nouns = self._askers.setdefault(reply, ({where}, set()))
        if where not in wheres and noun not in nouns and reply not in self._anonymous:
            self._anonymous.add(reply)
            self._named = {key: named for key, named in self._named.items() if named[1] != reply}
        wheres.add(where)
        nouns.add(noun)
        looks = reply, noun * (reply in self._anonymous)
        home, name = where, phrase
        if where != HAND and (held := self._held_like(phrase, looks)) is not None:
            home, name, looks = LOOSE, self.things[held].phrase, (held, 0)
        number = self._numbers.setdefault((home, *looks), len(self.things))
        if number == len(self.things):
            self.things.append(Thing(name, home))
        self._named[where, phrase] = number, reply

    def _held_like(self, phrase: int, looks: tuple[int, int]) -> int | None:
        named = self._named.get((HAND, phrase))
        if named and self.things[named[0]].phrase == phrase:
            return named[0]
        return self._numbers.get((HAND, *looks))

    def record_absence(self, sight: Sight, thing: int) -> bool:
        """Hears of a rejection. Returns whether it is put down to the thing, which no text shows."""
        noun = self._space.noun_of(self.things[thing].phrase)
        if absent := noun not in sight.in_room and noun not in sight.held:
            self._absent.add((sight.situation, thing))
        return absent

    def record_mentions(self, sight: Sight, thing: int | None, phrases: Iterable[int]) -> None:
        in_hand = thing is not None and self.things[thing].where == HAND
        told = self._mentioned.setdefault((HAND, thing or 0) if in_hand else (sight.room,), [])
        told += [p for p in phrases if p not in told and p not in sight.in_room | sight.held]
        del told[_MOST_MENTIONED:]

    def forget_absences(self) -> None:
        self._absent.clear()

    def state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_space"}
