"""Subgoals proposed from a command's words: `tie rope to railing`, with a rope, at a railing."""

import numpy as np

from ae_jax.agents.frontier.repertoire import Repertoire
from ae_jax.agents.frontier.settings import SearchSettings
from ae_jax.agents.frontier.subgoals import Achievements, Subgoal
from ae_jax.agents.frontier.trajectories import Transition


class Proposals:
    def __init__(self, repertoire: Repertoire, search: SearchSettings) -> None:
        self._wording, self._search = repertoire.wording, search
        self._actions = repertoire.two_object_actions
        # By an object's word: the step that first took it, and the places that show it.
        self.sources: dict[int, Subgoal] = {}
        self.seen_in: dict[int, set[int]] = {}
        # By place and action: how often it was proposed, and whether it has worked.
        self.proposed: dict[tuple[int, int], int] = {}
        self.solved: set[tuple[int, int]] = set()

    def record_place(self, place: int, words: tuple[int, ...]) -> None:
        for word in words:
            self.seen_in.setdefault(word, set()).add(place)

    def record_taking(self, step: Transition, words: set[int], achieved: Achievements) -> None:
        for word in sorted(words):
            source = self.sources.setdefault(word, Subgoal(step, dict(achieved)))
            if source.step.place == step.place:
                source.reached_after(achieved)

    def _places_for(self, action: int) -> list[int]:
        """Returns where a command's fixed things are, if its others can be fetched."""
        words = self._wording.objects_of(action)
        fixed = [self.seen_in.get(word, set()) for word in words if word not in self.sources]
        return sorted(set.intersection(*fixed)) if 0 < len(fixed) < len(words) else []

    def sample(self, rng: np.random.Generator) -> Subgoal | None:
        """Returns a subgoal that has seldom been proposed. Its step `loses` the item, as it may."""
        if not self._actions:
            return None
        drawn = rng.integers(len(self._actions), size=self._search.frontier_proposal_draws)
        actions = (self._actions[n] for n in drawn.tolist())
        pairs = ((place, action) for action in actions for place in self._places_for(action))
        options = [(self.proposed.get(pair, 0), pair) for pair in pairs if pair not in self.solved]
        if not options:
            return None
        count, (place, action) = min(options, key=lambda option: option[0])
        if rng.random() * (1 + count) > self._search.frontier_proposal_tries:
            return None
        self.proposed[place, action] = count + 1
        preconditions: Achievements = {}
        for word in self._wording.objects_of(action):
            if source := self.sources.get(word):
                item = source.step.takes
                preconditions |= source.preconditions | {item: source.step}
        return Subgoal(Transition(place, action, place, loses=item), preconditions)
