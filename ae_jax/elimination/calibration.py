"""How often each kind of evidence has been followed by a refusal.

A *kind* is a band of the AEN's logit together with the pair's own record. It is noted before the
step is learned from, so a network that only fits noise earns no trust. The kinds are the one-hot
features of the paper's bandit.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ae_jax.elimination import counts, rule
from ae_jax.interfaces import Verdict

_LOGIT_EDGES = (-2, -1, 0, 1, 2, 4, 6, 9)
_MOST_BALANCE = 3
_RECORDS = 3 + _MOST_BALANCE  # mostly worked, even, untried, and by how much it was mostly refused
_KINDS = (len(_LOGIT_EDGES) + 1) * _RECORDS
_MOSTLY_WORKED = np.arange(_KINDS) % _RECORDS == 0
_ASSUMED_SUCCESSES = 0.1


class Tallies(NamedTuple):
    tries: jax.Array
    refusals: jax.Array


def init() -> Tallies:
    return Tallies(jnp.zeros(_KINDS), jnp.zeros(_KINDS))


def kinds(logits: jax.Array, tries: jax.Array, balance: jax.Array) -> jax.Array:
    band = sum((logits > edge).astype(jnp.int32) for edge in _LOGIT_EDGES)
    record = balance.clip(-1, _MOST_BALANCE) + 1 + ((balance > 0) | (tries == 0))
    return band * _RECORDS + record


def flags_of(flags: jax.Array, kinds: jax.Array) -> jax.Array:
    """Returns `flags[kinds]`, from the bits of two words: unlike a look-up, a shift vectorises."""
    bits = jnp.pad(flags, (0, 64 - _KINDS)).reshape(2, 32) << jnp.arange(32, dtype=jnp.uint32)
    low, high = bits.sum(1)
    return jnp.where(kinds < 32, low, high) >> (kinds & 31).astype(jnp.uint32) & 1 == 1


def observe(tallies: Tallies, kinds: jax.Array, refused: Any, counted: Any, steps: Any) -> Tallies:
    """A step weighs as much as its number, since the AEN keeps improving."""
    fading = steps / (steps + counted.sum()).clip(1)
    return Tallies(
        (tallies.tries * fading).at[kinds].add(counted),
        (tallies.refusals * fading).at[kinds].add(counted & refused),
    )


def judge(tallies: Tallies, beta: Any, threshold: Any, ridge: Any) -> Verdict:
    """Of each kind. The threshold is a share of the way from the best kind's refusals to 1.

    So noise is not mistaken for evidence, and a signal that nothing predicts eliminates nothing.
    """
    estimate, width = counts.bounds(*tallies, ridge, beta)
    noise = jnp.where(tallies.tries >= 1, estimate + width, 1).min().clip(max=1)
    threshold = noise + threshold * (1 - noise)
    proven = ~rule.admits(estimate, width, threshold) & ~_MOSTLY_WORKED
    # Stronger evidence than a kind that is eliminated needs no proof, only no record against it.
    implied = proven.reshape(-1, _RECORDS).cumsum(0).cumsum(1).ravel() > 0
    return Verdict(~implied | (tallies.refusals < threshold * tallies.tries), estimate, width)


def doubts(tallies: Tallies, verdict: Verdict) -> jax.Array:
    """The chance that an action of each kind is valid, beyond the signal's noise. It is never 0."""
    tries = tallies.tries.clip(1)
    rates, surest = tallies.refusals / tries, jnp.argmax(verdict.estimate - verdict.width)
    return (rates[surest] - rates).clip(0) + _ASSUMED_SUCCESSES / tries
