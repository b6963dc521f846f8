"""usage: ae-jax sweep FILE.toml [--out=DIR] [flags]

Runs a grid of settings. The file's keys are the flags below, and a list is an axis. A flag
overrides the file. The same command again runs only what is missing.
"""

from absl import flags

from ae_jax.cli import options


def define_flags(registry: flags.FlagValues) -> None:
    flags.DEFINE_bool(
        "dry_run", False, "List the cells, their memory and disk.", flag_values=registry
    )
    options.define_settings(registry)


def run(registry: flags.FlagValues, arguments: list[str]) -> int:
    from ae_jax.cli import display
    from ae_jax.runs import folder, plan

    path = options.one_path(arguments, "sweep file")
    wanted, launch = plan.make_plan(plan.read_sweep(path) | options.given_settings(registry))
    out = options.out_folder(registry, path.stem)
    if registry.dry_run:
        display.cells(out, folder.plan_for(out, wanted))
        return 0
    return display.training(out, wanted, launch)
