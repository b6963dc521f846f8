"""AE-DQN. Start with `algorithm.py`; `compiled.py` and `host.py` put it into the two loops."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ae_jax.agents.dqn import memory, presets
from ae_jax.agents.dqn.settings import (
    PAPERS_OWN,
    GymSettings,
    MlpSettings,
    TextSettings,
    has_word_vectors,
    is_calibrated,
)
from ae_jax.agents.settings import RefitSettings, check_mask, lane_of, unused_by_mask
from ae_jax.core.jobs import Arrays, Job
from ae_jax.core.settings import Settings, specs
from ae_jax.envs.settings import group_of, is_game
from ae_jax.errors import UserError
from ae_jax.games.kinds import QUESTS
from ae_jax.interfaces import Agent, Judgement, Lane, Learner


@dataclass(frozen=True)
class Dqn(Agent):
    mask: str

    def group(self, settings: Settings) -> type:
        if is_game(settings):
            return TextSettings
        return GymSettings if settings.task == "gymnasium" else MlpSettings

    def defaults(self, given: Settings) -> dict[str, Any]:
        check_mask(self.mask, given)
        text = is_game(given)
        found = presets.text_defaults(self.mask, given) if text else presets.mlp_defaults(given)
        whole: Any = (Settings(**found) | vars(given)).of(self.group(given))
        if whole.replay < whole.games:
            raise UserError(f"replay must be at least games = {whole.games}.")
        if text and whole.min_reward >= whole.max_reward:
            raise UserError("min_reward must be below max_reward.")
        if not text and whole.eliminator == "calibrated" and whole.beta == "theory":
            raise UserError("beta=theory needs eliminator=paper.")
        return found | {"learner": "dqn"}

    def unused(self, settings: Settings) -> set[str]:
        own: Any = settings.of(self.group(settings))
        aen = {"aen_filters", "aen_units"}
        where = [
            (self.mask in ("vanilla", "oracle"), {*aen, "aen_network", "aen_learning_rate"}),
            (self.mask != "ae", {"valid_weight", "shields_fixed", "eliminator"}),
            (is_calibrated(self.mask, settings), PAPERS_OWN),
            (settings.task not in QUESTS, {"shields_fixed"}),
            (own.q_network, {"q_filters", "q_units", "hidden", "dueling", "reads_commands"}),
            (own.aen_network, aen),
            (
                own.optimizer not in specs(MlpSettings)["optimizer"].words,
                {"learning_rate", "optimizer_epsilon", "slowdown"},
            ),
            (has_word_vectors(own), {"embedding_size"}),
            (not has_word_vectors(own), {"missing_words"}),
        ]
        idle = unused_by_mask(self.mask, settings) | settings.of(RefitSettings).idle()
        return idle.union(*(names for condition, names in where if condition))

    def lane(self, settings: Settings) -> Lane | None:
        if self.group(settings) is not MlpSettings:
            return None
        groups = MlpSettings, group_of(settings)
        size = memory.of_mlp(self.mask, settings)
        # The other masks share the paper's program.
        shown = settings | ({} if is_calibrated(self.mask, settings) else {"eliminator": "paper"})
        return lane_of(shown, groups, size, "learning_rate")

    def memory(self, settings: Settings) -> int:
        if is_game(settings):
            return memory.of_text(self.mask, settings)
        return 6 * max(memory.of_mlp(self.mask, settings), 2**24)

    def disk(self, settings: Settings) -> int:
        return (memory.of_text_on_disk if is_game(settings) else memory.of_mlp)(self.mask, settings)

    def build(self, jobs: list[Job], log: Callable[[str], None]) -> Learner:
        if lane := self.lane(jobs[0].settings):
            from ae_jax.agents.dqn.compiled import CompiledDqn

            return CompiledDqn(jobs, lane)
        from ae_jax.agents.dqn.gym import GymPlayer
        from ae_jax.agents.dqn.host import DqnPlayer
        from ae_jax.loops.host import HostLoop

        settings = jobs[0].settings
        papers = self.mask == "ae" and not is_calibrated(self.mask, settings)
        return HostLoop(jobs[0], DqnPlayer if papers or is_game(settings) else GymPlayer, log)

    def policy(self, job: Job, saved: Arrays) -> Callable[[Any], Judgement]:
        from ae_jax.agents.dqn.inference import policy

        return policy(job, saved)
