"""An action elimination network (AEN) that learns the signal as steps arrive.

An action's logit is a sum over *slots*: one for each of its factors, and one for each pair of them.
So a refusal teaches about every action that shares a part with it.
"""

import dataclasses
import itertools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax

from ae_jax.core.bits import scramble
from ae_jax.elimination import replay

_HIDDEN, _BATCH = 64, 128
_OPTIMIZER = optax.scale_by_adam()
_BODY_STEP, _HEAD_STEP = 0.002, 0.128  # the second is divided by the root of the head's width
_SPARSITY = 0.1  # of a step; a precondition names few of the inputs
_TRIES_TO_FADE = 1.5


class State(NamedTuple):
    params: Any
    optimizer_state: Any
    scale: jax.Array  # each input's largest magnitude so far
    freshness: jax.Array  # [slots, inputs]: falls from 1 as a slot is tried with an input on
    replay: replay.Replay
    updates: jax.Array
    seed: jax.Array


def _updates_due(steps: jax.Array) -> jax.Array:
    """One for every five steps at first, and ever fewer as the steps pile up."""
    return (1500 * (jnp.sqrt(1 + steps / 4000) - 1)).astype(jnp.int32)


def _with_contrast(rows: jax.Array, actions: jax.Array, signals: jax.Array) -> Any:
    """Half of the refusals give way to one success's action in another success's state.

    So it learns what an action's successes have in common, before its refusals show it. Such pairs
    may be valid, but the logits need only rank: their meaning comes from `calibration`.
    """
    crossed = np.arange(len(rows)) % 4 == 1  # successes are in the even places
    rows = jnp.where(crossed[:, None], jnp.roll(rows, 3, 0), rows)
    return rows, jnp.where(crossed, jnp.roll(actions, 1), actions), signals | crossed


@dataclasses.dataclass(frozen=True)
class Aen:
    """Reads flat rows [batch, size], or numbered states [batch, 1]."""

    factors: tuple[int, ...]
    numbered: bool
    network: Any  # a flax module from rows to features, or None for one hidden layer

    @property
    def _groups(self) -> list[tuple[int, tuple[int, ...]]]:
        """Of each factor and each pair: its first slot, and its shape among the actions'."""
        every = range(len(self.factors))
        groups = [*itertools.combinations(every, 1), *itertools.combinations(every, 2)]
        shapes = [tuple(self.factors[f] if f in group else 1 for f in every) for group in groups]
        return list(zip(itertools.accumulate(map(math.prod, shapes), initial=0), shapes))  # noqa: B905

    @property
    def num_slots(self) -> int:
        return sum(math.prod(shape) for _, shape in self._groups)

    def _slots_of(self, actions: jax.Array) -> jax.Array:
        """[batch, groups]"""
        parts = jnp.unravel_index(actions, self.factors)
        slots = (
            first + jnp.ravel_multi_index(parts, shape, "clip") for first, shape in self._groups
        )
        return jnp.stack(list(slots), 1)

    def _by_action(self, by_slot: jax.Array) -> jax.Array:
        parts = (
            by_slot[:, first : first + math.prod(shape)].reshape(-1, *shape)
            for first, shape in self._groups
        )
        return jnp.reshape(sum(parts), (len(by_slot), -1))

    def _inputs(self, scale: jax.Array, rows: jax.Array) -> jax.Array:
        if self.numbered:  # A number says little. Its binary digits at least tell it from others.
            return (rows >> jnp.arange(24) & 1).astype(jnp.float32)
        return (rows / scale).clip(-1, 1)

    def _features(self, body: Any, scale: jax.Array, rows: jax.Array) -> jax.Array:
        ones = jnp.ones((len(rows), 1))
        if self.network is not None:
            return jnp.hstack([self.network.apply(body, rows), ones])
        # The inputs also pass straight on, and weigh more: most preconditions are linear in them.
        x = jnp.hstack([self._inputs(scale, rows), ones])
        return jnp.hstack([jax.nn.relu(x @ body) / 4, x])

    def init(self, key: jax.Array, rows: jax.Array) -> State:
        scale, (key, seeding) = jnp.full(rows.shape[1], 1e-20, jnp.float32), jax.random.split(key)
        size = self._inputs(scale, rows).shape[1]
        if self.network is None:
            body = jax.random.uniform(key, (size + 1, _HIDDEN), minval=-1) * np.sqrt(3 / size)
        else:
            body = self.network.init(key, rows)
        width = jax.eval_shape(self._features, body, scale, rows).shape[1]
        params = {"body": body, "head": jnp.zeros((self.num_slots, width))}
        return State(
            params,
            _OPTIMIZER.init(params),
            scale,
            jnp.ones((self.num_slots, size)),
            replay.init(math.prod(self.factors), rows),
            jnp.int32(0),
            jax.random.bits(seeding, dtype=jnp.uint32),
        )

    def logits(self, state: State, rows: jax.Array, actions: Any = None) -> jax.Array:
        """Of a refusal: for every action [batch, actions], or for one in each row [batch]."""
        x, head = self._features(state.params["body"], state.scale, rows), state.params["head"]
        if actions is None:
            return self._by_action(jnp.inner(x, head))  # `@` would copy `head` for a single row
        return (head[self._slots_of(actions)].sum(1) * x).sum(1)

    def novelty(self, state: State, rows: jax.Array) -> jax.Array:
        """Counts, for every action, the inputs that are on and that it was hardly tried with."""
        x = jnp.square(self._inputs(state.scale, rows))
        return self._by_action(jnp.inner(x, state.freshness)) / len(self._groups)

    def learn(
        self, state: State, rows: jax.Array, actions: jax.Array, refused: jax.Array, counted: Any
    ) -> State:
        """Stores the `counted` steps, and takes the gradient steps that have fallen due."""
        scale = jnp.maximum(state.scale, jnp.abs(rows).max(0))
        tries = counted[:, None] * jnp.square(self._inputs(scale, rows))
        fading = jnp.exp(-tries / _TRIES_TO_FADE)[:, None]
        state = state._replace(
            scale=scale,
            freshness=state.freshness.at[self._slots_of(actions)].mul(fading),
            replay=replay.add(state.replay, rows, actions, refused, counted),
        )

        def update(number: jax.Array, trained: Any) -> Any:
            return self._descend(state._replace(params=trained[0]), trained[1], number)

        due = _updates_due(state.replay.added.sum())
        # Ever fewer are due, so a loop of fixed length would soon be mostly waste on any device.
        params, optimizer_state = lax.fori_loop(state.updates, due, update, state[:2])
        return state._replace(params=params, optimizer_state=optimizer_state, updates=due)

    def _descend(self, state: State, optimizer_state: Any, number: jax.Array) -> tuple[Any, Any]:
        bits = scramble(scramble(state.seed, number), jnp.arange(2 * _BATCH).reshape(2, -1))
        rows, actions, signals = _with_contrast(*replay.sample(state.replay, bits))

        def loss(params: Any) -> jax.Array:
            logits = self.logits(state._replace(params=params), rows, actions)
            return optax.sigmoid_binary_cross_entropy(logits, signals).mean()

        changes, optimizer_state = _OPTIMIZER.update(jax.grad(loss)(state.params), optimizer_state)
        body = optax.tree.add_scale(state.params["body"], -_BODY_STEP, changes["body"])
        step = _HEAD_STEP / state.params["head"].shape[1] ** 0.5
        head = state.params["head"] - step * changes["head"]
        head -= head.clip(-_SPARSITY * step, _SPARSITY * step)
        return {"body": body, "head": head}, optimizer_state
