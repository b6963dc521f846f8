"""One step of a game, from a saved position to the next: reply, view, reward and signal."""

import functools
import struct
from collections.abc import Collection
from typing import NamedTuple

from xxhash import xxh3_128_digest

from ae_jax.errors import UserError
from ae_jax.games.calibration import Calibration, calibrate
from ae_jax.games.emulator import RNG, Emulator
from ae_jax.games.memo import StepMemo
from ae_jax.games.peeks import Peek, Peeker, told_score
from ae_jax.games.signal import Judge, Verdict, at_prompt, is_refusal
from ae_jax.games.story import Story

RULES_VERSION = 2  # Rises whenever a story's outcomes change.
STEP_REWARD = -1.0  # In quests, on top of the game's points.
GOAL_REWARD = 100.0

_TEXT_LIMIT = 4096  # Characters kept of `look`, and of `inventory`.
_VIEW = struct.Struct("<iHH")  # The score and the two texts' lengths; the texts follow.
_TITLE_PAGES = 20


class Rules(NamedTuple):
    story: Story
    goal: str | None = None  # Text in the reply that ends a quest.
    refusals: tuple[str, ...] = ()  # A user's further refusal phrases.
    calibration: Calibration | None = None  # If None, each `Game` makes its own.
    spares_peeks: bool = False  # None follow a refusal, or one line, that leaves the objects alone.

    def judge(self) -> Judge:
        learned = self.calibration or Calibration()
        return Judge(self.refusals, learned.rejections, learned.questions)


class Outcome(NamedTuple):
    reply: str
    look: str
    inventory: str
    score: int
    reward: float
    refused: bool  # The elimination signal.
    terminal: bool  # Death, victory or the quest's goal.
    success: bool  # The quest's goal.
    fault: bool  # The emulator hung or crashed: the episode is over, but not terminal.

    @property
    def truncated(self) -> bool:
        return self.fault


def position_size(story: Story) -> int:
    """A position is the emulator's state, then what the player last saw of it."""
    return Emulator.state_size(story) + _VIEW.size + 2 * _TEXT_LIMIT


def read_view(position: memoryview) -> tuple[str, str, int]:
    """The replies to `look` and `inventory` in a position, and its score."""
    start = len(position) - 2 * _TEXT_LIMIT
    score, split, size = _VIEW.unpack_from(position, start - _VIEW.size)
    text = str(position[start : start + size], "latin-1")
    return text[:split], text[split:], score


def _write_view(position: memoryview, look: str, inventory: str, score: int) -> None:
    start = len(position) - 2 * _TEXT_LIMIT
    text = (look + inventory).encode("latin-1")
    _VIEW.pack_into(position, start - _VIEW.size, score, len(look), len(text))
    position[start:] = text.ljust(2 * _TEXT_LIMIT, b"\0")  # so that equal positions save alike


@functools.lru_cache(maxsize=4096)
def _without_events(look: str, inventory: str) -> tuple[str, str]:
    """Drops the lines that end both peeks: they tell what the next move brings by itself."""
    seen, held = look.split("\n"), inventory.split("\n")
    while len(seen) > 1 and len(held) > 1 and seen[-1] == held[-1]:
        del seen[-1], held[-1]
    return "\n".join(seen), "\n".join(held)


