"""Baseline: AE Q-learning on the grid, the way JAX RL code is usually written (vmap of scan).

Usage: python grid_plain_jax.py SEEDS STEPS. Prints steps per second last, compilation excluded.
"""

import sys
import time

import jax
import jax.numpy as jnp
from grid_setup import ALPHA, BETA, CATEGORIES, EPSILON, HORIZON, RIDGE, THRESHOLD, moves

NEXT_CELL, START = moves()
CELLS, ACTIONS = len(NEXT_CELL), 4 * CATEGORIES


def admissible(visits: jax.Array, signals: jax.Array) -> jax.Array:
    mask = signals / (RIDGE + visits) - jnp.sqrt(BETA / (RIDGE + visits)) <= THRESHOLD
    return mask | ~mask.any()


def run(key: jax.Array, steps: int) -> jax.Array:
    """Returns the number of episodes that reached the goal."""
    key, world_key = jax.random.split(key)
    category = jax.random.randint(world_key, (CELLS,), 0, CATEGORIES)
    next_cell = jnp.asarray(NEXT_CELL)

    def step(carry, key):
        q, visits, signals, cell, age, wins = carry
        k_explore, k_action, k_slip, k_direction = jax.random.split(key, 4)
        mask = admissible(visits[cell], signals[cell])
        action = jnp.where(
            jax.random.uniform(k_explore) < EPSILON,
            jax.random.categorical(k_action, jnp.where(mask, 0.0, -jnp.inf)),
            jnp.argmax(jnp.where(mask, q[cell], -jnp.inf)),
        )
        fits = action // 4 == category[cell]
        obeys = jax.random.uniform(k_slip) < jnp.where(fits, 0.75, 0.5)
        direction = jnp.where(obeys, action % 4, jax.random.randint(k_direction, (), 0, 4))
        after = next_cell[cell, direction]
        visits = visits.at[cell, action].add(1.0)
        signals = signals.at[cell, action].add(1.0 - fits)
        best = jnp.where(admissible(visits[after], signals[after]), q[after], -jnp.inf).max()
        won = after == 0
        target = -1.0 + jnp.where(won, 0.0, best)
        q = q.at[cell, action].add(ALPHA * (target - q[cell, action]))
        over = won | (age + 1 == HORIZON)
        cell, age = jnp.where(over, START, after), jnp.where(over, 0, age + 1)
        return (q, visits, signals, cell, age, wins + won), None

    table = jnp.zeros((CELLS, ACTIONS))
    carry = (table, table, table, jnp.int32(START), jnp.int32(0), jnp.int32(0))
    return jax.lax.scan(step, carry, jax.random.split(key, steps))[0][-1]


if __name__ == "__main__":
    seeds, steps = int(sys.argv[1]), int(sys.argv[2])
    keys = jax.random.split(jax.random.key(0), seeds)
    sweep = jax.jit(jax.vmap(lambda key: run(key, steps))).lower(keys).compile()
    began = time.perf_counter()
    print("goals per seed", float(sweep(keys).mean()))
    print(round(seeds * steps / (time.perf_counter() - began)))
