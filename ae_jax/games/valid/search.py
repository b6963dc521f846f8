"""Finds the commands that have an effect in a state, by trying the few that may."""

import dataclasses
import itertools
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ae_jax.core import snapshots, tagged
from ae_jax.elimination.by_factors.chances import Subject, things_of
from ae_jax.elimination.by_factors.eliminator import PROBE, FactorEliminator
from ae_jax.elimination.by_factors.phrasing import Phrasing, Sight
from ae_jax.games.dictionary import Dictionary
from ae_jax.games.emulator import Emulator
from ae_jax.games.signal import REJECTIONS, Judge
from ae_jax.games.story import Story
from ae_jax.games.valid.effects import Effect, Trial
from ae_jax.games.valid.objects import Objects, World
from ae_jax.games.valid.proven import Proven
from ae_jax.games.valid.situations import Situation, Situations
from ae_jax.games.valid.space import ALL, ME, command_space
from ae_jax.games.valid.spelling import Spelling
from ae_jax.games.valid.things import Kind, Things
from ae_jax.games.valid.trials import Trials

_RIDGE, _BETA = 0.1, 1e-6  # as for `frontier`
# The least chances at which a command is tried. Pairs are many, so they need more.
_ONE_THING, _NEW_PAIR, _CHANGED_PAIR, _RETRIED_PAIR = 1e-5, 1e-4, 3e-3, 1e-2
_PAIRS_AT_ONCE = 8  # The next ones are chosen with what these taught.


class _Candidate(NamedTuple):
    """They sort so that the plainest command stands for its effect."""

    takes_all: bool
    slots: int
    template: int
    subject: Subject
    teaches: bool  # A repeat of a proven command has nothing to teach the eliminator.


@dataclasses.dataclass
class _Call:
    """What is known so far of the state in question."""

    state: bytes
    world: World
    room: int
    meaningful: int  # the bits of the object table in which a change counts
    names: dict[int, str] = dataclasses.field(default_factory=dict)  # of the things at hand
    features: tuple[int, ...] = ()
    found: dict[Effect, tuple[_Candidate, str]] = dataclasses.field(default_factory=dict)
    heard_more: bool = False


