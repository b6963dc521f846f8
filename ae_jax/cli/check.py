"""usage: ae-jax check [--only=grid,...] [--seeds=N]

Trains each kind of learner briefly, on one CPU core and on the device JAX finds. Prints their
steps a second, and how far what they learned differs. The exit status is 1 if that is too far.
"""

import contextlib

from absl import flags

from ae_jax.errors import UserError


def define_flags(registry: flags.FlagValues) -> None:
    flags.DEFINE_list("only", None, "The learners to check; else all.", flag_values=registry)
    flags.DEFINE_integer("seeds", 8, "Runs in a batch inside jit.", 1, 4096, flag_values=registry)
    flags.DEFINE_float("seconds", 2, "For timing each learner.", 0.01, flag_values=registry)


def run(registry: flags.FlagValues, arguments: list[str]) -> int:
    from ae_jax.runs.device_check import CASES, TOLERANCE, DeviceCheck

    if unknown := [*arguments, *(case for case in registry.only or () if case not in CASES)]:
        raise UserError(f"Cannot check {unknown[0]!r}. Give --only some of: {', '.join(CASES)}.")
    failed = False
    with contextlib.closing(DeviceCheck()) as check:
        device = check.device()
        stand_in = " (no accelerator, so it runs an accelerator's forms)"
        print(f"Device: {device.description}{stand_in * (device.platform == 'cpu')}")
        print(f"{'learner':10}{'CPU steps/s':>14}{'device steps/s':>16}{'difference':>12}")
        for case in registry.only or CASES:
            difference, cpu_rate, rate = check.compare(case, registry.seeds, registry.seconds)
            verdict = "ok" if difference <= TOLERANCE else "WRONG"
            print(
                f"{case:10}{cpu_rate:14,.0f}{rate:16,.0f}{difference:12.2%}  {verdict}", flush=True
            )
            failed |= verdict != "ok"
    return int(failed)
