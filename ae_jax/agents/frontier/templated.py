"""A story's templates, with elimination by factor."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from ae_jax.agents.frontier.repertoire import Repertoire
from ae_jax.agents.frontier.settings import FrontierSettings
from ae_jax.agents.frontier.trajectories import View
from ae_jax.agents.frontier.world_model import WorldModel
from ae_jax.core.templates import Templates
from ae_jax.elimination import rule
from ae_jax.elimination.by_factors.eliminator import PROBE, FactorEliminator, Heard
from ae_jax.elimination.by_factors.phrasing import Phrasing, Sight
from ae_jax.games.dictionary import Dictionary
from ae_jax.games.game import Outcome, Rules
from ae_jax.games.signal import REJECTIONS, Verdict
from ae_jax.interfaces import Shortlist

_LEVEL_RATE = 0.004  # of its change at a step
_LEAST_LEVEL = 5e-4
_REASONS = {
    "command": "it was tried",
    "synonym": "a synonym of its template was tried",
    "template": "its template gives stock replies",
    "thing": "its thing answers all templates alike",
    "slot": "its things get stock replies in these slots",
    "missed": "its phrase is out of scope",
    "alias": "its phrase is a synonym of another",
    "loose": "its thing was only put down here",
    "unprobed": "its phrase is still to be probed",
}


class Templated(Repertoire):
    """Tries the best command in view while its chance reaches a level, and else moves on.

    The level sinks until a set share of steps are such tries, so the best are tried first anywhere.
    """

    def __init__(self, search: FrontierSettings, space: Templates, rules: Rules) -> None:
        self._search, self._space, self._eliminates = search, space, search.masks("acting")
        self._verdict, self._level = rules.judge().verdict, 1.0
        self._wait = space.index("wait") if "wait" in space else None
        self._dictionary = Dictionary(rules.story)
        self.wording = Phrasing(space, self._dictionary.stem)
        self.eliminator = FactorEliminator(self.wording, space, search.ridge, float(search.beta))

    def scene(
        self, look: str, inventory: str, view: View, changes: Sequence[int], doubts: Sequence[int]
    ) -> Sight:
        # The sum is new too when a line has gone, as a troll's does.
        features = view.place, view.place + sum(changes), *changes, *doubts, *view.items
        return self.wording.scene(look, inventory, view.place, features)

    def observe(
        self, scene: Sight, action: int, outcome: Outcome, discovery: bool, moved: bool
    ) -> None:
        rejected = outcome.fault or self._verdict(outcome.reply) in REJECTIONS
        self.eliminator.observe(scene, action, Heard(outcome.reply, rejected, discovery, moved))

    def observe_repeat(self, reply: str) -> None:
        self.eliminator.replies.record_repeat(self.eliminator.pattern(reply))

    def is_stock(self, reply: str) -> bool:
        return self.eliminator.replies.is_stock(self.eliminator.pattern(reply))

    def wait_for(self, reply: str) -> int | None:
        refusal = "\n" in reply and self._verdict(reply) is Verdict.DOUBTFUL
        return self._wait if refusal and self.is_stock(reply) else None

    @property
    def _least_chance(self) -> float:
        return min(1 - self._search.threshold, self._level)

    def _admits(self, chance: Any) -> Any:
        """A chance is 1 − (estimate − width)."""
        return rule.admits(1, chance, 1 - self._least_chance)

    def pressing(self, scene: Sight, rng: Generator) -> int | None:
        if not self._eliminates:
            return None
        chance, action = self.eliminator.best(scene, rng.random(), self._least_chance)
        tries = chance > 0 and self._admits(chance)
        change = _LEVEL_RATE * (tries - self._search.frontier_try_share)
        self._level = min(1.0, max(_LEAST_LEVEL, self._level * (1 + change)))
        return action if tries else None

    def untried(self, scene: Sight, model: WorldModel, rng: Generator) -> int | None:
        return None if self._eliminates else self.eliminator.draw(scene, rng)

    def retry(self, scene: Sight, model: WorldModel, rng: Generator) -> int | None:
        """Half are probes and half the words are unseen, since no text need name a thing."""
        share = self._search.unmasked_exploration + self._search.frontier_in_view * model.stagnation
        if not self._eliminates or (uniform := rng.random()) >= share:
            return None
        if uniform < share / 2:
            return self.eliminator.draw(scene, rng, PROBE, unseen=1)
        return self.eliminator.draw(scene, rng, unseen=0.5)

    def any_admissible(self, scene: Sight, rng: Generator) -> int:
        chance, action = self.eliminator.best(scene, rng.random()) if self._eliminates else (0, 0)
        return action if chance else self.eliminator.draw(scene, rng)

    def harmless(self, scene: Sight, deadly: Collection[int]) -> int:
        """Infocom's parser lets time pass for an absent thing, but not for two nouns in a row."""
        space, words = self._space, self._dictionary.words
        absent = sorted(
            space.nouns - scene.in_room.keys() - scene.held.keys(),
            key=lambda noun: (words[space.words[noun]].adjective, noun),
        )
        probes = (space.number(PROBE, space.phrase(noun, noun)) for noun in absent)
        return next((action for action in probes if action not in deadly), 0)

    def kept(self, scene: Sight) -> np.ndarray:
        return self._admits(self.eliminator.listing(scene).chances)

    def mask(self, scene: Sight) -> np.ndarray:
        return self.kept(scene) | (not self._eliminates)

    def judge(self, scene: Sight, chosen: int | None = None) -> Shortlist:
        actions, chances, weakest = self.eliminator.listing(scene)
        mask = self._admits(chances) | (not self._eliminates)
        names, which = np.unique(weakest, return_inverse=True)
        reasons = np.array([_REASONS[name] for name in names], object)[which]
        listed = Shortlist(chances, mask, actions, np.where(mask, "", reasons))
        if chosen is None:
            return listed
        its_own: list[Any] = [1.0, True, chosen, ""]
        parts = zip(its_own, listed, strict=True)
        return Shortlist._make(np.append(first, rest[actions != chosen]) for first, rest in parts)

    def state(self) -> dict[str, Any]:
        return self.eliminator.state() | {"level": self._level}

    def load(self, state: dict[str, Any]) -> None:
        self.eliminator.load(state)
        self._level = float(state["level"])
