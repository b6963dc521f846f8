"""How much memory a job needs, judged before anything is allocated."""

from pathlib import Path

import psutil

from ae_jax.errors import UserError
from ae_jax.runs.plan import Cell, Plan
from ae_jax.settings import GameSettings, GridSettings, GymSettings, LaneSettings, OwnSettings

_PROCESS = 450 * 2**20  # Python, JAX and its compiler
_TYPICAL_FRAMES = 200_000
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def needed(cell: Cell, agents: tuple[str, ...]) -> int:
    """Returns the peak bytes of one trainer, roughly and on the high side."""
    settings = cell.settings
    if isinstance(settings, LaneSettings | GymSettings):
        return _PROCESS + 6 * max(settings.run_bytes, 2**24)
    assert isinstance(settings, GameSettings)
    actions = cell.num_actions
    states = min(settings.replay, settings.steps, _TYPICAL_FRAMES * settings.frames)
    words = settings.description_words + settings.inventory_words
    filters = settings.q_filters + settings.aen_filters
    outputs = (settings.hidden or 3 * settings.q_filters) + 3 * settings.aen_filters
    parameters = actions * outputs + cell.word_width * (6 * filters + 2 * settings.vocabulary)
    parameters += 3 * settings.q_filters * settings.hidden
    sampled = settings.batch * -(-settings.games // settings.update_every)
    total = _PROCESS + 100 * settings.replay + (4 * words + 400) * states + 32 * parameters
    total += (3 * sampled + 512) * actions + 100 * settings.batch * filters
    if "ae" in agents:
        features = 3 * settings.aen_filters + 1
        total += 3 * 4 * actions * features**2 + states * (actions // 8 + 4 * features)
    return total


def limit() -> int:
    contained = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    total = psutil.virtual_memory().total
    return min(total, int(contained)) if contained.isdigit() else total


def trainers_that_fit(plan: Plan) -> int:
    """Refuses a plan in which one job alone is too large for this machine."""
    name = max(plan.cells, key=lambda name: needed(plan.cells[name], plan.agents))
    need = needed(plan.cells[name], plan.agents)
    if need > limit():
        grid = isinstance(plan.cells[name].settings, GridSettings)
        smaller = "grid_size or categories" if grid else "actions, aen_filters or replay"
        if isinstance(plan.cells[name].settings, OwnSettings):
            smaller = "replay, or the environment's observations or actions"
        raise UserError(
            f"One run{' with ' * bool(plan.axes)}{plan.label(name)} needs about {gigabytes(need)} "
            f"of memory, and this machine has {gigabytes(limit())}. Reduce {smaller}."
        )
    return max(1, min(limit(), psutil.virtual_memory().available) // need)


def gigabytes(count: int) -> str:
    return f"{count / 1e9:,.1f} GB"
