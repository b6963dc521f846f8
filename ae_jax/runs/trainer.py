"""A trainer process: the only place where a run uses JAX.

Its own process lets us set XLA's options whatever the user's program has done with JAX, and keeps
one thread to a run, so that no result depends on the number of cores.
"""

import os
import re
from typing import Any, NamedTuple

from ae_jax.core import dispatch
from ae_jax.core.jobs import Progress
from ae_jax.core.worker import Worker
from ae_jax.errors import TrainingError, UserError
from ae_jax.runs import compile_cache

_XLA_FLAGS = (
    # A loop under this size is one kernel, not a dispatch for each operation: ten times faster.
    # Unrolling and tree reduction would each keep the rows inside it from being vectorised.
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000000,"
    "xla_cpu_disable_loop_unrolling=1",
    "--xla_disable_hlo_passes=tree_reduction_rewriter",
    "--xla_cpu_prefer_vector_width=512",
    *(f"--{name}={value}" for name, value in dispatch.IN_ORDER.items()),
    "--xla_gpu_deterministic_ops=true",  # else gradients are summed in any order
)
_TPU_IS_HELD = re.compile("already in use|resource busy|lockfile")


class Device(NamedTuple):
    platform: str
    kind: str
    number: int

    @property
    def description(self) -> str:
        return f"{self.number} × {self.kind}"


def environment() -> dict[str, str]:
    """Returns the variables for a process that trains. The user's own JAX options stay."""
    defaults = compile_cache.environment() | {
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }
    return {name: os.environ.get(name, value) for name, value in defaults.items()} | {
        "XLA_FLAGS": " ".join([*_XLA_FLAGS, os.environ.get("XLA_FLAGS", "")]),
        "JAX_ENABLE_X64": "0",
        "PJRT_NPROC": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }


def start() -> Worker:
    return Worker(Trainer, env=environment())


class Trainer:
    """Carries out one of `activities` at a time, a slice of it for each call."""

    def __init__(self) -> None:
        from ae_jax.runs import activities

        dispatch.inline()
        compile_cache.mend_as_used()
        self._activities = activities
        self._activity: Any = None

    def device(self) -> Device:
        import jax

        try:
            devices = jax.local_devices()
        except (RuntimeError, AssertionError) as error:  # JAX asserts if the plugin is absent
            cause = str(error).partition("\n")[0] or "its plugin or its hardware is missing"
            raise UserError(
                f"JAX finds no device with JAX_PLATFORMS={os.environ.get('JAX_PLATFORMS', '')}: "
                f"{cause}\nInstall JAX for that platform, or set JAX_PLATFORMS=cpu."
            ) from None
        if devices[0].platform == "cpu":
            _refuse_a_held_tpu()
        return Device(devices[0].platform, devices[0].device_kind, len(devices))

    def take_device(self, index: int, alone: bool) -> Device:
        """Trains single jobs on that device. If `alone`, it opens no other: each costs memory."""
        import jax

        if alone:
            for platform in ("cuda", "rocm"):
                jax.config.update(f"jax_{platform}_visible_devices", str(index))
        device = self.device()
        jax.config.update("jax_default_device", jax.local_devices()[index % device.number])
        return device

    def batch_limit(self, run_bytes: int, host_bytes: int) -> int:
        """Returns how many runs of this size one batch inside jit takes."""
        import jax

        from ae_jax.loops import lanes

        return jax.local_device_count() * lanes.most_per_device(run_bytes, host_bytes)

    def advance(self, activity: str | None = None, *args: Any) -> Progress:
        """Goes on with the current activity, or begins the named one."""
        try:
            if activity:
                self._activity = getattr(self._activities, activity)(*args)
            progress = self._activity.advance()
        except UserError:
            self._close()
            raise
        except Exception as error:  # it ends these jobs alone
            progress = _failed(error)
        if progress.done:
            self._close()
        return progress

    def stop(self) -> Progress:
        try:
            self._activity.save()
        except OSError as error:
            return _failed(error)
        finally:
            self._close()
        return Progress(0, done=True)

    def _close(self) -> None:
        if self._activity is not None:
            self._activity.close()
        self._activity = None


def _refuse_a_held_tpu() -> None:
    """JAX raises if it cannot open a GPU, but passes over a TPU that another process holds."""
    import jax

    try:
        jax.devices("tpu")
    except RuntimeError as error:
        if _TPU_IS_HELD.search(str(error)):
            raise UserError(
                f"Another process holds the TPU: {error}\nEnd it, or set JAX_PLATFORMS=cpu. If it "
                "is your script, let it compute with JAX only after training."
            ) from None


def _failed(error: Exception) -> Progress:
    expected = isinstance(error, TrainingError | OSError)
    return Progress(0, True, error=str(error) if expected else f"{type(error).__name__}: {error}")
