"""How much memory a job needs, judged before anything is allocated."""

from pathlib import Path

import psutil

from ae_jax.errors import UserError
from ae_jax.runs.plan import Cell, Plan
from ae_jax.settings import GameSettings, GridSettings, GymSettings, LaneSettings, OwnSettings

_PROCESS = 450 * 2**20  # Python, JAX and its compiler
_TYPICAL_FRAMES, _TYPICAL_SITUATIONS = 200_000, 5_000_000
_MOST_SLOTS, _REMEMBERED_MASKS, _ARCHIVE = 3100, 2**28, 2**28
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def needed(cell: Cell, agents: tuple[str, ...]) -> int:
    """Returns the peak bytes of one trainer, roughly and on the high side."""
    if isinstance(cell.settings, LaneSettings | GymSettings):
        return _PROCESS + 6 * max(cell.settings.run_bytes, 2**24)
    return _PROCESS + max(_game_needs(cell, agent) for agent in agents)


def _game_needs(cell: Cell, agent: str) -> int:
    settings, actions = cell.settings_of(agent), cell.num_actions
    assert isinstance(settings, GameSettings)
    eliminator = 1000 * actions + 50 * min(settings.steps, _TYPICAL_SITUATIONS)
    if agent == "frontier":
        return eliminator + _ARCHIVE
    states = min(settings.replay, settings.steps, _TYPICAL_FRAMES * settings.frames)
    words = settings.description_words + settings.inventory_words
    filters = settings.q_filters + settings.aen_filters
    slots = min(actions, _MOST_SLOTS)
    q_rows, aen_rows = (
        slots if r else actions for r in (settings.reads_commands, agent == "shared")
    )
    parameters = q_rows * (settings.hidden or 3 * settings.q_filters)
    parameters += aen_rows * 3 * settings.aen_filters + 3 * settings.q_filters * settings.hidden
    parameters += cell.word_width * (6 * filters + 2 * settings.vocabulary)
    sampled = settings.batch * -(-settings.games // settings.update_every)
    total = 100 * settings.replay + (4 * words + 400) * states + 32 * parameters
    total += (3 * sampled + 512) * actions + 100 * settings.batch * filters
    if agent == "ae":
        features = 3 * settings.aen_filters + 1
        total += 3 * 4 * actions * features**2 + states * (actions // 8 + 4 * features)
    if agent == "shared":
        total += eliminator + 1000 * states + 2 * min(states * actions // 8, _REMEMBERED_MASKS)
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
