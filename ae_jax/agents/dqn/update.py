"""The networks' compiled functions: a gradient step of each, and their outputs."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from ae_jax.agents.dqn.model import Model
from ae_jax.elimination import wide
from ae_jax.elimination.choice import greedy_rows


class Trained(NamedTuple):
    params: Any
    optimizer_state: Any


class Examples(NamedTuple):
    states: Any
    actions: Any
    targets: Any


class Weights(NamedTuple):
    q: Trained
    aen: Any  # `Trained`, or None for agents that learn no mask


@functools.partial(jax.jit, static_argnums=0)
def init(model: Model, seed: Any, states: Any) -> Weights:
    q_key, aen_key = jax.random.split(jax.random.key(seed))
    q, aen = model.q.init(q_key, states), model.aen.init(aen_key, states)
    return Weights(
        Trained(q, model.q_optimizer.init(q)), Trained(aen, model.aen_optimizer.init(aen))
    )


def blank(model: Model, seed: Any, states: Any) -> Weights:
    """Zeros, for weights that will be loaded: drawing them would take seconds to compile."""
    shapes = init.eval_shape(model, seed, states)
    return jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)


def descend_q(model: Model, q: Trained, returns: Examples) -> tuple[Trained, jax.Array]:
    # Huber's loss clips the TD error at 1. It is summed over the batch, as in DQN: RMSprop's
    # epsilon of 0.01 is set for that scale.
    return _descend(model.q, model.q_optimizer, optax.huber_loss, q, returns)


def descend_aen(model: Model, aen: Trained, signals: Examples) -> tuple[Trained, jax.Array]:
    return _descend(model.aen, model.aen_optimizer, optax.l2_loss, aen, signals)


def _descend(
    network: Any, optimizer: Any, loss_of: Any, trained: Trained, examples: Examples
) -> tuple[Trained, jax.Array]:
    def loss(params: Any) -> tuple[jax.Array, jax.Array]:
        outputs = network.apply(params, examples.states, examples.actions)[1]
        return loss_of(outputs, examples.targets).sum(), outputs - examples.targets

    gradients, errors = jax.grad(loss, has_aux=True)(trained.params)
    changes, state = optimizer.update(gradients, trained.optimizer_state, trained.params)
    return Trained(optax.apply_updates(trained.params, changes), state), errors


@functools.cache
def descents(model: Model) -> tuple[Any, Any]:
    """Compiles the two apart. Together, each pair of their batches' sizes would be a program."""
    return (
        jax.jit(lambda q, returns: descend_q(model, q, returns), donate_argnums=0),
        jax.jit(lambda aen, signals: descend_aen(model, aen, signals), donate_argnums=0),
    )


def best(network: Any, params: Any, states: Any, masks: jax.Array) -> Any:
    """Returns each state's best admissible action and its value.

    A network that reads commands takes its masks as `wide` does.
    """
    values = outputs(network, params, states)
    if network.num_slots:
        return wide.first_best(values.T, masks)
    actions = greedy_rows(values, masks)
    return actions, jnp.take_along_axis(values, actions[:, None], axis=1)[:, 0]


class Q(NamedTuple):
    """A Q-network's best action, or best value, among the admissible ones."""

    best: Any  # from states and masks to both

    def argmax(self, s: Any, admissible: Any) -> Any:
        return self.best(s, admissible, 0)

    def max(self, s: Any, admissible: Any) -> Any:
        return self.best(s, admissible, 1)


def q_of(network: Any, params: Any) -> Q:
    """For use inside jit."""
    return Q(lambda s, masks, part: best(network, params, s, masks)[part])


@functools.cache
def argmax_and_max(network: Any) -> tuple[Any, Any]:
    """Both are compiled, and take parameters, states and masks."""
    return (
        jax.jit(lambda params, s, masks: q_of(network, params).argmax(s, masks)),
        jax.jit(lambda params, s, masks: q_of(network, params).max(s, masks)),
    )


@functools.partial(jax.jit, static_argnums=0)
def features(network: Any, params: Any, states: Any) -> Any:
    return network.apply(params, states)[0]


@functools.partial(jax.jit, static_argnums=0)
def outputs(network: Any, params: Any, states: Any) -> Any:
    return network.apply(params, states)[1]


@jax.jit
def copy(params: Any) -> Any:
    """Returns parameters that survive the next update, which reuses the originals' memory."""
    return jax.tree.map(jnp.copy, params)
