"""Spreads runs, each in a lane, over the local devices."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from ae_jax.core import forms
from ae_jax.core.indexing import read, write

_CPU_LANES, _CPU_BYTES = 8, 2**25
_DEVICE_SHARE = 16  # tables are held twice while they move, and trainers may share a device
_HOST_COPIES = 8  # a checkpoint passes through main memory, several times over


def each(function: Callable[..., Any], *axes: Any) -> Any:
    """Maps over the leading axis: all at once on an accelerator, in turn on a CPU.

    In turn, one run's tables stay in the core's cache and its loop is one scalar kernel.
    """
    if forms.on_cpu():
        return lax.map(lambda items: function(*items), axes)
    return jax.vmap(function)(*axes)


def _each_in_place(function: Callable[..., Any], knobs: Any, states: Any, used: jax.Array) -> Any:
    """As `each`, for a function that returns its state. `lax.map` would fill a second array."""
    if not forms.on_cpu():
        return each(function, knobs, states, used)

    def one_lane(lane: jax.Array, states: Any) -> Any:
        state = function(*jax.tree.map(lambda leaf: read(leaf, lane), (knobs, states, used)))
        return jax.tree.map(lambda leaf, new: write(leaf, new, lane), states, state)

    return lax.fori_loop(0, len(used), one_lane, states)


def _cpu_lanes(run_bytes: int) -> int:
    return int(np.clip(_CPU_BYTES // run_bytes, 1, _CPU_LANES))


def most_per_device(run_bytes: int, host_bytes: int) -> int:
    """`host_bytes` is the main memory that this process may use for its runs."""
    if forms.on_cpu():
        return _cpu_lanes(run_bytes)
    room = host_bytes // _HOST_COPIES // jax.local_device_count()
    # Some allocators tell no limit of their own.
    if limit := (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit"):
        room = min(room, limit // _DEVICE_SHARE)
    return max(1, room // run_bytes)


def _sharding() -> NamedSharding:
    return NamedSharding(Mesh(jax.local_devices(), "lanes"), PartitionSpec("lanes"))


def program(function: Callable[..., Any], returns_state: bool = False) -> Callable[..., Any]:
    """Compiles `function(knobs, state, used, *common)` of one lane for all lanes.

    A state that it returns takes the old one's memory.
    """
    sharding, over_lanes = _sharding(), _each_in_place if returns_state else each

    def on_device(lanes: Any, common: Any) -> Any:
        return over_lanes(lambda *lane: function(*lane, *common), *lanes)

    def on_all(knobs: Any, state: Any, used: jax.Array, *common: Any) -> Any:
        return jax.shard_map(
            on_device,
            mesh=sharding.mesh,
            in_specs=(sharding.spec, PartitionSpec()),
            out_specs=sharding.spec,
            check_vma=False,
        )((knobs, state, used), common)

    return jax.jit(on_all, donate_argnums=(1,) if returns_state else ())


class Lanes:
    """Deals `count` runs to the devices in turn. Spare lanes hold copies, which are never read."""

    def __init__(self, count: int, run_bytes: int) -> None:
        devices = jax.local_device_count()
        # A CPU skips spare lanes, so one compiled program serves any number of runs.
        depth = max(-(-count // devices), _cpu_lanes(run_bytes) if forms.on_cpu() else 1)
        runs = np.arange(count)
        self._places = runs % devices * depth + runs // devices
        self._run_in = np.zeros(devices * depth, int)
        self._run_in[self._places] = runs
        self.used = jax.device_put(np.isin(range(devices * depth), self._places), _sharding())

    def put(self, trees: Sequence[Any]) -> Any:
        stacked = jax.tree.map(lambda *x: np.stack(x), *(trees[run] for run in self._run_in))
        return jax.device_put(stacked, _sharding())

    def get(self, tree: Any) -> list[Any]:
        whole = jax.device_get(tree)
        # Copies, since on a CPU a view would keep the buffer from being donated.
        return [jax.tree.map(lambda x, at=at: x[at].copy(), whole) for at in self._places]
