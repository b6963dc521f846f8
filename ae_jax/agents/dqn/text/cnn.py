"""The layers that read a batch of text."""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from ae_jax.agents.dqn.text import pooling
from ae_jax.core import forms

REGISTER = 16  # floats; pretrained vectors are padded to fill whole ones


def _learned_vectors(module: Any, words: jax.Array) -> jax.Array:
    shape = module.vocabulary, module.width
    return module.param("embedding", nn.initializers.normal(0.3), shape)[words]


class EmbeddedWords(nn.Module):
    """Gives a user's network each word's vector: [batch, words, width]."""

    vocabulary: int
    width: int

    @nn.compact
    def __call__(self, batch: Any) -> jax.Array:
        words, tokens, _ = batch.text
        return (_learned_vectors(self, words) if words.ndim == 1 else words)[tokens]


class TextCnn(nn.Module):
    """Kernels of lengths 1, 2 and 3 over word vectors, and the largest value of each filter."""

    filters: int
    vocabulary: int
    width: int

    @nn.compact
    def __call__(self, batch: Any) -> jax.Array:
        words, tokens, windows = batch.text
        columns = pooling.NUM_TAPS * self.filters
        if words.ndim == 1:
            vectors = _learned_vectors(self, words)
            table = nn.Dense(columns, use_bias=False, name="kernels")(vectors)
            table = table.reshape(len(words), pooling.NUM_TAPS, self.filters)
            sparse = functools.partial(pooling.sparse, table)
        else:
            vectors = jnp.pad(words, ((0, 0), (0, -self.width % REGISTER)))
            lecun = nn.initializers.lecun_normal(in_axis=1, out_axis=0)
            kernels = self.param("filters", lecun, (columns, vectors.shape[1]))
            table = pooling.table_of(vectors, kernels)
            sparse = functools.partial(pooling.sparse_fixed, kernels, vectors)
        # The sparse form is a scalar loop, which only a CPU runs well.
        pooled = sparse(tokens, windows) if forms.on_cpu() else pooling.dense(table, tokens)
        bias = self.param("bias", nn.initializers.zeros, pooled.shape[1:])
        return nn.relu(pooled + bias).reshape(len(pooled), -1)
