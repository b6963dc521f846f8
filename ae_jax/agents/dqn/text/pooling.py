"""A text CNN's convolutions and max over positions, in a dense and in a sparse form.

The convolution is linear in the word vectors, so each distinct word is multiplied by the kernels
once. `table[word, tap]` is that product [filters]; a window's value is a sum of such rows.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from ae_jax.core.indexing import read

# For kernel lengths 1, 2 and 3, the tap of each word in the window.
TAPS = ((0,), (1, 2), (3, 4, 5))
NUM_TAPS = 6
_UNROLLED = 8  # terms of a sum, as many as stay in registers


@jax.custom_vjp
def dense(table: jax.Array, tokens: jax.Array) -> jax.Array:
    """Returns the pooled features [B, 3, filters], from every window at once."""
    return _dense_forward(table, tokens)[0]


def _dense_forward(table: jax.Array, tokens: jax.Array) -> Any:
    pooled, starts = [], []
    for taps in TAPS:
        count = tokens.shape[1] - len(taps) + 1
        values: Any = sum(table[tokens[:, at : at + count], tap] for at, tap in enumerate(taps))
        pooled.append(values.max(1))
        starts.append(values.argmax(1))
    return jnp.stack(pooled, axis=1), (table, tokens, jnp.stack(starts, axis=1))


def _dense_backward(saved: Any, gradient: jax.Array) -> Any:
    """A sum, not a scatter, which a GPU does in order only by giving up its width."""
    table, tokens, starts = saved
    words, gradient = _winners(tokens, starts, gradient)
    won = words == jnp.arange(len(table))[:, None, None]
    return jnp.where(won, gradient, 0).sum(1).reshape(table.shape), None


dense.defvjp(_dense_forward, _dense_backward)


@jax.custom_vjp
def sparse(table: jax.Array, tokens: jax.Array, windows: jax.Array) -> jax.Array:
    """Equals `dense`, but visits only the positions listed in `windows`."""
    return _pool(table, tokens, windows)[0]


def _pool(table: jax.Array, tokens: jax.Array, windows: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Returns each filter's largest value, and where its window starts."""
    length, filters = tokens.shape[1], table.shape[2]

    def pool_state(first: jax.Array, row: jax.Array) -> Any:
        def visit(carry: Any) -> Any:
            index, bests = carry
            position = read(windows, index) - row * length
            updated = []
            for taps, (best, where) in zip(TAPS, bests, strict=True):
                start = jnp.minimum(position, length - len(taps))
                words = (read(tokens, row, start + at) for at in range(len(taps)))
                value = sum(read(table, word, tap) for word, tap in zip(words, taps, strict=True))
                updated.append((jnp.maximum(value, best), jnp.where(value > best, start, where)))
            return index + 1, updated

        nothing = [(jnp.full(filters, -jnp.inf), jnp.zeros(filters, jnp.int32))] * len(TAPS)
        index, bests = lax.while_loop(
            lambda carry: read(windows, carry[0]) < (row + 1) * length, visit, (first, nothing)
        )
        return index, tuple(jnp.stack(part) for part in zip(*bests, strict=True))

    return lax.scan(pool_state, jnp.int32(0), jnp.arange(len(tokens)))[1]


def _forward(table: jax.Array, tokens: jax.Array, windows: jax.Array) -> Any:
    pooled, starts = _pool(table, tokens, windows)
    return pooled, (table, tokens, starts)


def _winners(tokens: jax.Array, starts: jax.Array, gradient: jax.Array) -> tuple[jax.Array, ...]:
    """Only one word for each state, tap and filter gets a gradient. Returns both [B, columns]."""
    kernels = jnp.array([kernel for kernel, taps in enumerate(TAPS) for _ in taps])
    offsets = jnp.array([at for taps in TAPS for at in range(len(taps))])
    positions = (starts[:, kernels] + offsets[:, None]).reshape(len(tokens), -1)
    words = jnp.take_along_axis(tokens, positions, axis=1, mode="promise_in_bounds")
    return words, gradient[:, kernels].reshape(words.shape)


def _backward(saved: Any, gradient: jax.Array) -> Any:
    table, tokens, starts = saved
    words, gradient = _winners(tokens, starts, gradient)
    cells = words * words.shape[1] + jnp.arange(words.shape[1])
    summed = jnp.zeros(table.size).at[cells.ravel()].add(gradient.ravel(), mode="promise_in_bounds")
    return summed.reshape(table.shape), None, None


sparse.defvjp(_forward, _backward)


def table_of(vectors: jax.Array, kernels: jax.Array) -> jax.Array:
    """From word vectors [words, width] and kernels [taps · filters, width]."""
    return (vectors @ kernels.T).reshape(len(vectors), NUM_TAPS, -1)


@jax.custom_vjp
def sparse_fixed(
    kernels: jax.Array, vectors: jax.Array, tokens: jax.Array, windows: jax.Array
) -> jax.Array:
    """`sparse` for vectors that do not learn: a kernel's gradient is a short sum of vectors."""
    return sparse(table_of(vectors, kernels), tokens, windows)


def _fixed_forward(
    kernels: jax.Array, vectors: jax.Array, tokens: jax.Array, windows: jax.Array
) -> Any:
    pooled, starts = _pool(table_of(vectors, kernels), tokens, windows)
    return pooled, (vectors, tokens, starts)


def _fixed_backward(saved: Any, gradient: jax.Array) -> Any:
    vectors, tokens, starts = saved

    def in_blocks(part: jax.Array) -> jax.Array:
        part = jnp.pad(part, ((0, -len(part) % _UNROLLED), (0, 0)))
        return part.T.reshape(part.shape[1], -1, _UNROLLED)

    def add_block(total: jax.Array, block: Any) -> Any:
        terms = (read(vectors, word) * weight for word, weight in zip(*block, strict=True))
        return sum(terms, total), None

    def column(blocks: Any) -> jax.Array:
        return lax.scan(add_block, jnp.zeros_like(vectors[0]), blocks)[0]

    columns = jax.tree.map(in_blocks, _winners(tokens, starts, gradient))
    return lax.map(column, columns), None, None, None


sparse_fixed.defvjp(_fixed_forward, _fixed_backward)
