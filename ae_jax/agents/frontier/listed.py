"""A list of commands, with the bandit of `shared`."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.random import Generator

from ae_jax.agents.frontier.repertoire import Repertoire
from ae_jax.agents.frontier.settings import FrontierSettings
from ae_jax.agents.frontier.trajectories import View
from ae_jax.agents.frontier.world_model import WorldModel
from ae_jax.elimination.by_words import WordEliminator
from ae_jax.elimination.choice import masked_draw, never_empty
from ae_jax.elimination.wording import ABSENT, Scene, Wording
from ae_jax.games.dictionary import Dictionary
from ae_jax.games.game import Outcome
from ae_jax.interfaces import Judgement


class Listed(Repertoire):
    def __init__(
        self, search: FrontierSettings, commands: Sequence[str], words: Dictionary
    ) -> None:
        self._search, self._eliminates = search, search.masks("acting")
        self.wording = wording = Wording(commands, words.stem)
        bound = float(search.beta), search.threshold, search.ridge
        self.eliminator = WordEliminator(wording, *bound)
        self.two_object_actions = [n for n in range(len(wording)) if wording.objects_of(n)[1:]]

    def scene(
        self, look: str, inventory: str, view: View, changes: Sequence[int], doubts: Sequence[int]
    ) -> Scene:
        return Scene(str(view.place + sum(changes)), *self.wording.scene(look, inventory)[1:])

    def observe(
        self, scene: Scene, action: int, outcome: Outcome, discovery: bool, moved: bool
    ) -> None:
        self.eliminator.observe([scene], [action], [outcome.refused or outcome.fault])

    def untried(self, scene: Scene, model: WorldModel, rng: Generator) -> int | None:
        uniform, tolerance = rng.random(), self._search.frontier_no_op_tolerance
        actions = self.eliminator.untried(scene, rng, self._eliminates)
        return next((a for a in actions if uniform * model.no_ops.get(a, 0) ** 2 < tolerance), None)

    def retry(self, scene: Scene, model: WorldModel, rng: Generator) -> int | None:
        retry, stuck, uniform = rng.random(3).tolist()
        if self._eliminates and retry < self._search.unmasked_exploration:
            return self.eliminator.retry(scene, self.eliminator.mask(scene), rng)
        # A command may need something that it does not name, as `fill lamp` needs oil.
        if stuck < self._search.frontier_in_view * model.stagnation:
            in_view = self.wording.presences(scene) < ABSENT
            return masked_draw(uniform, in_view) if in_view.any() else None
        return None

    def kept(self, scene: Scene) -> np.ndarray:
        return self.eliminator.mask(scene)

    def judge(self, scene: Scene, chosen: int) -> Judgement:
        actions = np.arange(len(self.wording))
        _, *bounds = self.eliminator.judge(scene, actions)
        is_chosen = actions == chosen
        return Judgement(is_chosen.astype(np.float32), self.mask(scene) | is_chosen, *bounds)

    def mask(self, scene: Scene) -> np.ndarray:
        return never_empty(self.eliminator.mask(scene) & self._eliminates)

    def any_admissible(self, scene: Scene, rng: Generator) -> int:
        return masked_draw(rng.random(), self.mask(scene))

    def harmless(self, scene: Scene, deadly: Collection[int]) -> int:
        estimate = self.eliminator.judge(scene, np.arange(len(self.wording))).estimate
        harmless = estimate + (self.wording.presences(scene) >= ABSENT)
        harmless[list(deadly)] -= self._search.frontier_idle_death_cost
        return int(harmless.argmax())
