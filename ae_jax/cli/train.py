"""usage: ae-jax train --task=TASK [--out=DIR] [flags]

Trains every agent on every seed and writes the report. The same command again continues an
unfinished run; more --steps, --seeds or --agents extend it.
"""

from absl import flags

from ae_jax.cli import options
from ae_jax.errors import UserError

define_flags = options.define_settings


def run(registry: flags.FlagValues, arguments: list[str]) -> int:
    from ae_jax.cli import display
    from ae_jax.runs import plan

    if arguments:
        raise UserError(f"train takes only flags, not {arguments[0]!r}. Try --task={arguments[0]}.")
    wanted, launch = plan.make_plan(options.given_settings(registry))
    (cell,) = wanted.cells.values()
    out = options.out_folder(registry, cell.settings.task)
    return display.training(out, wanted, launch)
