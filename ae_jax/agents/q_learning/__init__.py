"""AE Q-learning with a table, inside jit."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ae_jax.agents.settings import QSettings, check_mask, lane_of, unused_by_mask
from ae_jax.core.jobs import Arrays, Job
from ae_jax.core.settings import Settings, setting
from ae_jax.envs.settings import GridSettings, group_of, sizes_of
from ae_jax.errors import UserError
from ae_jax.interfaces import Agent, Judgement, Lane, Learner

_GRID = {"steps": 30_000_000, "eval_every": 50_000, "discount": 1.0}
_OWN = {"steps": 1_000_000, "eval_every": 10_000, "discount": 0.99, "noise_bound": 0.5}
_OWN["retry"] = 0.01


@dataclass(frozen=True)
class TableSettings(QSettings):
    step_decay: float = setting(
        0.0, float, "A pair's nth update has step size α/n^step_decay.", 0, 1, numeric=True
    )
    retry: float = setting(
        0.0, float, "Share of a table's steps that take what is least tried.", 0, 1, numeric=True
    )


@dataclass(frozen=True)
class QLearning(Agent):
    TASKS = ("grid", "jax_table")
    mask: str

    def group(self, settings: Settings) -> type:
        return TableSettings

    def defaults(self, given: Settings) -> dict[str, Any]:
        check_mask(self.mask, given)
        if given.task not in self.TASKS:
            raise UserError(
                "learner=q_learning needs the grid or a JAX environment with numbered states. "
                "Leave it out."
            )
        if getattr(given, "learning_rate", 0) > 1:
            raise UserError("With a table, as on the grid, learning_rate must be at most 1.")
        noise = {"noise_bound": _coin_noise_bound(given.of(GridSettings).signal_noise)}
        return (_GRID | noise if given.task == "grid" else _OWN) | {
            "learner": "q_learning",
            "learning_rate": 0.1,
            "epsilon": 0.1,
            "weight_bound": sizes_of(given).num_states ** 0.5,  # θ* has an entry in [0, 1] for each
        }

    def unused(self, settings: Settings) -> set[str]:
        retries = self.mask == "ae" and settings.task != "grid"  # the grid is the paper's
        return unused_by_mask(self.mask, settings) | (set() if retries else {"retry"})

    def lane(self, settings: Settings) -> Lane:
        sizes = sizes_of(settings)
        four_tables = 4 * 4 * sizes.num_states * sizes.num_actions
        return lane_of(settings, (TableSettings, group_of(settings)), four_tables)

    def memory(self, settings: Settings) -> int:
        return 6 * max(self.lane(settings).size, 2**24)

    def disk(self, settings: Settings) -> int:
        return 2**14 + self.lane(settings).size // 3  # Most pairs are tried a few times or never.

    def build(self, jobs: list[Job], log: Callable[[str], None]) -> Learner:
        from ae_jax.agents.q_learning.learner import TableLearner

        return TableLearner(jobs, self.lane(jobs[0].settings).size)

    def policy(self, job: Job, saved: Arrays) -> Callable[[Any], Judgement]:
        from ae_jax.agents.q_learning.learner import policy

        return policy(job, saved)


def _coin_noise_bound(chance: float) -> float:
    """Returns the least R for which a biased coin is R-sub-Gaussian (Kearns and Saul's bound)."""
    if chance in (0, 0.5, 1):
        return 0.5 if chance == 0.5 else 0.0
    # Rounded up, so that the last digit of a logarithm can't make two machines' cells differ.
    return math.ceil(1e4 * math.sqrt((0.5 - chance) / math.log(1 / chance - 1))) / 1e4
