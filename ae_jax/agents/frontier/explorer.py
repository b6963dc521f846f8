"""The explore phase: the choice of an action, by the first rule that is drawn and offers one."""

from typing import Any

import numpy as np

from ae_jax.agents.frontier import navigation
from ae_jax.agents.frontier.episode import Episode
from ae_jax.agents.frontier.knowledge import Knowledge
from ae_jax.agents.frontier.sampling import weighted
from ae_jax.agents.frontier.world_model import ANY_PRESENCE, Effect


class Explorer:
    def __init__(self, known: Knowledge) -> None:
        self._known, self._model, self._search = known, known.model, known.search
        self._repertoire = known.repertoire

    def act(self, episode: Episode, rng: np.random.Generator) -> int | None:
        """Returns None if it has given the episode a path to follow."""
        scene = self._known.scene(episode.look, episode.inventory, episode.hidden, episode.doubts)
        action = self._repertoire.pressing(scene, rng)
        episode.pressed = action is not None
        if episode.pressed:
            return action
        search, improved, episode.improved = self._search, episode.improved, False
        wander = search.frontier_wander * (episode.view.place in self._model.mazes)
        if wander and rng.random() < wander and (ways := self._directions()):
            return ways[rng.integers(len(ways))]
        chance = search.frontier_navigate_improved if improved else search.frontier_navigate
        if rng.random() < chance and navigation.start(episode, scene, improved, self._known, rng):
            return None
        for _ in range(search.frontier_action_draws):
            action = self._pick(episode, scene, rng)
            risk = self._model.loss_risk(action)
            if not risk or rng.random() < (1 - risk) ** search.frontier_loss_aversion:
                break
        return action

    def _directions(self) -> list[int]:
        """A maze's rooms share one record, which so says nothing. Any direction may lead on."""
        objects_of = self._known.wording.objects_of
        return sorted(action for action in self._model.move_actions if not objects_of(action))

    def _pick(self, episode: Episode, scene: Any, rng: np.random.Generator) -> int:
        model, search, repertoire, action = self._model, self._search, self._repertoire, None
        new, admissible, moving, uniform = rng.random(4).tolist()
        if new < search.frontier_transfer:
            action = self._transfer(episode, scene, rng)
        if action is None and new < search.frontier_untried:
            action = repertoire.untried(scene, model, rng)
        if action is None:
            action = repertoire.retry(scene, model, rng)
        if action is not None:
            return action
        known, presence = model.effects.get(episode.view.place, {}), repertoire.wording.presence
        options = [e for e in known.values() if presence(scene, e.step.action) == e.presence]
        if admissible < search.frontier_any_admissible or not options:
            return repertoire.any_admissible(scene, rng)
        # Things to shuffle soon outnumber the exits, and would take all the steps.
        if moving < search.frontier_moves_only:
            options = [e for e in options if e.step.action in model.move_actions] or options
        effect = weighted(options, map(self._weight, options), uniform)
        effect.chosen += 1
        return effect.step.action

    def _transfer(self, episode: Episode, scene: Any, rng: np.random.Generator) -> int | None:
        """Tries once, whatever the mask says, an action that has moved or taken elsewhere."""
        model, draws = self._model, self._search.frontier_transfer_draws
        place = episode.view.place
        situation = place + sum(self._known.changes(episode.view, episode.hidden))
        for uniform in rng.random(draws).tolist() if model.transferable else ():
            action, presence = model.transferable[int(uniform * len(model.transferable))]
            if (situation, action) in model.transferred or model.knows(place, action):
                continue
            if presence in (ANY_PRESENCE, self._known.wording.presence(scene, action)):
                model.transferred.add((situation, action))
                return action
        return None

    def _weight(self, effect: Effect) -> float:
        """Prefers what is safe, reliable and seldom chosen, and leads to a little-visited place."""
        model, search, step, count = self._model, self._search, effect.step, float(effect.chosen)
        if step.next_place != step.place:
            visits = model.visits.get(step.next_place, 0)
            count = (count + search.frontier_visit_weight * visits) / 2
        weight = model.survival(step.place, step.action) ** search.frontier_death_aversion
        weight /= (1 + count) ** search.frontier_count_power
        weight *= min(1, search.frontier_least_reliability + model.reliability(effect))
        return weight * (search.frontier_loss_weight if step.loses else 1)
