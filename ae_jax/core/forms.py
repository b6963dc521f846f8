"""Some programs have two forms with equal results: one for a CPU, and one for accelerators."""

import functools
import os
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

VARIABLE = "AE_JAX_FORMS"  # `cpu` or `accelerator` takes those forms on any device


def on_cpu() -> bool:
    return os.environ.get(VARIABLE, jax.default_backend()) == "cpu"


def repeat(count: jax.Array, most: int, body: Callable[[Any, Any], Any], carry: Any) -> Any:
    """Loops `count` times. Unless it knows a loop's length, a GPU asks the host at each turn."""
    if on_cpu():
        return jax.lax.fori_loop(0, count, body, carry)

    def if_due(index: jax.Array, carry: Any) -> Any:
        return jax.tree.map(functools.partial(jnp.where, index < count), body(index, carry), carry)

    return jax.lax.fori_loop(0, most, if_due, carry)
