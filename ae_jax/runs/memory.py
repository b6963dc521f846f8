"""How much memory and disk a job needs, judged before anything is allocated."""

import os
from collections.abc import Iterator
from pathlib import Path

import psutil

from ae_jax import agents
from ae_jax.core.settings import Settings
from ae_jax.envs.settings import is_game, is_own
from ae_jax.errors import UserError
from ae_jax.games.memo import MEMO_BYTES
from ae_jax.interfaces import Agent
from ae_jax.runs.plan import Plan

_PROCESS = 450 * 2**20  # Python, JAX and its compiler
# Main memory: CUDA's libraries, a context on each GPU, and room for a batch that fills one.
_CUDA, _CUDA_CONTEXT, _GPU_BATCH = 5 * 2**29, 2**29, 2**31
_OUR_CGROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def process(gpus: int = 0) -> int:
    """Returns the bytes of a trainer that has opened these GPUs, before it holds any run."""
    return _PROCESS + bool(gpus) * _CUDA + gpus * _CUDA_CONTEXT


def _agents(plan: Plan, cell: str) -> Iterator[tuple[Agent, Settings]]:
    held = plan.cells[cell]
    game = {"num_actions": held.num_actions, "word_width": held.word_width}
    for job in (plan.job(cell, name) for name in plan.agents):
        yield agents.of(job), job.settings | (game if is_game(job.settings) else {})


def needed(plan: Plan, cell: str, gpus: int = 0) -> int:
    """Returns the peak bytes of one trainer, roughly and on the high side."""
    needs = []
    for agent, settings in _agents(plan, cell):
        needs += [agent.memory(settings), gpus * _GPU_BATCH if agent.lane(settings) else 0]
    emulators = 2 * is_game(plan.cells[cell].settings)  # the second is the audit's
    return process(gpus) + max(needs) + emulators * MEMO_BYTES


def disk(plan: Plan, cell: str) -> int:
    """Returns the bytes of a finished cell's checkpoints, in the same way."""
    return len(plan.seeds) * sum(agent.disk(settings) for agent, settings in _agents(plan, cell))


def limit() -> int:
    """Returns the memory of this machine, or less in a container or a Slurm job."""
    return min([psutil.virtual_memory().total, *_cgroup_limits(), *_slurm_limits()])


def _cgroup_limits() -> Iterator[int]:
    """A limit may be set on our own group or on any above it, in either version of cgroups."""
    for line in _OUR_CGROUPS.read_text().splitlines() if _OUR_CGROUPS.exists() else ():
        _, controllers, name = line.split(":", 2)
        if not controllers:
            root, file = _CGROUPS, "memory.max"
        elif "memory" in controllers.split(","):
            root, file = _CGROUPS / "memory", "memory.limit_in_bytes"
        else:
            continue
        group = Path(name.lstrip("/"))
        for path in (root / above / file for above in (group, *group.parents)):
            if os.access(path, os.R_OK) and (text := path.read_text().strip()).isdigit():
                yield int(text)


def _slurm_limits() -> Iterator[int]:
    """Some sites enforce a job's memory by polling, with no cgroup. 0 means the whole node."""
    per_node, per_cpu, cpus = (
        int(os.environ.get(f"SLURM_{name}") or 0)
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if megabytes := per_node or per_cpu * cpus:
        yield megabytes * 2**20


def trainers_that_fit(plan: Plan) -> int:
    """Refuses a plan in which one job alone is too large for this machine."""
    name = max(plan.cells, key=lambda name: needed(plan, name))
    need = needed(plan, name)
    if need > limit():
        settings = plan.cells[name].settings
        smaller = (
            "actions, aen_filters or replay" if is_game(settings) else "grid_size or categories"
        )
        if is_own(settings):
            smaller = "replay, or the environment's observations or actions"
        raise UserError(
            f"One run{' with ' * bool(plan.axes)}{plan.label(name)} needs about {gigabytes(need)} "
            f"of memory, and this machine has {gigabytes(limit())}. Reduce {smaller}."
        )
    return max(1, min(limit(), psutil.virtual_memory().available) // need)


def gigabytes(count: int) -> str:
    return f"{count / 1e9:,.1f} GB"
