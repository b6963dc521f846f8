"""A story's templates, with elimination by factor."""

from collections.abc import Collection, Sequence

from numpy.random import Generator

from ae_jax.agents.frontier.repertoire import Repertoire
from ae_jax.agents.frontier.settings import FrontierSettings
from ae_jax.agents.frontier.trajectories import View
from ae_jax.agents.frontier.world_model import WorldModel
from ae_jax.core.templates import Templates
from ae_jax.elimination.by_factors import PROBE, FactorEliminator, Heard, K
from ae_jax.elimination.phrasing import Phrasing, Sight
from ae_jax.games.dictionary import Dictionary
from ae_jax.games.game import Outcome, Rules
from ae_jax.games.signal import Verdict

_REJECTIONS = Verdict.REJECTED, Verdict.REFUSED, Verdict.QUESTION
SHARE = K("SHARE", 0.65)


class Templated(Repertoire):
    def __init__(self, search: FrontierSettings, space: Templates, rules: Rules) -> None:
        self._search, self._space, self._eliminates = search, space, search.masks("acting")
        self._verdict = rules.judge().verdict
        self.wording = Phrasing(space, Dictionary(rules.story).stem)
        self.eliminator = FactorEliminator(self.wording, space, search.ridge, float(search.beta))
        self._level = 1.0
        self._wait = space.index("wait") if "wait" in space else None

    def scene(self, look: str, inventory: str, view: View, changes: Sequence[int], doubts: Sequence[int]) -> Sight:
        return self.wording.scene(look, inventory, view.place, (view.place, *changes, *doubts, *view.items))

    def observe(
        self, scene: Sight, action: int, outcome: Outcome, discovery: bool, moved: bool
    ) -> None:
        rejected = outcome.fault or self._verdict(outcome.reply) in _REJECTIONS
        self.eliminator.observe(scene, action, Heard(outcome.reply, rejected, discovery, moved))

    def observe_repeat(self, reply: str) -> None:
        self.eliminator.replies.record_repeat(self.wording.pattern(reply))

    def is_stock(self, reply: str) -> bool:
        return self.eliminator.replies.is_stock(self.wording.pattern(reply))

    def wait_for(self, reply: str) -> int | None:
        refusal = "\n" in reply and self._verdict(reply) is Verdict.DOUBTFUL
        return self._wait if refusal and self.is_stock(reply) else None

    def pressing(self, scene: Sight, rng: Generator) -> int | None:
        if not self._eliminates:
            return None
        least = min(1 - self._search.threshold, self._level)
        chance, action = self.eliminator.best(scene, rng.random(), least)
        tries = chance >= 0.5 * least
        self._level = min(1, self._level * (1 + 0.004 * (tries - SHARE)))
        return action if tries else None

    def untried(self, scene: Sight, model: WorldModel, rng: Generator) -> int | None:
        return None if self._eliminates else self.eliminator.in_view(scene, rng)

    def retry(self, scene: Sight, model: WorldModel, rng: Generator) -> int | None:
        """Half are probes, since a thing may be there though no text names it."""
        share = self._search.unmasked_exploration + self._search.frontier_in_view * model.stagnation
        if not self._eliminates or (uniform := rng.random()) >= share:
            return None
        return self.eliminator.in_view(scene, rng, PROBE if uniform < share / 2 else None, 0.5)

    def any_admissible(self, scene: Sight, rng: Generator) -> int:
        if self._eliminates:
            return self.eliminator.best(scene, rng.random())[1]
        return self.eliminator.in_view(scene, rng)

    def harmless(self, scene: Sight, deadly: Collection[int]) -> int:
        words = range(1, len(self._space.words))
        absent = (w for w in words if w not in scene.in_room and w not in scene.held)
        probes = (self._space.number(PROBE, word) for word in absent)
        return next((action for action in probes if action not in deadly), 0)
