import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ae_jax.agents.dqn.text import pooling
from ae_jax.agents.dqn.text.cnn import TextCnn
from ae_jax.agents.dqn.text.states import TextBatch, distinct_windows

FILTERS, WIDTH, WORDS, FRAME = 5, 4, 12, 9


VECTORS = np.random.default_rng(0).normal(size=(WORDS, WIDTH)).astype("f")


def textbook(params, tokens):
    """Embeds every position and convolves, as the paper's network does."""
    params = params["params"]
    kernels = params["kernels"]["kernel"] if "kernels" in params else params["filters"].T[:WIDTH]
    kernels = kernels.reshape(WIDTH, pooling.NUM_TAPS, FILTERS)
    pooled = [
        jax.lax.conv_general_dilated(
            params.get("embedding", jnp.asarray(VECTORS))[tokens],
            kernels[:, np.array(taps)],
            (1,),
            "VALID",
            dimension_numbers=("NWC", "IWO", "NWC"),
        ).max(1)
        for taps in pooling.TAPS
    ]
    return jax.nn.relu(jnp.concatenate(pooled, 1) + params["bias"].ravel())


@pytest.mark.parametrize("forms", ["cpu", "accelerator"])  # the sparse form, and the dense one
@pytest.mark.parametrize(
    ("frames", "words"), [(1, np.arange(WORDS)), (4, np.arange(WORDS)), (4, VECTORS)]
)
def test_the_fast_cnn_equals_a_plain_convolution(frames, words, forms, monkeypatch):
    rng = np.random.default_rng(frames)
    screens = rng.integers(1, WORDS, (6, FRAME)) * (np.arange(FRAME) < np.c_[[0, 1, 3, 7, 8, 9]])
    tokens = screens[rng.integers(0, 6, (40, frames))].reshape(40, -1).astype(np.int32)
    batch = TextBatch(words, tokens, distinct_windows(tokens, FRAME))
    assert (batch.windows < tokens.size).sum() < 0.9 * tokens.size
    monkeypatch.setenv("AE_JAX_FORMS", forms)
    cnn = TextCnn(FILTERS, WORDS, WIDTH)
    params = jax.jit(cnn.init)(jax.random.key(0), batch)
    params["params"]["bias"] = rng.normal(0, 0.1, (3, FILTERS)).astype("f")
    weights = rng.normal(size=(40, 3 * FILTERS))

    def values_and_gradients(network, inputs):
        gradient = jax.grad(lambda p: (network(p, inputs) * weights).sum())
        return jax.tree.leaves(jax.jit(lambda p: (network(p, inputs), gradient(p)))(params))

    fast, plain = values_and_gradients(cnn.apply, batch), values_and_gradients(textbook, tokens)
    for ours, theirs in zip(fast, plain, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5, rtol=1e-5)
