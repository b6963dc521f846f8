"""The things at hand in a state. An oracle may read the objects, so it can tell how each is."""

import collections
import functools
import itertools
import zlib
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from ae_jax.core.templates import Templates
from ae_jax.elimination.by_factors.phrasing import Phrasing, Sight
from ae_jax.elimination.by_factors.scope import HAND, TOLD, Thing
from ae_jax.games.valid.objects import Objects, World
from ae_jax.games.valid.space import ALL, ME

_IN_ROOM = 0
_SEVERAL = 2  # `take all from box` is a command of its own once the box holds so many
_MOST_TOLD, _MOST_SURVEYS = 24, 2**16

type Probe = Callable[[Sequence[int]], list[str | None]]  # each phrase's reply, or None
type Kind = tuple[int, bool]  # an object in any state, and whether it is held


class AtHand(NamedTuple):
    phrases: dict[int, int]  # by thing
    objects: list[int]


class Things:
    """One object is another *thing* wherever its attributes, container or load differ."""

    discounts_single_things = False  # Whatever works on one thing must be found, however dull.

    def __init__(self, space: Templates, phrasing: Phrasing, objects: Objects) -> None:
        self._space, self._mentions, self._names = space, phrasing.mentions, objects.names
        self._by_word = [frozenset(objects.by_word.get(word, ())) for word in space.words]
        self._player = objects.by_word[ME] & objects.by_word["myself"]  # It is named `me` below.
        self._by_name = collections.defaultdict[int, set[int]](set)
        for number, name in enumerate(objects.names):
            for phrase in self._mentions(name):
                self._by_name[phrase].add(number)
        last_words = (name.rpartition(" ")[2] for name in objects.names)
        self._heads = {phrase for word in last_words for phrase in self._mentions(word)}
        self._objects_by_phrase = functools.lru_cache(maxsize=4096)(self._find_objects)
        self._surveys: dict[int, AtHand] = {}
        self.load(([], [], {}, {}, {}))

    def state(self) -> Any:
        return self.things, self.kinds, self._identities, self._numbers, self._told

    def load(self, state: Any) -> None:
        self.things = list(map(Thing._make, state[0]))
        self.kinds: list[Kind] = state[1]
        self._identities: dict[Hashable, int] = state[2]
        self._numbers: dict[Hashable, int] = state[3]
        self._told: dict[int, list[int]] = state[4]  # by room

    def hear(self, room: int, reply: str) -> bool:
        """Notes the phrases of a description, and returns whether any is new."""
        told = self._told.setdefault(room, [])
        new = [one for one in self._mentions(reply) if one not in told][: _MOST_TOLD - len(told)]
        told += new
        return bool(new)

    def survey(self, world: World, sight: Sight, probe: Probe) -> AtHand:
        told = self._told.get(sight.room, [])
        objects = self._objects_by_phrase(sight.texts, tuple(world.near), tuple(told))
        involved = set(world.near).union(*objects.values())
        states = [(world.attributes[n], world.parents[n]) for n in involved]
        key = hash((sight.room, sight.texts, *objects, *states))
        if (at_hand := self._surveys.get(key)) is None:
            if len(self._surveys) == _MOST_SURVEYS:
                self._surveys.clear()
            probed = zip(objects, probe(list(objects)), strict=True)
            replies = {phrase: reply for phrase, reply in probed if reply is not None}
            at_hand = self._surveys[key] = self._identify(world, sight, objects, replies)
        return at_hand

    def _find_objects(
        self, texts: tuple[str, str], near: tuple[int, ...], told: tuple[int, ...]
    ) -> dict[int, frozenset[int]]:
        """Returns the phrases worth a probe, the most natural first, with what each may name."""
        mentions = map(self._mentions, [*(self._names[n] for n in near), *texts])
        found = {}
        for phrase in sorted(itertools.chain(*mentions, told), key=self._oddness):
            adjective, noun = divmod(phrase, len(self._space.words))
            fitting = self._by_word[noun]
            # Infocom's objects list no adjectives among their words, but their names have them.
            if adjective:
                fitting = fitting & (self._by_word[adjective] | self._by_name[phrase]) or fitting
            if self._player.isdisjoint(fitting):
                # A door or a river may be in scope without being in the room.
                found[phrase] = fitting.intersection(near) or fitting
        return found

    def _oddness(self, phrase: int) -> tuple[bool, bool]:
        """Inform's adjectives are nouns too, and `brass` is a poor name for a lamp."""
        noun = self._space.noun_of(phrase)
        return noun not in self._heads, phrase != noun

    def _identify(
        self,
        world: World,
        sight: Sight,
        objects: dict[int, frozenset[int]],
        replies: dict[int, str],
    ) -> AtHand:
        at_hand, identities = AtHand({}, []), set[Hashable]()
        loads = collections.Counter(world.parents[n] for n in world.near)
        for phrase, reply in replies.items():
            own = sorted(objects[phrase])
            if len(own) > 1:  # Only the description tells which of them the parser chose.
                alike = (objects[other] for other in replies if replies[other] == reply)
                own = next((list(one) for one in alike if len(one) == 1 and one < set(own)), own)
            identity = (
                (*own, zlib.crc32(reply.encode()) * (len(own) > 1))
                if own
                else (-self._space.noun_of(phrase),)
            )
            if identity in identities:
                continue
            identities.add(identity)
            is_near = not world.near.keys().isdisjoint(own)
            shown = is_near or phrase in sight.in_room
            where = HAND if phrase in sight.held else _IN_ROOM if shown else TOLD
            state = [
                (world.attributes[n], world.container(n), min(loads[n], _SEVERAL)) for n in own
            ]
            # Scenery that many rooms share, such as a river, may act otherwise in each.
            room = sight.room * (where == _IN_ROOM and not is_near)
            at_hand.phrases[self._number(identity, phrase, where, (room, *state))] = phrase
            at_hand.objects.extend(own)
        held = sum(self.kinds[thing][1] for thing in at_hand.phrases)
        counts = min(held, _SEVERAL), min(len(world.near) - held, _SEVERAL + 1)  # with the player
        for word, where, variant in (ALL, HAND, counts), (ME, TOLD, ()):
            phrase = self._space.word_numbers[word]
            at_hand.phrases[self._number(word, phrase, where, variant)] = phrase
        return at_hand

    def _number(self, identity: Hashable, phrase: int, where: int, state: Hashable) -> int:
        number = self._numbers.setdefault((identity, where, state), len(self.things))
        if number == len(self.things):
            self.things.append(Thing(phrase, where, number))
            kind = self._identities.setdefault(identity, len(self._identities))
            self.kinds.append((kind, where == HAND))
        return number
