"""Navigation while exploring: by the map, to an uncollected subgoal or a little-visited place."""

from collections.abc import Iterator
from typing import Any

from numpy.random import Generator

from ae_jax.agents.frontier.episode import Episode
from ae_jax.agents.frontier.knowledge import Knowledge
from ae_jax.agents.frontier.sampling import weighted
from ae_jax.agents.frontier.trajectories import Follower, Trajectory
from ae_jax.agents.frontier.world_model import Paths
from ae_jax.elimination.wording import HELD

Option = tuple[float, Trajectory, int | None]  # a weight, a path, and the number of its subgoal


def start(episode: Episode, scene: Any, far: bool, known: Knowledge, rng: Generator) -> bool:
    """Returns whether it found a destination. With `far` it goes further, but only to a subgoal."""
    search, paths = known.search, known.model.paths_from(episode.view.place, episode.blocked)
    to_subgoal, floor, uniform = rng.random(3).tolist()
    options: list[Option] = []
    if far or to_subgoal < search.frontier_navigate_to_subgoal:
        power = search.frontier_improved_distance_power if far else search.frontier_distance_power
        options = list(to_subgoals(episode, scene, paths, power, known))
    if sum(option[0] for option in options) <= search.frontier_navigate_floor * floor:
        options = [] if far else list(_to_places(paths, known))
    if not options:
        return False
    _, path, subgoal = weighted(options, (option[0] for option in options), uniform)
    # The trajectory so far tells the follower what opened a way before.
    episode.follower = Follower((*episode.trajectory, *path), len(episode.trajectory))
    episode.replans, episode.baseline = True, episode.score
    if subgoal is not None:
        known.subgoals.known[subgoal].in_exploration.tries += 1
        episode.aim_for(subgoal, episode.score, search.frontier_max_drops)
    return True


def to_subgoals(
    episode: Episode, scene: Any, paths: Paths, distance_power: float, known: Knowledge
) -> Iterator[tuple[float, Trajectory, int]]:
    for number, goal in known.subgoals.uncollected(episode.collected):
        step, search = goal.step, known.search
        held = known.wording.presence(scene, step.action) & HELD
        if step.place in paths and held == goal.presence & HELD:
            cost, path = paths[step.place]
            unmet = len(goal.preconditions.keys() - episode.achieved.keys())
            weight = step.reward * goal.in_exploration.success_rate**search.frontier_success_power
            weight *= search.frontier_unmet_factor ** min(search.frontier_max_unmet, unmet)
            yield weight / (1 + cost) ** distance_power, (*path, step), number


def _to_places(paths: Paths, known: Knowledge) -> Iterator[Option]:
    for place, (cost, path) in paths.items():
        if path:
            visits = known.search.frontier_prior_visits + known.model.visits.get(place, 0)
            yield 1 / (visits * cost**known.search.frontier_distance_power), path, None
