"""A ridge regression of the signal for each action, and the lower bound that eliminates.

V = λI + Σxxᵀ is kept as a triangular factor and updated by QR. Forming V would square the
condition number, and in float32 it then loses definiteness after some thousands of like samples.
"""

import itertools
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.linalg import solve_triangular
from jax.typing import ArrayLike

from ae_jax.core import forms
from ae_jax.elimination import rule
from ae_jax.elimination.choice import never_empty
from ae_jax.interfaces import Verdict

_ROWS_PER_QR = 128  # or an action's share of the steps, if that is less: the rest would be padding
_ROWS_PER_BAND = 64


class Bandit(NamedTuple):
    factor: jax.Array  # [actions, d, d], upper triangular R with RᵀR = V
    theta: jax.Array  # [actions, d]
    ridge: jax.Array


class Frozen(NamedTuple):
    """A bandit that no longer learns, in the form that judges many states fastest."""

    whitener: jax.Array  # [actions, d, d], lower triangular W with WᵀW = V⁻¹
    theta: jax.Array


def init(num_actions: int, num_features: int, ridge: ArrayLike = 0.1) -> Bandit:
    """Returns a bandit that has seen nothing and eliminates nothing."""
    if isinstance(ridge, int | float) and not ridge > 0:
        raise ValueError(f"ridge must be above 0, not {ridge}.")
    ridge = jnp.asarray(ridge, float).astype(float)
    factor = jnp.sqrt(ridge) * jnp.eye(num_features)
    theta = jnp.zeros((num_actions, num_features))
    return Bandit(jnp.tile(factor, (num_actions, 1, 1)), theta, ridge)


