"""Keeps a call to JAX on the caller's thread. On a CPU, a handover outlasts a small call."""

# XLA's option to run a program's operations one after another, and not from a pool of threads.
IN_ORDER = {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"}


def inline() -> None:
    """Has no effect once JAX has started, and JAX reads no environment variable for it."""
    import jax

    jax.config.update("jax_cpu_enable_async_dispatch", False)
