"""The `ae-jax` command: picks a subcommand, parses its flags, and tells errors briefly."""

import importlib
import signal
import sys

from absl import flags

from ae_jax.cli import flagfiles, options
from ae_jax.core.streams import unbreakable
from ae_jax.core.worker import WorkerLost
from ae_jax.errors import TrainingError, UserError, suggestion

COMMANDS = {
    "train": "train every agent on every seed, and write the report",
    "sweep": "run a grid of settings from a TOML file",
    "report": "rebuild the plots and the page from the stored metrics",
    "eval": "play the trained agents and print their returns as CSV",
    "play": "show one episode, with what was eliminated at each step and why",
    "check": "compare a GPU's or TPU's answers with the CPU's, and print their rates",
}
_HELP = ("--help", "-h", "-help", "help")


def main(argv: list[str] | None = None) -> int:
    """Returns the exit status: 2 for a user's mistake, 1 if a run failed, 128 + a signal."""
    try:
        return _dispatch(sys.argv[1:] if argv is None else argv)
    except (UserError, flags.Error) as error:
        return _say(error, 2)
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except (TrainingError, OSError) as error:
        return _say(error, 1)
    except WorkerLost as cause:
        return _say(f"A trainer process died ({cause}). Run the same command again.", 1)
    except KeyboardInterrupt as stop:
        return _say(str(stop) or "Stopped.", 128 + getattr(stop, "signal_number", signal.SIGINT))


def _say(message: object, status: int) -> int:
    print(f"ae-jax: {message}", file=unbreakable(sys.stderr))
    return status


def _dispatch(argv: list[str]) -> int:
    if not argv or argv[0] in _HELP:
        print("Action elimination for reinforcement learning.\n\nusage: ae-jax COMMAND [--help]\n")
        print("\n".join(f"  {name:8}{meaning}" for name, meaning in COMMANDS.items()))
        return 0 if argv else 2
    name = argv[0]
    if name not in COMMANDS:
        choices = ", ".join(COMMANDS)
        raise UserError(
            f"There is no command {name!r}. Choose: {choices}.{suggestion(name, COMMANDS)}"
        )
    command = importlib.import_module(f"ae_jax.cli.{name}")
    registry = flags.FlagValues()
    registry.set_gnu_getopt()
    command.define_flags(registry)
    if set(argv) & set(_HELP[:-1]):
        print(options.help_text(command.__doc__ or "", (registry[flag] for flag in registry)))
        return 0
    return command.run(registry, registry(flagfiles.expanded(argv))[1:])
