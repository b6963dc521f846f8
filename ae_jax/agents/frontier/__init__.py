"""`frontier`: return to a cell of the archive, then explore, after Go-Explore."""

from collections.abc import Callable
from typing import Any

from ae_jax.agents.frontier.settings import FrontierSettings
from ae_jax.agents.settings import (
    SHARED_BOUND,
    RefitSettings,
    check_mask,
    shared_bandit_bytes,
)
from ae_jax.core.jobs import Arrays, Job
from ae_jax.core.settings import Settings
from ae_jax.games.kinds import OPEN_GAMES, TEMPLATES
from ae_jax.interfaces import Agent, Judgement, Learner

_ARCHIVE_BYTES = 2**28
_QUEST = {"games": 20, "refit_every": 200}  # each step costs a point, so all agents share a horizon
_OPEN = {"games": 50, "refit_every": 1000, "horizon": 400, "eval_every": 50_000}
_TEMPLATES = {
    "actions": TEMPLATES,
    "games": 10,  # Episodes side by side make the same tries, since none hears the others' replies.
    # A command's chance is a product of several, and few tries are of use.
    "beta": 1e-6,
    "threshold": 0.95,
    # A new place has thousands of commands to try.
    "frontier_explore_steps": 80,
    "frontier_prior_visits": 4.0,
    # Among so many, a step that matters is easily lost, and an item or a direction seldom drawn.
    "frontier_put_back": True,
    "frontier_item_novelty": 0.5,
    "frontier_wander": 0.9,
    "frontier_maze_rooms": 8,
    # Many games pay single points, which must outweigh a walk and the things in hand.
    "frontier_step_cost": 0.03,
    "frontier_least_improvement": 0.015,
    "frontier_item_bonus": 0.05,
    "frontier_rewarded_item_bonus": 0.5,
}
_OF_TEMPLATES = {"frontier_try_share"}
_OF_LISTS = {
    *("frontier_propose", "frontier_propose_by_value"),
    *("frontier_proposal_draws", "frontier_proposal_tries"),
    *("frontier_no_op_tolerance", "frontier_idle_death_cost"),
}


class Frontier(Agent):
    takes_templates = True

    def group(self, settings: Settings) -> type:
        return FrontierSettings

    def defaults(self, given: Settings) -> dict[str, Any]:
        check_mask("frontier", given)
        mask: dict[str, Any] = SHARED_BOUND | {"refit_growth": 0.05, "unmasked_exploration": 0.07}
        if getattr(given, "actions", TEMPLATES if given.task == "game" else None) == TEMPLATES:
            mask |= _TEMPLATES
        return (_OPEN if given.task in OPEN_GAMES else _QUEST) | mask

    def unused(self, settings: Settings) -> set[str]:
        others = _OF_LISTS if settings.actions == TEMPLATES else _OF_TEMPLATES
        return settings.of(RefitSettings).idle() | others

    def memory(self, settings: Settings) -> int:
        return shared_bandit_bytes(settings) + _ARCHIVE_BYTES

    def disk(self, settings: Settings) -> int:
        return 2**18 + 10 * settings.steps

    def build(self, jobs: list[Job], log: Callable[[str], None]) -> Learner:
        from ae_jax.agents.frontier.player import FrontierPlayer
        from ae_jax.loops.host import HostLoop

        return HostLoop(jobs[0], FrontierPlayer, log)

    def policy(self, job: Job, saved: Arrays) -> Callable[[Any], Judgement]:
        from ae_jax.agents.frontier.player import FrontierPlayer
        from ae_jax.envs.opening import task_of
        from ae_jax.loops.host import trained

        return trained(FrontierPlayer(job, task_of(job)), saved)
