"""A pure-JAX `World` as an `Environment`, for agents that run on the host."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ae_jax.core.bits import scramble
from ae_jax.envs.arrays import Outcome
from ae_jax.envs.pure import LAYOUT, World, key_for, valid_now


def _bits(seed: jax.Array, age: jax.Array) -> jax.Array:
    return scramble(scramble(seed, jnp.arange(2)), age)


def _begin(world: World, layout: Any, slot: Any, seed: jax.Array) -> Any:
    env, s_t = world.reset(layout, _bits(seed.astype(jnp.uint32), jnp.int32(0)))
    return (env, seed.astype(jnp.uint32), jnp.int32(0)), (jnp.atleast_1d(s_t),)


def _step(world: World, layout: Any, slot: Any, action: jax.Array) -> Any:
    env, seed, age = slot
    env, s_t, r_t, refused, terminal, over, won = world.step(
        layout, env, action, _bits(seed, age + 1)
    )
    return (env, seed, age + 1), (
        jnp.atleast_1d(s_t),
        r_t,
        refused,
        terminal,
        won,
        over & ~terminal,
    )


@functools.partial(jax.jit, static_argnums=(0, 1))
def _in_slots(function: Any, world: World, layout: Any, slots: Any, numbers: jax.Array) -> Any:
    """Every call has all slots, so that it compiles once. Those with the number -1 stand still."""

    def one(slot: Any, number: jax.Array) -> Any:
        after, shown = function(world, layout, slot, jnp.maximum(number, 0))
        return jax.tree.map(functools.partial(jnp.where, number >= 0), after, slot), shown

    return jax.vmap(one)(slots, numbers)


@functools.partial(jax.jit, static_argnums=0)
def _refusals(world: World, layout: Any, slots: Any, index: int, actions: jax.Array) -> jax.Array:
    env, seed, age = jax.tree.map(lambda leaf: leaf[index], slots)
    return ~valid_now(
        world, layout, env, actions, jnp.tile(_bits(seed, age + 1), (len(actions), 1))
    )


class Hosted:
    faults, can_probe = 0, True

    def __init__(self, world: World, slots: int, seed: int, signal_noise: float = 0.0) -> None:
        self._world, self._count = world, slots
        self._layout = world.layout(key_for(seed, LAYOUT), jnp.float32(signal_noise))
        begin = functools.partial(_begin, world, self._layout, None)
        self._slots = jax.vmap(begin)(jnp.zeros(slots, jnp.int32))[0]

    def _call(self, function: Any, slots: Sequence[int], numbers: Sequence[int]) -> list[Outcome]:
        spread, chosen = np.full(self._count, -1, np.int32), np.asarray(slots, int)
        spread[chosen] = numbers
        self._slots, shown = _in_slots(function, self._world, self._layout, self._slots, spread)
        rows, *others = (np.asarray(column)[chosen] for column in shown)
        return list(map(Outcome, rows, *(column.tolist() for column in others), strict=True))

    def reset(self, slots: Sequence[int], seeds: Sequence[int]) -> list[Outcome]:
        return self._call(_begin, slots, seeds)

    def submit(self, slots: Sequence[int], commands: Sequence[int]) -> None:
        self._outcomes = self._call(_step, slots, commands)

    def collect(self) -> list[Outcome]:
        return self._outcomes

    def probe(self, slot: int, commands: Sequence[int]) -> Callable[[], np.ndarray]:
        actions = np.array(commands, np.int32)
        refusals = _refusals(self._world, self._layout, self._slots, slot, actions)
        return lambda: np.asarray(refusals)

    def snapshot(self) -> Any:
        return {"layout": self._layout, "slots": self._slots}

    def restore(self, snapshot: Any) -> None:
        self._layout, self._slots = jax.device_put((snapshot["layout"], snapshot["slots"]))

    def close(self) -> None:
        pass
