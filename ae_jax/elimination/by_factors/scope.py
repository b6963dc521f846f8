"""Which of the phrases in view name a thing, and which name the same one. One probe tells.

A probe is a harmless command on the phrase. If the parser rejects it, the phrase is out of scope.
Phrases that get the same reply are synonyms.
"""

import collections
import zlib
from collections.abc import Container, Iterable
from typing import Any, NamedTuple

from ae_jax.core.templates import Templates
from ae_jax.elimination.by_factors.phrasing import Sight

# In the place of a room: held; lying anywhere, after it was once held; told of only by replies.
HAND, LOOSE, TOLD = -1, -2, -3
_MOST_TOLD = 30  # phrases that replies may add to a room, or to a thing in hand
_SAVED = "things", "_numbers", "_firsts", "_named", "_presence", "_askers", "_anonymous", "_told"
# A mention in a room is taken to be there until a reply says otherwise. Then its last probe counts.
_ASSUMED, _DOUBTED, _FOUND, _MISSED = range(4)

type Mention = tuple[int, int, int]  # a room or HAND, a phrase, and how often the view has it


class Thing(NamedTuple):
    phrase: int  # the first that was found for it
    where: int
    first_alike: int  # itself, or an earlier thing that looked the same, as two rooms' walls do


class Scope:
    discounts_single_things = True  # if no look shows them

    def __init__(self, space: Templates) -> None:
        self._space = space
        self.things: list[Thing] = []
        self._numbers: dict[tuple[int, ...], int] = {}  # of things, by where and how they look
        self._firsts: dict[tuple[int, int], int] = {}  # the first thing with these looks
        self._named: dict[Mention, tuple[int, int]] = {}  # the thing, and the reply to its probe
        self._presence: dict[tuple[int, Mention], int] = {}  # by room
        self._askers: dict[int, tuple[set[int], set[int]]] = {}  # by reply: wheres and nouns
        self._anonymous: set[int] = set()  # replies that unlike things give
        self._told: dict[tuple[int, ...], list[int]] = {}  # by room, or by HAND and the thing
        self._changes = collections.Counter[int]()

    def version(self, room: int) -> int:
        """Rises whenever a survey of the room may have changed."""
        return self._changes[room] + self._changes[HAND]

    def phrases(self, sight: Sight) -> list[Mention]:
        found = [(HAND, phrase, 1) for phrase in sight.held]
        for thing in dict.fromkeys(self._named.get(mention, (-1,))[0] for mention in found[:]):
            told = self._told.get((HAND, thing), ())
            found += [(HAND, phrase, 0) for phrase in told if phrase not in sight.held]
        found += [(sight.room, *mention) for mention in sight.in_room.items()]
        told = self._told.get((sight.room,), ())
        return found + [(sight.room, phrase, 0) for phrase in told if phrase not in sight.in_room]

    def _meaning(self, room: int, mention: Mention) -> int | str:
        """Returns the thing that a mention names here, or else why it names none."""
        presence, named = self._presence.get((room, mention), _ASSUMED), self._named.get(mention)
        if presence == _MISSED:
            return "missed"
        if presence == _DOUBTED or not named:
            return "unprobed"
        return "loose" if self.things[named[0]].where == LOOSE else named[0]

    def survey(self, sight: Sight) -> tuple[dict[int, int], list[int]]:
        """Returns the things at hand by name, and the phrases that are still to be probed."""
        by_name: dict[int, int] = {}
        unprobed: dict[int, None] = {}
        for mention in sorted(self.phrases(sight), key=lambda mention: not mention[2]):
            if isinstance(meaning := self._meaning(sight.room, mention), int):
                by_name.setdefault(self.things[meaning].phrase, meaning)
            elif meaning == "unprobed":
                unprobed[mention[1]] = None
        return by_name, list(unprobed)

    def dropped(self, sight: Sight, names: Container[int]) -> dict[int, str]:
        """Returns the phrases in view that are none of these things' names, each with the cause."""
        others = [mention for mention in self.phrases(sight) if mention[1] not in names]
        meanings = {mention[1]: self._meaning(sight.room, mention) for mention in others}
        return {phrase: m if isinstance(m, str) else "alias" for phrase, m in meanings.items()}

    def record_probe(self, sight: Sight, phrase: int, reply: str | None) -> None:
        """`reply` is None for a rejection."""
        if reply is not None:
            self.record_mentions(sight, (), [phrase])
            # Its first line may tell what the parser assumed, and later ones of other things.
            reply = next((line for line in reply.split("\n") if not line.startswith("(")), "")
        for mention in [one for one in self.phrases(sight) if one[1] == phrase]:
            key, named = (sight.room, mention), mention in self._named
            presence = self._presence.get(key, _ASSUMED)
            if named and presence in (_ASSUMED, _FOUND):
                continue
            if reply is None or presence != _ASSUMED:
                self._presence[key] = _MISSED if reply is None else _FOUND
                self._changes[sight.room] += self._presence[key] != presence
            if reply is not None and not named:
                self._changes[mention[0]] += 1
                self._name(mention, zlib.crc32(reply.encode()))

    def doubt(self, sight: Sight, things: Container[int]) -> bool:
        """Hears that one of these things is absent. Those that only a reply told of get a probe.

        Returns whether one is doubted for the first time.
        """
        first = False
        for mention in self.phrases(sight):
            if not mention[2] and self._named.get(mention, (-1,))[0] in things:
                presence = self._presence.get(key := (sight.room, mention), _ASSUMED)
                first |= presence == _ASSUMED
                if presence != _MISSED:
                    self._presence[key] = _DOUBTED
                self._changes[sight.room] += 1
        return first

    def _name(self, mention: Mention, reply: int) -> None:
        where, phrase, shown = mention
        noun = self._space.noun_of(phrase)
        wheres, nouns = self._askers.setdefault(reply, ({where}, set()))
        if where not in wheres and noun not in nouns and reply not in self._anonymous:
            self._anonymous.add(reply)
            self._changes[HAND] += 1
            self._named = {key: named for key, named in self._named.items() if named[1] != reply}
        wheres.add(where)
        nouns.add(noun)
        looks = reply, noun * (reply in self._anonymous)
        if not shown:
            known = (self._numbers.get((home, *looks)) for home in (HAND, where))
            where = next((self.things[n].where for n in known if n is not None), TOLD)
        elif where != HAND and (held := self._held_like(phrase, looks)) is not None:
            where, phrase, looks = LOOSE, self.things[held].phrase, (held, 0)
        number = self._numbers.setdefault((where, *looks), len(self.things))
        if number == len(self.things):
            self.things.append(Thing(phrase, where, self._firsts.setdefault(looks, number)))
        self._named[mention] = number, reply

    def _held_like(self, phrase: int, looks: tuple[int, int]) -> int | None:
        named = self._named.get((HAND, phrase, 1))
        return named[0] if named else self._numbers.get((HAND, *looks))

    def record_mentions(self, sight: Sight, about: tuple[int, ...], phrases: Iterable[int]) -> None:
        """Hears the phrases of a reply about one thing, or about none."""
        in_hand = any(self.things[thing].where == HAND for thing in about)
        told = self._told.setdefault((HAND, *about) if in_hand else (sight.room,), [])
        new = [p for p in phrases if not (p in told or p in sight.in_room or p in sight.held)]
        if new := new[: _MOST_TOLD - len(told)]:
            told += new
            self._changes[HAND if in_hand else sight.room] += 1

    def state(self) -> Any:
        return {name: getattr(self, name) for name in _SAVED}

    def load(self, state: Any) -> None:
        for name in _SAVED:
            setattr(self, name, state[name])
        self.things = list(map(Thing._make, self.things))
