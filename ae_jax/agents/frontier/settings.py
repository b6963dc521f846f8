"""Every constant of `frontier`'s search."""

from dataclasses import dataclass

from ae_jax.agents.settings import BoundSettings, RefitSettings
from ae_jax.core.settings import setting
from ae_jax.loops.settings import RoundSettings


@dataclass(frozen=True)
class SearchSettings:
    # Episodes
    frontier_explore_steps: int = setting(
        40, int, "Steps of exploration after a return, a new cell or a reward.", 1, 100_000
    )
    frontier_return_per_explore: int = setting(
        3, int, "Steps of a return that earn one more step of exploration.", 1, 100_000
    )
    frontier_overvisited: float = setting(
        3.0, float, "Multiple of the mean visits at which a place's steps count twice.", 0.01, 1e6
    )
    frontier_doubts: int = setting(
        3, int, "Most steps with no visible effect that are kept before a discovery.", 1, 1000
    )
    frontier_trial: float = setting(
        0.12, float, "Share of episodes that try a candidate for the evaluation policy.", 0.001, 1
    )
    frontier_propose: float = setting(
        0.15, float, "Chance that another episode tries a proposed subgoal.", 0, 1
    )
    frontier_novelty: float = setting(
        0.5, float, "Chance that a cell is selected by novelty, and not by value.", 0, 1
    )

    # The archive
    frontier_survival_bonus: float = setting(
        20.0, float, "Points of a trajectory's value for being sure to survive.", 0, 1e6
    )
    frontier_step_cost: float = setting(
        0.1, float, "Points off a trajectory's value for each step.", 0, 1e6
    )
    frontier_item_bonus: float = setting(
        0.15, float, "Points of value for each item carried.", 0, 1e6
    )
    frontier_rewarded_item_bonus: float = setting(
        1.5, float, "More points for an item whose taking was rewarded.", 0, 1e6
    )
    frontier_least_improvement: float = setting(
        0.05, float, "Gain in value that replaces a cell's trajectory.", 0, 1e6
    )
    frontier_failure_factor: float = setting(
        0.9, float, "Factor on a trajectory's value for each failed return.", 0, 1
    )
    frontier_failure_decay: float = setting(
        0.5, float, "Factor on the count of failed returns when one succeeds.", 0, 1
    )
    frontier_temperature: float = setting(
        0.04,
        float,
        "Selection by value has a temperature of 1 plus this share of the best value.",
        0,
        100,
    )
    frontier_prior_visits: float = setting(
        30.0, float, "Visits added to each count in weighing by novelty.", 0.01, 1e6
    )
    frontier_item_novelty: float = setting(
        0.0, float, "Exponent on the share of steps that held an item, in its cells' visits.", 0, 10
    )
    frontier_put_back: bool = setting(
        False, bool, "Whether a failed first return gets its dropped steps back."
    )
    frontier_cell_batch: int = setting(
        16, int, "Cells of each kind that are selected at a time.", 1, 10_000
    )

    # Mutations
    frontier_shorten: float = setting(
        0.5, float, "Chance that a return with no inserted subgoal is shortened.", 0, 1
    )
    frontier_last_cut: float = setting(
        0.4, float, "Chance that a cut is a shortening's last.", 0.01, 1
    )
    frontier_cut_power: float = setting(
        0.6, float, "Exponent on a cut's uniform position. Below 1 favours the end.", 0.1, 10
    )
    frontier_cut_one_step: float = setting(
        0.7, float, "Chance that a cut at an interaction drops only that step.", 0, 1
    )
    frontier_cut_longest: float = setting(
        0.5, float, "Chance that a cut takes the furthest shortcut, and not any.", 0, 1
    )
    frontier_splice: float = setting(
        0.3,
        float,
        "Chance that a return by novelty goes on along a trajectory of high value.",
        0,
        1,
    )
    frontier_splice_slack: float = setting(
        2.0, float, "Most steps by which a splice's path exceeds the shortest.", 0, 1e6
    )
    frontier_splice_late: float = setting(
        0.1, float, "Chance that a splice may join after an uncollected reward.", 0, 1
    )
    frontier_insert: float = setting(
        0.5, float, "Chance that a return by value inserts a subgoal that it lacks.", 0, 1
    )
    frontier_insert_floor: float = setting(
        0.05, float, "Total weight of subgoals below which insertions get rarer.", 0, 1e6
    )
    frontier_reward_power: float = setting(
        0.5, float, "Exponent on a subgoal's reward in its weight for insertion.", 0, 10
    )
    frontier_success_power: float = setting(
        1.5, float, "Exponent on a subgoal's success rate in its weight.", 0, 10
    )
    frontier_skip_preconditions: float = setting(
        0.6, float, "An insertion skips preconditions with this chance, half of it, or none.", 0, 1
    )
    frontier_disorder_cost: float = setting(
        4.0, float, "Cost, in steps, of inserting a precondition out of order.", 0, 1e6
    )
    frontier_no_path_cost: float = setting(
        100.0, float, "Cost, in steps, of a detour that the map has no path for.", 0, 1e6
    )
    frontier_detour_noise: float = setting(
        0.5, float, "σ of the log-normal noise on a detour's cost.", 0, 10
    )

    # Proposed subgoals
    frontier_proposal_draws: int = setting(
        32, int, "Commands that are sampled for one proposal.", 1, 10_000
    )
    frontier_proposal_tries: int = setting(
        4, int, "Tries after which a proposal gets rarer.", 1, 100_000
    )
    frontier_propose_by_value: float = setting(
        0.5,
        float,
        "Chance that a proposal extends a cell of high value, not its own place's.",
        0,
        1,
    )

    # Following and replanning
    frontier_max_repeats: int = setting(
        12, int, "Most repeats of an interaction whose effect does not show.", 0, 100_000
    )
    frontier_max_backtracks: int = setting(
        3, int, "Most times to redo the interaction before a blocked move.", 0, 100_000
    )
    frontier_max_blocked: int = setting(
        6, int, "Failed moves beyond which an episode stops replanning.", 0, 100_000
    )
    frontier_max_drops: int = setting(3, int, "Most items to put down for one subgoal.", 0, 100_000)
    frontier_death_cost: float = setting(
        50.0, float, "Cost of a death on the map, in tries of the move.", 0, 1e6
    )

    # Navigation
    frontier_navigate: float = setting(
        0.1, float, "Chance that a step of exploration starts a navigation.", 0, 1
    )
    frontier_navigate_improved: float = setting(
        0.4, float, "That chance just after a return by value has scored.", 0, 1
    )
    frontier_navigate_to_subgoal: float = setting(
        0.5, float, "Chance that a navigation looks for a subgoal first.", 0, 1
    )
    frontier_navigate_floor: float = setting(
        0.05, float, "Total weight of subgoals below which a place gets likelier.", 0, 1e6
    )
    frontier_distance_power: float = setting(
        2.0, float, "Exponent by which distance lowers a destination's weight.", 0, 10
    )
    frontier_improved_distance_power: float = setting(
        1.0, float, "That exponent just after a return by value has scored.", 0, 10
    )
    frontier_unmet_factor: float = setting(
        0.3, float, "Factor on a subgoal's weight for each unmet precondition.", 0, 1
    )
    frontier_max_unmet: int = setting(3, int, "Most unmet preconditions that count.", 0, 1000)

    # Exploration, with its rules in their order
    frontier_try_share: float = setting(
        0.65, float, "Templates: share of steps that try the best command in view.", 0.01, 0.99
    )
    frontier_wander: float = setting(
        0.0, float, "Chance that a step in a maze takes a direction at random.", 0, 1
    )
    frontier_transfer: float = setting(
        0.5, float, "Chance to try an action that has moved or taken elsewhere.", 0, 1
    )
    frontier_transfer_draws: int = setting(
        8, int, "Such actions that are sampled to find one that is new here.", 1, 10_000
    )
    frontier_untried: float = setting(
        0.8,
        float,
        "Chance to try an untried admissible action. It shares the transfer's draw.",
        0,
        1,
    )
    frontier_no_op_tolerance: float = setting(
        0.5, float, "An action that did nothing n times is tried with chance this/n².", 1e-6, 1e6
    )
    frontier_in_view: float = setting(
        0.5, float, "Chance, times stagnation, of any action whose objects are in view.", 0, 1
    )
    frontier_any_admissible: float = setting(
        0.1, float, "Chance of any admissible action, and not one with a known effect.", 0, 1
    )
    frontier_moves_only: float = setting(
        0.35, float, "Chance that the known effects are narrowed to moves.", 0, 1
    )
    frontier_count_power: float = setting(
        0.5, float, "Exponent by which an effect's count lowers its weight.", 0, 10
    )
    frontier_visit_weight: float = setting(
        0.125, float, "What a visit to a move's destination weighs in the move's count.", 0, 1000
    )
    frontier_least_reliability: float = setting(
        0.05, float, "Added to an effect's success rate in its weight.", 0, 1
    )
    frontier_loss_weight: float = setting(
        0.2, float, "Factor on the weight of an effect that gives up an item.", 0, 1000
    )
    frontier_maze_rooms: int = setting(
        4, int, "Rooms that a maze is taken to have, which share its visits.", 1, 10_000
    )

    # Dangers
    frontier_death_aversion: float = setting(
        2.0, float, "Exponent on the chance of survival in an effect's weight.", 0, 100
    )
    frontier_death_retries: int = setting(
        3, int, "Deaths by an action in a place before the eliminator hears of it.", 0, 100_000
    )
    frontier_blame_steps: int = setting(
        12, int, "Steps within which a death is blamed on giving up an item.", 0, 100_000
    )
    frontier_prior_losses: float = setting(
        3.0, float, "Safe tries added in estimating the risk of giving up an item.", 1, 1e6
    )
    frontier_loss_aversion: int = setting(
        5, int, "An action with that risk is kept with chance (1 − risk)^this.", 0, 50
    )
    frontier_action_draws: int = setting(
        4, int, "Most draws of an action. The last is kept whatever its risk.", 1, 1000
    )

    # The evaluation policy
    frontier_candidates: int = setting(
        4, int, "Trajectories that compete to be the evaluation policy.", 2, 1000
    )
    frontier_least_trials: int = setting(
        3, int, "Trials before a candidate is judged by its mean.", 1, 100_000
    )
    frontier_idle_death_cost: float = setting(
        4.0, float, "Penalty on actions that have killed, in choosing one to idle with.", 0, 1e6
    )


@dataclass(frozen=True)
class FrontierSettings(SearchSettings, RefitSettings, BoundSettings, RoundSettings):
    pass