class Search:
    """Takes the states of one story in any order. Each call teaches it what need not be tried."""

    def __init__(self, story: Story, hang_seconds: float) -> None:
        self.story, self._hang_seconds, dictionary = story, hang_seconds, Dictionary(story)
        self.space = space = command_space(story, dictionary)
        self._objects, self._trials = Objects(story, dictionary), Trials(story, hang_seconds)
        self._phrasing = Phrasing(space, dictionary.stem)
        self._spelling, self._verdict = Spelling(space, dictionary), Judge().verdict
        self._spelling.read(" ".join(self._objects.names))
        self._things, self._proven = Things(space, self._phrasing, self._objects), Proven()
        self._eliminator = FactorEliminator(self._phrasing, space, _RIDGE, _BETA, self._things)
        self._wordless = [n for n, slots in enumerate(space.slots) if not slots]
        self._met: set[Subject] = set()
        self._met_kinds: set[tuple[Kind, ...]] = set()
        self._faults: set[tuple[int, str]] = set()  # rooms and commands
        self._situations = Situations[_Candidate](self._objects)

    def __reduce__(self) -> tuple[Any, ...]:
        return Search, (self.story, self._hang_seconds), self.state()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.load(state)

    def blank(self) -> Search:
        return Search(self.story, self._hang_seconds)

    def state(self) -> dict[str, Any]:
        own = self._proven.state(), self._spelling.state(), self._met, self._met_kinds, self._faults
        return self._eliminator.state() | {"search": snapshots.pack(tagged.tag(own))}

    def load(self, state: dict[str, Any]) -> None:
        self._eliminator.load(state)
        own = tagged.untag(snapshots.unpack(state["search"]))
        proven, spelling, self._met, self._met_kinds, self._faults = own
        self._proven.load(proven)
        self._spelling.load(spelling)

    def close(self) -> None:
        self._trials.close()

    def commands(self, state: bytes) -> list[str]:
        """Takes an emulator's state, and returns a command for each effect."""
        (look, looked), (inventory, listed) = self._trials.play(state, ["look", "inventory"], set())
        if look is None and inventory is None:
            return []  # The story has crashed.
        title = (look or "").partition("\n")[0]
        world = self._objects.world(Emulator.memory_in(state), title)
        room = zlib.crc32(f"{world.room} {title[:20]}".encode())  # The dark has its own title.
        meaningful = self._objects.meaningful_bits(looked.table, listed.table, tuple(world.near))
        call = _Call(state, world, room, meaningful)
        sight = self._phrasing.scene(look or "", inventory or "", call.room)
        situation = self._survey(call, sight)
        if situation.needs_search:
            self._search(call, ())
        else:
            self._try(call, situation.worked.union(self._proven_alone(call)))
        while call.heard_more:
            searched, call.heard_more = call.names, False
            situation = self._survey(call, sight)
            self._search(call, searched)
        for candidate, _ in call.found.values():
            # A phrase that was heard meanwhile may have displaced a thing.
            if all(thing in call.names for thing in things_of(candidate.subject)):
                situation.worked.add(candidate._replace(teaches=False))
        return [command for _, command in sorted(call.found.values())]

    def _survey(self, call: _Call, sight: Sight) -> Situation[_Candidate]:
        def probe(phrases: Sequence[int]) -> list[str | None]:
            commands = [self._spelling.command(PROBE, self._spelling.name(p)) for p in phrases]
            return [self._description(reply) for reply, _ in self._play(call, commands)]

        for text in sight.texts:
            self._spelling.read(text)
        phrases, objects = self._things.survey(call.world, sight, probe)
        call.names = {thing: self._spelling.name(phrase) for thing, phrase in phrases.items()}
        call.features = call.room, *sorted(phrases)
        view = call.features, sight.texts[0]
        return self._situations.visit(view, Emulator.memory_in(call.state), objects)

    def _description(self, reply: str | None) -> str | None:
        if reply is None or self._verdict(reply) in REJECTIONS:
            return None
        return next((line for line in reply.split("\n") if not line.startswith("(")), "")

    def _search(self, call: _Call, searched: Iterable[int]) -> None:
        """Tries the commands that name no thing, or one that has not been `searched`."""
        known, new_pairs = set(searched), []
        candidates = [] if known else self._candidates(call, (~call.room,), (), self._wordless)
        paired = [thing for thing, name in call.names.items() if name != ME]
        for subject in itertools.chain(zip(call.names), itertools.permutations(paired, 2)):
            if len(subject) == 2 and subject not in self._met:
                new_pairs.append(subject)
            elif not known.issuperset(subject):
                candidates += self._worth_trying(call, subject)
        self._try(call, candidates)
        new_pairs.sort(key=hash)  # so that each thing is tried early in both slots
        for pairs in itertools.batched(new_pairs, _PAIRS_AT_ONCE, strict=False):
            self._try(call, [one for pair in pairs for one in self._worth_trying(call, pair)])

    def _proven_alone(self, call: _Call) -> Iterator[_Candidate]:
        """A timer or a flag, which no situation shows, may have opened the way for one of these."""
        for subject in [(~call.room,), *zip(call.names)]:
            proven = self._proven.templates(self._kinds(subject))
            yield from self._candidates(call, subject, (), proven)

    def _kinds(self, subject: Subject) -> tuple[Kind, ...]:
        return tuple([self._things.kinds[thing] for thing in things_of(subject)])

    def _worth_trying(self, call: _Call, subject: Subject) -> list[_Candidate]:
        kinds, is_pair = self._kinds(subject), len(subject) == 2
        if is_new := subject not in self._met:
            of_pair = _CHANGED_PAIR if kinds in self._met_kinds else _NEW_PAIR
            doubtful = self._eliminator.admitted(subject, of_pair if is_pair else _ONE_THING)
            self._met.add(subject)
            self._met_kinds.add(kinds)
        else:
            least = _RETRIED_PAIR if is_pair else _ONE_THING
            doubtful = self._eliminator.retries(subject, call.features, least)
        proven = self._proven.templates(kinds, for_any=is_new or not is_pair).difference(doubtful)
        return self._candidates(call, subject, doubtful, proven)

    def _candidates(
        self, call: _Call, subject: Subject, doubtful: Iterable[int], others: Iterable[int]
    ) -> list[_Candidate]:
        things = things_of(subject)
        takes_all = ALL in map(call.names.get, things)
        return [
            _Candidate(takes_all, len(things), template, subject, teaches)
            for teaches, templates in ((True, doubtful), (False, others))
            for template in templates
        ]

    def _try(self, call: _Call, candidates: Iterable[_Candidate]) -> None:
        ordered, name = sorted(candidates), call.names.__getitem__
        commands = [
            self._spelling.command(one.template, *map(name, one.subject[: one.slots]))
            for one in ordered
        ]
        trials = self._play(call, commands)
        for candidate, command, (reply, effect) in zip(ordered, commands, trials, strict=True):
            effect = effect.within(call.meaningful)
            has_effect, (*_, template, subject, teaches) = any(effect), candidate
            if discovery := has_effect and effect not in call.found:
                call.found[effect] = candidate, command
                self._proven.record(template, self._kinds(subject))
            if teaches and reply is not None:
                # Pairs are counted apart, or `wave wand at X` would make the wand's reply common.
                pattern = self._eliminator.pattern(reply) + candidate.slots
                self._eliminator.learn(
                    subject, template, template, call.features, pattern, discovery
                )
                if template == PROBE and not has_effect:
                    self._spelling.read(reply)
                    call.heard_more |= self._things.hear(call.room, reply)

    def _play(self, call: _Call, commands: list[str]) -> list[Trial]:
        """A command that hangs or crashes the emulator is not played again in that room."""
        room = call.room
        faults = {n for n, one in enumerate(commands) if (room, one) in self._faults}
        trials = self._trials.play(call.state, commands, faults)
        self._faults |= {(room, commands[n]) for n in faults}
        return trials
