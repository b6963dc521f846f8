"""The memory and disk that AE-DQN needs. `given` also has the sizes of the task and networks."""

from typing import NamedTuple

from ae_jax.agents.dqn.settings import MlpSettings, TextSettings, is_calibrated
from ae_jax.agents.settings import calibrated_bytes, shared_bandit_bytes
from ae_jax.core.settings import Settings
from ae_jax.envs.settings import sizes_of

_TYPICAL_FRAMES, _MOST_SLOTS, _REMEMBERED_MASKS = 200_000, 3100, 2**28


def of_mlp(mask: str, given: Settings) -> int:
    """The size of one run's replay, networks and bandit, and of a refit's features."""
    settings, sizes = given.of(MlpSettings), sizes_of(given)
    inputs, outputs = (
        sizes.num_states or sizes.observation_size,
        settings.hidden or settings.q_units,
    )
    features = getattr(given, "aen_features", settings.aen_units)
    parameters = inputs * (settings.q_units + features) + settings.q_units * settings.hidden
    parameters += sizes.num_actions * (outputs + features) + getattr(given, "own_parameters", 0)
    per_step = 2 * (sizes.observation_size + features) + 4
    bandit = sizes.num_actions * (features + 1) * (features + 1 + settings.batch)
    eliminator = calibrated_bytes(given) if is_calibrated(mask, given) else 4 * bandit
    return 4 * (settings.replay * per_step + 4 * parameters) + eliminator


class _TextSizes(NamedTuple):
    states: int
    words: int  # of a frame
    features: int  # of the bandit
    parameters: int


def _text_sizes(mask: str, given: Settings) -> _TextSizes:
    settings, actions = given.of(TextSettings), given.num_actions
    states = min(settings.replay, settings.steps, _TYPICAL_FRAMES * settings.frames)
    words = settings.description_words + settings.inventory_words
    filters = settings.q_filters + settings.aen_filters
    features = getattr(given, "aen_features", 3 * settings.aen_filters) + 1
    q_rows, aen_rows = (
        min(actions, _MOST_SLOTS) if reads else actions
        for reads in (settings.reads_commands, mask == "shared")
    )
    parameters = q_rows * (settings.hidden or 3 * settings.q_filters)
    parameters += aen_rows * features + 3 * settings.q_filters * settings.hidden
    parameters += given.word_width * (6 * filters + 2 * settings.vocabulary)
    parameters += getattr(given, "own_parameters", 0)
    return _TextSizes(states, words, features, parameters)


def of_text(mask: str, given: Settings) -> int:
    settings, actions = given.of(TextSettings), given.num_actions
    states, words, features, parameters = _text_sizes(mask, given)
    filters = settings.q_filters + settings.aen_filters
    sampled = settings.batch * -(-settings.games // settings.update_every)
    total = 100 * settings.replay + (4 * words + 400) * states + 32 * parameters
    total += (3 * sampled + 512) * actions + 100 * settings.batch * filters
    if mask == "ae":
        total += 3 * 4 * actions * features**2 + states * (actions // 8 + 4 * features)
    if mask == "shared":
        total += shared_bandit_bytes(given) + 1000 * states
        total += 2 * min(states * actions // 8, _REMEMBERED_MASKS)
    return total


def of_text_on_disk(mask: str, given: Settings) -> int:
    """Weights and their optimisers' state hardly compress, and a replay's states do."""
    states, _, features, parameters = _text_sizes(mask, given)
    steps = min(given.of(TextSettings).replay, given.steps)
    bandit = {"ae": 2 * given.num_actions * features**2, "shared": 100 * given.num_actions}
    return 20 * (steps + states) + 12 * parameters + bandit.get(mask, 0)
