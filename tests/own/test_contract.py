import functools
import itertools
import threading
from types import SimpleNamespace

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces
from scipy import stats

import ae_jax
from ae_jax.core.keys import key_of
from ae_jax.errors import UserError

from .worlds import Corridor, GymCorridor


def changed(base, change=lambda *result: result, **attributes):
    def step(self, *arguments):
        return change(*base.step(self, *arguments))

    return type("Broken", (base,), {"step": step} | attributes)


def replaced(base, place, value):
    return changed(
        base, lambda *result: (*result[:place], value(result[place]), *result[place + 1 :])
    )


COUNTER = iter(range(10**9))
MISSION = spaces.Dict(image=spaces.Box(0, 1, (3,)), mission=spaces.Space(dtype=str))  # MiniGrid's
BROKEN = [
    (object(), {}, r"lacks reset\(key, params\), step"),
    (changed(Corridor, lambda *result: result[:4]), {}, "reward, done, info.*not 4 values"),
    (replaced(Corridor, 4, lambda info: {}), {}, 'no "signal"'),
    (replaced(Corridor, 4, lambda info: {"signal": 0.5}), {}, "must be 0 or 1"),
    (replaced(Corridor, 2, lambda reward: jnp.ones(2)), {}, "reward must be one number"),
    (replaced(Corridor, 2, lambda reward: 1.0 if reward else 0.0), {}, "under jit, failed"),
    (replaced(Corridor, 1, lambda state: state | {"time": 0.5}), {}, "'time'.* int32.* float32"),
    (replaced(Corridor, 0, lambda cell: cell + 3), {}, "not one of the 3 states"),
    (
        changed(Corridor, action_space=lambda *_: SimpleNamespace()),
        {},
        r"params\) must be Discrete",
    ),
    (changed(Corridor, action_space=lambda *_: SimpleNamespace(n=10**6)), {}, "to 65,536"),
    (replaced(GymCorridor, 4, lambda info: {}), {}, 'no "signal"'),
    (replaced(GymCorridor, 4, lambda info: {"signal": 0}), {}, "action_mask.*step does not"),
    (replaced(GymCorridor, 1, lambda reward: next(COUNTER)), {}, "does not repeat itself"),
    (replaced(GymCorridor, 1, lambda reward: np.nan), {}, "not finite"),
    (changed(GymCorridor, lock=threading.Lock()), {}, "Pickling"),
    (functools.partial(lambda env: env, GymCorridor()), {}, "a new environment at each call"),
    (replaced(GymCorridor, 1, lambda reward: np.ones(2)), {}, r"one number.*\(2,\). Sum it"),
    (changed(GymCorridor, observation_space=MISSION), {}, r"\['mission'\] is.*FilterObservation"),
    (changed(Corridor, observation_space=lambda *_: "room"), {}, "space is room.*Wrap"),
    ("Pendulum-v1", {}, "must be Discrete"),
    (functools.partial(gymnasium.make, "Elsewhere-v0"), {}, "register the environment inside"),
    ("Nowhere-v0", {}, "Nowhere"),
    (GymCorridor(), {"signal": "signal"}, "signal must be a function"),
    (GymCorridor(), {"agents": "oracle"}, "undefined"),
    (GymCorridor(), {"task": "grid"}, "task does not apply"),
    (GymCorridor(), {"q_filters": 8}, "q_filters does not apply"),
    (None, {"signal": bool}, "need env"),
]


@pytest.mark.usefixtures("warm_trial")
@pytest.mark.parametrize(("env", "more", "message"), BROKEN, ids=[case[2] for case in BROKEN])
def test_a_broken_contract_is_named_before_anything_is_written(env, more, message, tmp_path):
    with pytest.raises(UserError, match=message):
        ae_jax.train(tmp_path / "run", env, **more)
    assert not (tmp_path / "run").exists()


def test_the_cheap_keys_give_uniform_and_independent_draws():
    def draws(bits):
        key = key_of(bits)
        keys = [*jax.random.split(key), jax.random.fold_in(key, 0), jax.random.fold_in(key, 1)]
        return jnp.append(
            jax.random.uniform(key, (2,)), jnp.stack([*map(jax.random.uniform, keys)])
        )

    # Neighbouring keys are the hardest case.
    bits = np.array(list(itertools.product(range(150), repeat=2)), np.uint32)
    drawn = np.asarray(jax.jit(jax.vmap(draws))(bits)).T
    for first, second in itertools.combinations([*drawn, np.roll(drawn[0], 1)], 2):
        table = np.histogram2d(first, second, 8, [(0, 1)] * 2)[0]
        assert stats.chisquare(table.ravel()).pvalue > 1e-4