@jax.jit
def update(
    bandit: Bandit,
    features: jax.Array,
    actions: jax.Array,
    signals: jax.Array,
    weights: jax.Array | None = None,
) -> Bandit:
    """Learns from N steps: features [N, d], actions [N] and signals [N] (1 for a refusal).

    A step of weight n counts as n equal steps. Steps whose action is out of range are left out,
    so -1 pads a batch.
    """
    num_actions, num_features = bandit.theta.shape
    count = len(actions)
    weights = jnp.ones(count) if weights is None else weights
    chex.assert_shape(features, (count, num_features))
    chex.assert_shape([actions, signals, weights], (count,))
    chex.assert_type(actions, jnp.integer)
    if count == 0:
        return bandit
    actions = jnp.where(actions < 0, num_actions, actions.astype(int))
    order = jnp.argsort(actions)
    span = min(count, max(min(count // num_actions, _ROWS_PER_QR), num_features))

    def absorb_run(carry: tuple[jax.Array, Bandit]) -> tuple[jax.Array, Bandit]:
        start, bandit = carry
        places = start + jnp.arange(span)
        steps = order[jnp.minimum(places, count - 1)]
        action = actions[steps[0]]
        in_run = (actions[steps] == action) & (places < count)
        factor, theta = _absorb(
            bandit.factor[action],
            bandit.theta[action],
            jnp.where(in_run[:, None], features[steps], 0),
            jnp.where(in_run, signals[steps], 0),
            weights[steps],
        )
        return start + in_run.sum(), bandit._replace(
            factor=lax.dynamic_update_index_in_dim(bandit.factor, factor, action, 0),
            theta=lax.dynamic_update_index_in_dim(bandit.theta, theta, action, 0),
        )

    in_range = (actions < num_actions).sum()
    start = jnp.zeros_like(in_range)
    return lax.while_loop(lambda carry: carry[0] < in_range, absorb_run, (start, bandit))[1]


update_in_place = jax.jit(update, donate_argnums=0)


def _absorb(
    factor: jax.Array, theta: jax.Array, x: jax.Array, signals: jax.Array, weights: jax.Array
) -> tuple[jax.Array, jax.Array]:
    # Solving for the change in θ keeps θ unbiased even when one row no longer moves the factor.
    residuals = signals - jnp.dot(x, theta, precision="highest")
    rows = jnp.sqrt(weights)[:, None] * jnp.column_stack([x, residuals])
    stacked = jnp.vstack([jnp.pad(factor, ((0, 0), (0, 1))), rows]).astype(factor.dtype)
    with jax.default_matmul_precision("highest"):
        triangle = jnp.linalg.qr(stacked, mode="r")[: len(theta)]
        return triangle[:, :-1], theta + solve_triangular(triangle[:, :-1], triangle[:, -1])


@jax.jit
def freeze(bandit: Bandit) -> Frozen:
    """Inverts the factors once, so that judging a batch of states takes only products."""
    identity = jnp.eye(bandit.theta.shape[1])
    # One action at a time: a batched solve would hold several copies of every factor.
    whitener = lax.map(lambda r: solve_triangular(r, identity, trans="T"), bandit.factor)
    return Frozen(whitener, bandit.theta)


@jax.jit
def bounds(
    bandit: Bandit | Frozen, x: jax.Array, beta: ArrayLike = 0.5
) -> tuple[jax.Array, jax.Array]:
    """Returns each action's estimate θᵀx and width sqrt(β·xᵀV⁻¹x) at the features x [d]."""
    chex.assert_shape(x, bandit.theta.shape[1:])
    x = x.astype(bandit.theta.dtype)
    if isinstance(bandit, Frozen):
        variance = _variances(bandit.whitener, x)
    else:
        whitened = jax.vmap(lambda r: solve_triangular(r, x, trans="T"))(bandit.factor)
        variance = jnp.square(whitened).sum(-1)
    return jnp.dot(bandit.theta, x, precision="highest"), jnp.sqrt(beta * variance)


def _variances(whitener: jax.Array, x: jax.Array) -> jax.Array:
    """xᵀV⁻¹x. A CPU takes large triangles in bands of rows, which skips most of their zeros."""

    def squares(rows: jax.Array) -> jax.Array:
        return jnp.square(jnp.dot(rows, x[: rows.shape[-1]], precision="highest")).sum(-1)

    if len(x) < 2 * _ROWS_PER_BAND or not forms.on_cpu():
        return squares(whitener)
    edges = np.linspace(0, len(x), len(x) // _ROWS_PER_BAND + 1, dtype=int)
    bands = list(itertools.pairwise(edges))
    # An action at a time, so that the bands are copied within the cache.
    return lax.map(lambda w: sum(squares(w[start:end, :end]) for start, end in bands), whitener)


@jax.jit
def admissible(
    bandit: Bandit | Frozen, x: jax.Array, beta: ArrayLike = 0.5, threshold: ArrayLike = 0.6
) -> jax.Array:
    """Returns which actions are kept at the features x [d]. β is one number or one per action."""
    estimate, width = bounds(bandit, x, beta)
    return never_empty(rule.admits(estimate, width, threshold))


@jax.jit
def verdict(
    bandit: Frozen, x: jax.Array, candidates: jax.Array, beta: ArrayLike, threshold: ArrayLike
) -> Verdict:
    """Judges some actions at the features x [d], at a cost that grows only with their number."""
    if len(candidates) < len(bandit.theta):
        some = Frozen(bandit.whitener[candidates], bandit.theta[candidates])
        estimate, width = bounds(some, x, jnp.broadcast_to(beta, len(bandit.theta))[candidates])
    else:
        estimate, width = (part[candidates] for part in bounds(bandit, x, beta))
    return Verdict(rule.admits(estimate, width, threshold), estimate, width)


def confidence_radius(
    log_det_ratio: ArrayLike,
    num_actions: int,
    ridge: ArrayLike,
    noise_bound: ArrayLike,
    weight_bound: ArrayLike,
    delta: ArrayLike,
) -> jax.Array:
    """Returns sqrt(β) of the guarantee, from log(det V / det λI). δ is shared among the actions."""
    surprise = log_det_ratio + 2 * jnp.log(num_actions / jnp.asarray(delta))
    return noise_bound * jnp.sqrt(surprise) + jnp.sqrt(ridge) * weight_bound


def theoretical_beta(
    bandit: Bandit, noise_bound: ArrayLike, weight_bound: ArrayLike, delta: ArrayLike
) -> jax.Array:
    """Returns each action's β for R-sub-Gaussian noise, ‖θ*‖ ≤ S and failure probability δ."""
    diagonal = jnp.diagonal(bandit.factor, axis1=-2, axis2=-1)
    log_det_ratio = jnp.log(jnp.square(diagonal) / bandit.ridge).sum(-1)
    radius = confidence_radius(
        log_det_ratio, len(diagonal), bandit.ridge, noise_bound, weight_bound, delta
    )
    return jnp.square(radius)
