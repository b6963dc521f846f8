"""Repairs a follower's plan where it has gaps or a step fails."""

from ae_jax.agents.frontier.episode import Episode
from ae_jax.agents.frontier.settings import SearchSettings
from ae_jax.agents.frontier.subgoals import Subgoals
from ae_jax.agents.frontier.trajectories import Follower, Transition, View, is_waypoint
from ae_jax.agents.frontier.world_model import ANYWHERE, WorldModel


class Replanner:
    def __init__(self, model: WorldModel, subgoals: Subgoals, search: SearchSettings) -> None:
        self._model, self._subgoals, self._search = model, subgoals, search

    def action(self, episode: Episode, follower: Follower, uniform: float = 0) -> int | None:
        """Returns None when the plan is over."""
        if episode.overloaded:
            episode.overloaded = False
            drops = self._subgoals.drops_for(episode.view.items)
            follower.repair = drops[int(uniform * len(drops))]
        if episode.replans and len(episode.blocked) <= self._search.frontier_max_blocked:
            self._rejoin(episode, follower)
        return follower.action(episode.view)

    def _rejoin(self, episode: Episode, follower: Follower) -> None:
        """Leads a follower that is off its plan to the next waypoint that the map can reach."""
        plan, index, place = follower.plan, follower.index, episode.view.place
        if index == len(plan) or plan[index].place == place:
            return
        paths = self._model.paths_from(place, episode.blocked)
        for n in range(index, len(plan)):
            if (is_waypoint(plan[n]) or n == len(plan) - 1) and plan[n].place in paths:
                follower.plan = plan[:index] + paths[plan[n].place][1] + plan[n:]
                return

    def observe(
        self, episode: Episode, follower: Follower, before: View, step: Transition, refused: bool
    ) -> None:
        index, repairing = follower.index, follower.repair >= 0
        follower.observe(before, episode.view, refused, self._search)
        if repairing or follower.index <= index:
            return
        planned = follower.plan[index]
        if planned.place != planned.next_place != step.next_place:
            end = ANYWHERE if step.next_place == step.place else planned.next_place
            episode.blocked.append((planned.place, planned.action, end))
        elif planned.takes and planned.reward > step.reward and episode.drops_left:
            # An item that cannot be taken may be too heavy: put something down, and try again.
            episode.drops_left -= 1
            episode.overloaded = bool(self._subgoals.drops_for(episode.view.items))
            follower.index -= episode.overloaded
