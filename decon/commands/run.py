"""`decon run`."""

from typing import Annotated

from cyclopts import Parameter

import decon
from decon.commands.flags import FLAGS, given
from decon.views.terminal import TerminalMonitor
from decon_flows.options import RunOptions


class _Flags(RunOptions):
    fractions: Annotated[tuple[str, ...], Parameter(parse=False)] = ()


def command(
    *fractions: str,
    config: str | None = None,
    options: Annotated[_Flags | None, FLAGS] = None,
) -> None:
    """Estimate every gene in every cell from sorted fractions.

    Repeating the command computes only what is missing.

    Parameters
    ----------
    fractions
        Tables of genes by samples, or one file for each sample: paths, globs or URLs.
    config
        A decon.toml with these options as keys. Flags override it.
    """
    from decon.views.summaries import print_outcome

    with TerminalMonitor() as monitor:
        run = decon.run(fractions, config=config, monitor=monitor, **given(options))
    print_outcome(run)
