"""`decon simulate`."""

import shlex
from typing import Annotated

import decon
from decon.commands.flags import FLAGS, given
from decon.planning.options import SimulateOptions
from decon.views.terminal import TerminalMonitor


def command(*, options: Annotated[SimulateOptions, FLAGS]) -> None:
    """Write a simulated experiment with its known truth.

    With no atlas, reporters are invented on the worm's lineage.
    """
    with TerminalMonitor() as monitor:
        folder = decon.simulate(monitor=monitor, **given(options))
    print(f"Wrote the simulation to {folder}. To deconvolve it:")
    print(f"  decon run --config {shlex.quote(f'{folder}/decon.toml')}")
