"""The grid as a user would write it, against the built-in one."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
from measuring import our_rate, row, spread

from ae_jax.envs import grid as world

SIZE, CATEGORIES = 30, 10


class UsersGrid:
    """The built-in grid as a user would write it, with `jax.random` and plain indexing."""

    moves = world.moves(SIZE)
    category = np.random.default_rng(0).integers(CATEGORIES, size=SIZE**2)

    def action_space(self, params):
        return SimpleNamespace(n=4 * CATEGORIES)

    def observation_space(self, params):
        return SimpleNamespace(n=SIZE**2)

    def show(self, cell):
        return cell

    def reset(self, key, params):
        return self.show(world.start_cell(SIZE)), world.start_cell(SIZE)

    def step(self, key, cell, action, params):
        obeying, straying = jax.random.split(key)
        fits = action // 4 == jnp.asarray(self.category)[cell]
        obeys = jax.random.bernoulli(obeying, jnp.where(fits, 0.75, 0.5))
        direction = jnp.where(obeys, action % 4, jax.random.randint(straying, (), 0, 4))
        cell = jnp.asarray(self.moves)[cell, direction]
        return self.show(cell), cell, -1.0, cell == world.GOAL, {"signal": ~fits}


class UsersGridWithDefaultKeys(UsersGrid):
    def step(self, key, *rest):
        return super().step(jax.random.wrap_key_data(jax.random.key_data(key)), *rest)


class UsersVectorGrid(UsersGrid):
    def observation_space(self, params):
        return SimpleNamespace(shape=(2 + CATEGORIES,))

    def show(self, cell):
        place = jnp.array(divmod(cell, SIZE)) / SIZE
        return jnp.append(place, jax.nn.one_hot(jnp.asarray(self.category)[cell], CATEGORIES))


def own_grid(repeats):
    built_in, undiscounted = {"grid_size": SIZE, "categories": CATEGORIES}, {"discount": 1}
    cases = {
        "the built-in grid": (None, 5_000_000, built_in),
        "a user's, with a table": (UsersGrid, 5_000_000, undiscounted),
        "with JAX's default keys": (UsersGridWithDefaultKeys, 1_250_000, undiscounted),
        "with MLPs": (UsersVectorGrid, 50_000, {}),
    }
    rates = [
        [our_rate("ae", env, steps, horizon=150, **given) for env, steps, given in cases.values()]
        for _ in range(repeats)
    ]
    times = 1e6 / np.array(rates)
    row("work", "µs a step", "against the first", header=True)
    for name, own in zip(cases, times.T, strict=True):
        row(name, spread(own), spread(own / times[:, 0], "×"))
