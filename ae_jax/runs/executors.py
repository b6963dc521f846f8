"""Sends a plan to the machines that its `cluster` setting names."""

from pathlib import Path

from ae_jax.runs import hosts, local
from ae_jax.runs.cluster import Launch
from ae_jax.runs.plan import Plan


def run(out: Path, plan: Plan, launch: Launch, on_progress: local.OnProgress) -> bool:
    """Returns whether this process gathered the metrics. Of several hosts, only the first does."""
    if launch.cluster == "hosts":
        return hosts.run(out, plan, launch, on_progress)
    if launch.cluster == "slurm":
        from ae_jax.runs import slurm  # importing submitit sets up logging

        slurm.run(out, plan, launch, on_progress)
    else:
        local.run(out, plan, launch, on_progress)
    return True
