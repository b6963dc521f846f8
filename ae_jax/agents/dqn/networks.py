"""Q and the action elimination network (AEN): each an encoder and one output per action."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from ae_jax.agents.own_networks import Own
from ae_jax.elimination.wording import HELD, IN_ROOM


class Layer(nn.Module):
    """One layer over vectors [B, size], or over the numbers [B, 1] of `num_states` states."""

    units: int
    num_states: int = 0

    @nn.compact
    def __call__(self, batch: jax.Array) -> jax.Array:
        if self.num_states:
            table = nn.Embed(
                self.num_states, self.units, embedding_init=nn.initializers.normal(0.3)
            )
            return nn.relu(table(batch[:, 0]))
        return nn.relu(nn.Dense(self.units)(batch))


class ActionNetwork(nn.Module):
    """Returns the last hidden layer [B, d], and outputs for all actions or just the given ones.

    With `num_slots` it reads the commands' words, from a `SceneBatch`, and starts at `offset`.
    """

    encoder: nn.Module
    num_actions: int
    hidden: int = 0
    dueling: bool = False
    num_slots: int = 0
    offset: float = 0.0

    @nn.compact
    def __call__(self, batch: Any, actions: jax.Array | None = None) -> tuple[jax.Array, jax.Array]:
        x = self.encoder(batch)
        if self.hidden:
            x = nn.relu(nn.Dense(self.hidden, name="hidden")(x))
        x = jnp.pad(x, ((0, 0), (0, 1)), constant_values=1)
        small = nn.initializers.normal(0.01 / x.shape[1] ** 0.5)
        head = self.param("head", small, (self.num_slots or self.num_actions, x.shape[1]))
        if self.num_slots:
            presence = x @ self.param("presence", small, (x.shape[1], 2))
            outputs = self.offset + _sum_of_slots(x, head, presence, batch, actions)
        elif actions is None:
            outputs = jnp.inner(x, head)
        else:
            outputs = (x * head[actions]).sum(1, keepdims=True)
        if self.dueling:
            outputs += x @ self.param("value", small, (x.shape[1], 1))
        return x, outputs if actions is None else outputs[:, 0]


def _sum_of_slots(
    x: jax.Array, head: jax.Array, presence: jax.Array, batch: Any, actions: jax.Array | None
) -> jax.Array:
    """Adds up a command's outputs: its own, its words', and one for each object that is in view."""
    seen = (batch.found == IN_ROOM) * presence[:, :1] + (batch.found == HELD) * presence[:, 1:]
    seen = jnp.pad(seen, ((0, 0), (0, len(head) - seen.shape[1])))
    if actions is not None:
        slots = batch.slots[actions]
        parts = (x[:, None] * head[slots]).sum(2) + jnp.take_along_axis(seen, slots, axis=1)
        return parts.sum(1, keepdims=True)
    # With the states along the rows, each look-up fetches a whole row.
    by_slot = head @ x.T + seen.T
    first, *rest = (by_slot.at[slots].get(mode="promise_in_bounds") for slots in batch.slots.T)
    return sum(rest, first).T


class OwnQ(nn.Module):
    """A user's Q, called as an `ActionNetwork` is."""

    network: Own
    num_slots: int = 0

    def __call__(self, batch: Any, actions: jax.Array | None = None) -> tuple[None, jax.Array]:
        values = self.network(batch)
        return None, values if actions is None else values[jnp.arange(len(values)), actions]
