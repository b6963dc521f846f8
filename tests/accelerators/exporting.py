"""Trains one case in the accelerators' forms, and exports each program that it calls.

Usage: exporting.py CASE FILE. The file gets what was learned, and the facts of each program.
"""

import functools
import pickle
import re
import sys

import jax
from jax.extend import core

programs = []


def inner_loops(jaxpr, in_loop=False):
    """Yields the bodies' names of loops of run-time length that run inside another such loop."""
    for equation in jaxpr.eqns:
        is_loop = equation.primitive.name == "while"
        if is_loop and in_loop:
            yield equation.params["body_jaxpr"].jaxpr.debug_info.func_src_info
        for inner in core.jaxprs_in_params(equation.params):
            yield from inner_loops(inner, in_loop or is_loop)


def exporting_jit(function, jit=jax.jit, **options):
    compiled, exported = jit(function, **options), []

    @functools.wraps(function)
    def call(*args):
        traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(args))
        if not (exported or traced):
            exported.append(jax.export.export(compiled, platforms=["cuda", "tpu"])(*args))
            programs.append(
                {
                    "name": exported[0].fun_name,
                    "calls": set(re.findall(r"custom_call @([\w.]+)", exported[0].mlir_module())),
                    "loops": list(inner_loops(compiled.trace(*args).jaxpr.jaxpr)),
                }
            )
        return compiled(*args)

    return call


if __name__ == "__main__":
    import flax.linen  # noqa: F401  (only our own programs are to be wrapped)
    import optax  # noqa: F401

    jax.jit = exporting_jit
    from ae_jax.runs import device_check

    measured = device_check.measure(sys.argv[1], seeds=2, seconds=0)
    with open(sys.argv[2], "wb") as file:
        pickle.dump((measured, programs), file)
