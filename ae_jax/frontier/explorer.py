"""The choice of a command while exploring."""

import numpy as np

from ae_jax.frontier import trips
from ae_jax.frontier.atlas import ANY_PRESENCE, Effect
from ae_jax.frontier.draws import weighted
from ae_jax.frontier.episode import Episode
from ae_jax.frontier.knowledge import Knowledge
from ae_jax.settings import GameSettings
from ae_jax.sharing.wording import ABSENT, Scene

# The chance of each kind of step, if the kinds before it were not chosen or had nothing to offer
_TRIP, _STAPLE, _UNTRIED, _WHEN_STUCK, _ANY_ADMISSIBLE = 0.1, 0.5, 0.8, 0.5, 0.1
_EAGER_TRIP = 0.4
_MOVING = 0.35  # of the known effects
_PUTTING_DOWN, _LEAST_RELIABILITY = 0.2, 0.05
_STAPLE_DRAWS, _SECOND_THOUGHTS, _CAUTION = 8, 4, 5


class Explorer:
    def __init__(self, settings: GameSettings, known: Knowledge) -> None:
        self._known, self._atlas, self._eliminator = known, known.atlas, known.eliminator
        self._eliminates = settings.masks("acting")
        self._retries = settings.unmasked_exploration

    def mask(self, scene: Scene) -> np.ndarray:
        mask = self._eliminator.mask(scene)
        return mask | (not (self._eliminates and mask.any()))

    def act(self, episode: Episode, rng: np.random.Generator) -> int | None:
        """Returns None if it sends the episode on a trip."""
        scene = self._known.scene(episode.look, episode.inventory, episode.unseen)
        eager, episode.eager = episode.eager, False
        trip = rng.random() < (_EAGER_TRIP if eager else _TRIP)
        if trip and trips.set_out(episode, scene, eager, self._known, rng):
            return None
        for _ in range(_SECOND_THOUGHTS):
            action = self._pick(episode.view.place, scene, rng)
            recklessness = self._atlas.recklessness(action)
            if not recklessness or rng.random() < (1 - recklessness) ** _CAUTION:
                break
        return action

    def _pick(self, place: int, scene: Scene, rng: np.random.Generator) -> int:
        untried, retry, stuck, admissible, moving, mark = rng.random(6).tolist()
        if untried < _STAPLE and (staple := self._staple(place, scene, rng)) is not None:
            return staple
        if untried < _UNTRIED:
            for action in self._eliminator.untried(scene, rng, self._eliminates):
                if mark * self._atlas.idle.get(action, 0) ** 2 < 1 / 2:
                    return action
        if self._eliminates and retry < self._retries:
            return self._eliminator.retry(scene, self._eliminator.mask(scene), rng)
        presences = self._known.wording.presences(scene)
        if stuck < _WHEN_STUCK * self._atlas.stagnation:
            # A command may need something that it does not name, as `fill lamp` needs oil.
            (in_view,) = (presences < ABSENT).nonzero()
            if len(in_view):
                return int(in_view[int(mark * len(in_view))])
        known = self._atlas.effects.get(place, {}).values()
        listed = presences.data  # it is read much faster than an array
        options = [effect for effect in known if listed[effect.leg.action] == effect.presence]
        if admissible < _ANY_ADMISSIBLE or not options:
            (kept,) = self.mask(scene).nonzero()
            return int(kept[int(mark * len(kept))])
        # Things to shuffle soon outnumber the ways out, and would take all the steps.
        if moving < _MOVING:
            options = [e for e in options if e.leg.action in self._atlas.movers] or options
        effect = weighted(options, map(self._appeal, options), mark)
        effect.chosen += 1
        return effect.leg.action

    def _staple(self, place: int, scene: Scene, rng: np.random.Generator) -> int | None:
        """Tries once, whatever the mask says, what has led on or taken something elsewhere."""
        atlas = self._atlas
        for mark in rng.random(_STAPLE_DRAWS).tolist() if atlas.staples else ():
            action, presence = atlas.staples[int(mark * len(atlas.staples))]
            if (scene.place, action) in atlas.staples_tried or atlas.knows(place, action):
                continue
            if presence in (ANY_PRESENCE, self._known.wording.presence(scene, action)):
                atlas.staples_tried.add((scene.place, action))
                return action
        return None

    def _appeal(self, effect: Effect) -> float:
        """Prefers what is safe and sure, has seldom been done, and leads somewhere little known."""
        leg, done = effect.leg, float(effect.chosen)
        if leg.after != leg.place:
            done = (done + self._atlas.explored.get(leg.after, 0) / 8) / 2
        appeal = self._atlas.safety(leg.place, leg.action) ** 2 / (1 + done) ** 0.5
        appeal *= min(1, _LEAST_RELIABILITY + self._atlas.reliability(effect))
        return appeal * (_PUTTING_DOWN if leg.loses else 1)
