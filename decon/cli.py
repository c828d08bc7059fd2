"""The `decon` command: finds the subcommand, and turns errors into exit statuses."""

import atexit
import gc
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from decon import COMMANDS
from decon_core.errors import InputError, RunError

BAD_INPUT, FAILED = 2, 1


def build_app() -> App:
    app = App(
        name="decon",
        help="Every gene's expression in every cell of a lineage, from sorted fractions.",
        version=lambda: version("lineage-decon"),
        default_parameter=Parameter(negative_iterable=(), negative_none=()),
        help_format="plaintext",
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for order, (name, summary) in enumerate(COMMANDS.items()):
        target = f"decon.commands.{name}:command"
        app.command(target, name=name.replace("_", "-"), help=summary, sort_key=order)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    # Imports make many objects and little garbage, and searching them costs a fifth of a small run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Slurm and service managers stop a job with SIGTERM: release the cluster as for Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        build_app()(arguments, exit_on_error=False, print_error=False)
    except InputError as error:
        _exit(str(error), BAD_INPUT)
    except CycloptsError as error:
        _exit(_usage_fault(error), BAD_INPUT)
    except RunError as error:
        _exit(str(error), FAILED)
    except BrokenPipeError:
        sys.exit(FAILED)
    except OSError as error:
        _exit(f"{error}. Fix that and repeat the command; finished work is kept.", FAILED)
    except KeyboardInterrupt:
        _exit("Interrupted. Repeat the command to resume.", FAILED)


def _usage_fault(error: CycloptsError) -> str:
    from pydantic import ValidationError

    from decon_flows.options import explained

    cause = error.__cause__
    return explained(cause) if isinstance(cause, ValidationError) else str(error)


def _exit(message: str, status: int) -> NoReturn:
    print(f"decon: {message}", file=sys.stderr)
    sys.exit(status)
