"""The grid as a user would write it, against the built-in one."""

import tempfile
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
from measuring import row, spread

import ae_jax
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


def training_seconds(steps, **settings):
    """Leaves out the time up to the first of four evaluations, which includes tracing."""
    with tempfile.TemporaryDirectory() as out:
        schedule = {"steps": steps, "eval_every": steps // 4, "eval_growth": 0, "eval_episodes": 10}
        rows = ae_jax.train(
            out, agents="ae", workers=1, horizon=150, **schedule, **settings
        ).metrics
    return (rows[-1]["seconds"] - rows[0]["seconds"]) / (rows[-1]["step"] - rows[0]["step"])


def own_grid(repeats):
    cases = {
        "the built-in grid": (5_000_000, {"grid_size": SIZE, "categories": CATEGORIES}),
        "a user's, with a table": (5_000_000, {"env": UsersGrid, "discount": 1}),
        "with JAX's default keys": (1_250_000, {"env": UsersGridWithDefaultKeys, "discount": 1}),
        "with MLPs": (50_000, {"env": UsersVectorGrid}),
    }
    times = np.array(
        [[training_seconds(n, **given) for n, given in cases.values()] for _ in range(repeats)]
    )
    row("work", "µs a step", "against the first", header=True)
    for name, own in zip(cases, times.T, strict=True):
        row(name, spread(1e6 * own), spread(own / times[:, 0], "×"))
