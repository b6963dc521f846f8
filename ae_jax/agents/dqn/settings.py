"""AE-DQN's settings. `presets.py` has the defaults that depend on the task."""

from dataclasses import dataclass
from typing import Any

from ae_jax.agents.settings import NetworkSettings, QSettings, RefitSettings
from ae_jax.core.settings import setting, specs
from ae_jax.loops.settings import RoundSettings


@dataclass(frozen=True)
class DqnSettings(NetworkSettings, RefitSettings, RoundSettings, QSettings):
    q_network: str | None = setting(None, str, "The name of a user's Q.")
    dueling: bool = setting(None, bool, "Q is a state value plus an advantage.")
    optimizer: str = setting(None, str, "Q's optimiser.", words=("adam", "rmsprop"))
    optimizer_epsilon: float = setting(None, float, "Damps Q's optimiser.", 1e-12, 1e3)
    slowdown: float = setting(None, float, "At step t, Q's step size is divided by 1 + t × this.")
    aen_learning_rate: float = setting(None, float, "Step size of the AEN.", 1e-12, 1e9)
    replay: int = setting(1_000_000, int, "Steps that the replay holds.", 1, 50_000_000)
    learn_after: int = setting(None, int, "Steps before the first update.")
    update_every: int = setting(None, int, "Steps between updates.", 1)
    target_every: int = setting(None, int, "C: steps between copies to the target Q.", 1)
    epsilon_after: int = setting(0, int, "Steps for which ε stays at 1.")
    epsilon_steps: int = setting(None, int, "Steps over which ε then falls.", 1)
    valid_weight: float | str = setting(
        None,
        float,
        "Aid: a valid step's weight in the ridge regression, or `ratio`: the authors' rule.",
        1e-3,
        1e4,
        words=("ratio",),
    )


# Only the paper's eliminator has these, so to give one chooses it.
PAPERS_OWN = frozenset(
    {*specs(RefitSettings), "valid_weight", "aen_units", "aen_learning_rate"} - {"mask_in"}
)


@dataclass(frozen=True)
class MlpSettings(DqnSettings):
    """On an environment that shows numbers."""

    eliminator: str = setting(
        "paper", str, "The mask of `ae` with DQN on numbers.", words=("calibrated", "paper")
    )
    q_units: int = setting(64, int, "Units in Q's first layer.", 1, 4096)
    aen_units: int = setting(32, int, "Units in each of the AEN's two layers.", 1, 1024)
    reward_scale: float = setting(1.0, float, "Training multiplies rewards by this.", 1e-9)

    def scaled(self, rewards: Any) -> Any:
        """Returns rewards as training sees them."""
        return rewards * self.reward_scale


@dataclass(frozen=True)
class HostSettings(DqnSettings):
    """What the host-side loop adds."""

    priority: float = setting(None, float, "Exponent of prioritised replay; 0 is uniform.", 0, 1)
    idle_discount: float = setting(
        1.0, float, "A further factor on γ and the bonus, for a step that changes nothing.", 0, 1
    )
    novelty: float = setting(None, float, "Q's bonus for a new state; falls as 1/√visits.", 0, 10)
    eval_epsilon: float = setting(0.0, float, "Share of random actions in evaluations.", 0, 1)


@dataclass(frozen=True)
class GymSettings(MlpSettings, HostSettings):
    pass


@dataclass(frozen=True)
class TextSettings(HostSettings):
    preset: str = setting(
        "fast", str, "Small and quick, or the published sizes.", words=("fast", "paper")
    )
    description: str = setting(
        None, str, "The text that describes a state.", words=("look", "reply")
    )
    description_words: int = setting(None, int, "Words of description in a frame.", 2, 500)
    inventory_words: int = setting(None, int, "Words of inventory in a frame.", 1, 500)
    shows_score: bool = setting(None, bool, "The inventory starts with the score, as a word.")
    frames: int = setting(None, int, "Frames in a state.", 1, 16)
    embeddings: str = setting(
        None, str, "`learned`, a gensim model's name, or a word2vec or GloVe file."
    )
    missing_words: str = setting(
        "zero", str, "The vector of a word that `embeddings` lacks.", words=("random", "zero")
    )
    embedding_size: int = setting(16, int, "Width of learned embeddings.", 1, 1024)
    vocabulary: int = setting(None, int, "Most words told apart; later ones share one.", 16, 65_535)
    q_filters: int = setting(None, int, "Q's filters per kernel length.", 1, 4096)
    aen_filters: int = setting(None, int, "The AEN's filters per kernel length.", 1, 1024)
    reads_commands: bool = setting(
        False, bool, "Q values a command by its words, and by which of them are in view."
    )
    shields_fixed: bool = setting(False, bool, "Aid: never eliminate a quest's own commands.")
    leads: float = setting(
        0.0, float, "Aid: share of random steps that redo what once changed this place.", 0, 1
    )
    min_reward: float = setting(None, float, "Training clips rewards below this.", -1e9)
    max_reward: float = setting(None, float, "Training clips to, and divides by, this.", 1e-9)

    def scaled(self, rewards: Any) -> Any:
        return rewards.clip(self.min_reward, self.max_reward) / self.max_reward


def has_word_vectors(settings: Any) -> bool:
    """Whether a text network reads pretrained vectors."""
    return getattr(settings, "embeddings", "learned") != "learned"


def is_calibrated(mask: str, settings: Any) -> bool:
    return mask == "ae" and getattr(settings, "eliminator", None) == "calibrated"
