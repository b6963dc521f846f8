"""The trained policy: it follows the best trajectory, plans anew where that fails, and plays on."""

from ae_jax.agents.frontier import navigation
from ae_jax.agents.frontier.episode import Episode
from ae_jax.agents.frontier.knowledge import Knowledge
from ae_jax.agents.frontier.replanning import Replanner
from ae_jax.agents.frontier.trajectories import Follower, Trajectory, transition_of
from ae_jax.games.game import Outcome


class Policy:
    """For one episode. It learns nothing and draws no random number."""

    def __init__(
        self, known: Knowledge, plan: Trajectory, opening: Outcome, plays_on: bool = True
    ) -> None:
        self._known, self._replanner = known, Replanner(known.model, known.subgoals, known.search)
        self._episode = Episode(opening.look, opening.inventory, Follower(plan), replans=True)
        self._episode.score, self._action = opening.score, -1
        self._plays_on = plays_on
        self._pursued = set[int]()  # subgoals, each of which gets one try after the trajectory

    def act(self, seen: Outcome) -> int:
        """`seen` is what came of its last action, or the opening."""
        episode, known = self._episode, self._known
        unchanged = (seen.look, seen.inventory) == (episode.look, episode.inventory)
        if self._action >= 0:
            self._observe(seen)
        if unchanged and not episode.follower:
            return self._action
        while follower := episode.follower or self._to_a_subgoal():
            episode.follower = follower
            if (action := self._replanner.action(episode, follower)) is not None:
                break
            episode.follower = None
        else:
            scene = known.scene(episode.look, episode.inventory)
            action = known.repertoire.harmless(scene, known.model.deadly_actions())
        self._action = action
        return action

    def _observe(self, seen: Outcome) -> None:
        episode, subgoals, wording = self._episode, self._known.subgoals, self._known.wording
        before, scene = episode.view, wording.scene(episode.look, episode.inventory)
        episode.see(seen.look, seen.inventory)
        step = transition_of(before, self._action, episode.view, seen.score - episode.score)
        episode.score = seen.score
        if not seen.refused:
            episode.achieved |= dict.fromkeys(subgoals.achievements(step), step)
        if step.reward > 0:
            episode.collected.add(subgoals.number_of(step, wording.presence(scene, step.action)))
        if episode.follower:
            self._replanner.observe(episode, episode.follower, before, step, seen.refused)

    def _to_a_subgoal(self) -> Follower | None:
        """Heads for the most promising reward that is left, by a way on which none has died."""
        if not self._plays_on:
            return None
        episode, known = self._episode, self._known
        paths = known.model.paths_from(episode.view.place, episode.blocked)
        scene = known.scene(episode.look, episode.inventory)
        options = [
            (weight, path, number)
            for weight, path, number in navigation.to_subgoals(episode, scene, paths, 1, known)
            if number not in self._pursued
            and not any(known.model.deaths(step.place, step.action) for step in path)
        ]
        if not options:
            return None
        _, path, number = max(options)
        self._pursued.add(number)
        return Follower(path)
