"""Turns nested state into the flat, named arrays of a checkpoint, and back."""

import json
from typing import Any

import numpy as np

from ae_jax.core.jobs import Arrays


def flatten(tree: Any) -> Arrays:
    """Names each leaf of a pytree by its path."""
    import jax  # `pack` also serves processes that have no use for it.

    leaves = jax.tree.leaves_with_path(tree)
    return {_name(path): np.asarray(leaf) for path, leaf in leaves}


def unflatten(template: Any, saved: Arrays, prefix: str = "") -> Any:
    """Returns a pytree built like `template`, with the saved leaves."""
    import jax

    return jax.tree.map_with_path(lambda path, _: saved[prefix + _name(path)], template)


def pack(value: Any) -> np.ndarray:
    """Returns plain Python data as an array."""
    return np.array(json.dumps(value).encode())


def unpack(array: np.ndarray) -> Any:
    return json.loads(array.item())


def _name(path: Any) -> str:
    import jax

    return jax.tree_util.keystr(path, simple=True, separator=".")