class Game:
    """Plays any number of games of one story. Nothing but the positions carries over.

    `marker` and `skipped` are the `Peeker`'s, for the start.
    """

    def __init__(
        self, rules: Rules, marker: memoryview | None = None, skipped: Collection[int] = ()
    ) -> None:
        story = rules.story
        self.emulator = Emulator(story)
        self.peeker = Peeker(self.emulator, marker)
        self.peeker.skipped = skipped
        self._goal = rules.goal
        self.step_reward = 0.0 if rules.goal is None else float(STEP_REWARD)
        self._world = Emulator.world_in_state(story) if rules.spares_peeks else ()
        self._memo = StepMemo[tuple[bytes, Outcome]](position_size(story))
        position = memoryview(bytearray(position_size(story)))
        self._start(1)
        self.emulator.save(position)
        self.calibration = rules.calibration or calibrate(self.peeker, position)
        self._verdict = rules._replace(calibration=self.calibration).judge().verdict
        if self._stored_score() is None and not self.calibration.asks_score:
            raise UserError(
                f"The score of {story.path} cannot be read, so there is no reward to learn from. "
                "Use a game that Jericho supports, or one that answers `score` with its points."
            )

    def reset(self, seed: int, position: memoryview) -> Outcome:
        return self.observe(self._start(seed), position)

    def observe(self, reply: str, position: memoryview) -> Outcome:
        """Makes a position of the emulator's present state."""
        self.emulator.save(position)
        told = self.peeker.score(position) if self.calibration.asks_score else self._stored_score()
        score = self.calibration.starting_score if told is None else told
        look, inventory = self._view(position, "", "")
        _write_view(position, look, inventory, score)
        return Outcome(reply, look, inventory, score, 0.0, False, False, False, False)

    def step(self, before: memoryview, command: str, after: memoryview) -> Outcome:
        """Plays a command from one position, which is left alone, and writes the next."""
        if self.peeker.skipped:
            return self._emulate(before, command, after)
        # A step that drew no random number is remembered without them, and so serves any seed.
        certain = xxh3_128_digest(before[RNG.stop :]), command
        rng = bytes(before[RNG])
        by_chance = *certain, rng
        if known := self._memo.get(certain):
            after[:], outcome = known
            after[RNG] = rng
        elif known := self._memo.get(by_chance):
            after[:], outcome = known
        else:
            outcome = self._emulate(before, command, after)
            # A question is withdrawn together with its draws, so no refusal counts as certain.
            key = by_chance if outcome.refused or after[RNG] != rng else certain
            if self._memo.wants(key):
                self._memo.add(key, (bytes(after), outcome))
        return outcome

    def _emulate(self, before: memoryview, command: str, after: memoryview) -> Outcome:
        emulator = self.emulator
        old_look, old_inventory, old_score = look, inventory, score = read_view(before)
        emulator.load(before)
        reply = emulator.send(command)
        verdict = self._verdict(reply)
        if verdict is Verdict.QUESTION:
            emulator.load(before)  # Asking took no time in the game, so this only withdraws it.
        emulator.save(after)
        over = success = False
        refused = verdict is Verdict.REJECTED or verdict is Verdict.QUESTION
        if not refused:
            # Where Jericho knows a game, it knows which of its deaths are feigned.
            over = emulator.ended() or (verdict is Verdict.ENDING and not emulator.known)
            success = self._goal is not None and self._goal in reply
            told = self._stored_score()
            if not (over or self._view_stands(before, after, reply, verdict)):
                view = self._view(after, old_look, old_inventory)
                over = at_prompt(*view) and self.peeker.offers_restart(after, reply)
                if not over:
                    look, inventory = view
            if self.calibration.asks_score:
                # A game that is over cannot be asked, but its last reply tells.
                told = told_score(reply) if over else self.peeker.score(after)
            score = old_score if told is None else told
            if not (over or success) and score == old_score:
                unchanged = look == old_look and inventory == old_inventory
                refused = is_refusal(verdict, reply, look, unchanged, inventory)
        _write_view(after, look, inventory, score)
        reward = score - old_score + self.step_reward + GOAL_REWARD * success
        return Outcome(
            reply, look, inventory, score, reward, refused, over or success, success, False
        )

    def _view_stands(
        self, before: memoryview, after: memoryview, reply: str, verdict: Verdict
    ) -> bool:
        if not self._world or (verdict is Verdict.ACCEPTED and "\n" in reply):
            return False
        return all(bytes(before[part]) == bytes(after[part]) for part in self._world)

    def _start(self, seed: int) -> str:
        reply = self.emulator.start(seed)
        for _ in range(_TITLE_PAGES):
            if self.emulator.wants_key:
                reply = self.emulator.send(" ")
        return reply

    def _view(self, position: memoryview, old_look: str, old_inventory: str) -> tuple[str, str]:
        """The replies to `look` and `inventory`. An old one stands in for a peek that failed."""
        look = self.peeker.ask(position, Peek.LOOK, "look")
        inventory = self.peeker.ask(position, Peek.INVENTORY, "inventory")
        return _without_events(
            old_look if look is None else look[:_TEXT_LIMIT],
            old_inventory if inventory is None else inventory[:_TEXT_LIMIT],
        )

    def _stored_score(self) -> int | None:
        variable = self.calibration.score_variable
        return self.emulator.score() if variable is None else self.emulator.variable(variable)
