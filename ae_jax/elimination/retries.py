"""Which action the mask itself tries, and when. Each array is [batch, actions]."""

import jax
import jax.numpy as jnp

from ae_jax.core.bits import scramble, uniform
from ae_jax.elimination.choice import greedy_rows

_PER_NOVELTY, _PER_DOUBT, _PER_DOUBT_AND_VISITS = 0.4, 0.3, 0.1
_MOST_CHANCE = 0.75  # the agent must still get to where things are new
_WARM_UP_STEPS, _WARM_UP_TRIES = 20_000, 4


def rates(novelty: jax.Array, doubt: jax.Array, visits: jax.Array, tries: jax.Array) -> jax.Array:
    """How often each action is retried, where 1 is as often as chance takes an admissible one.

    The visits to a state outgrow any number of tries there, so none is the last.
    """
    doubting = _PER_DOUBT + _PER_DOUBT_AND_VISITS * jnp.sqrt(visits)
    return (_PER_NOVELTY * novelty + doubting * doubt) / (1.0 + tries) ** 6


def with_retries(key: jax.Array, masks: jax.Array, rates: jax.Array) -> jax.Array:
    """Some masks become one eliminated action alone."""
    actions, rates = jnp.arange(masks.shape[1]), rates * ~masks
    bits = jax.random.bits(key, (len(masks), 1), jnp.uint32)
    # A race of exponential clocks picks an action in proportion to its rate.
    waits = 1e-9 - jnp.log1p(-uniform(scramble(bits, actions)))
    retried = greedy_rows(rates / waits, ~masks)
    chance = (rates.sum(1) / masks.sum(1)).clip(max=_MOST_CHANCE)
    return _forced(masks, retried, uniform(bits[:, 0]) < chance)


def with_warm_up(
    key: jax.Array, masks: jax.Array, admissible: jax.Array, tries: jax.Array, steps: jax.Array
) -> jax.Array:
    """At first the mask plays alone in each state: every action once, an admissible one more often.

    So it also gets to the states beyond, and pays for their refusals, before the agent chooses to.
    An on-policy learner would blame that cost on the action that led there, and give it up.
    """
    owed = (tries < jnp.where(admissible, _WARM_UP_TRIES, 1)) & (steps < _WARM_UP_STEPS)
    tried = greedy_rows(jax.random.uniform(key, masks.shape) - tries, owed)
    return _forced(masks, tried, owed.any(1))


def _forced(masks: jax.Array, actions: jax.Array, due: jax.Array) -> jax.Array:
    """Where it is `due` [batch], a mask becomes its one of `actions` [batch] alone."""
    return jnp.where(due[:, None], jnp.arange(masks.shape[1]) == actions[:, None], masks)
