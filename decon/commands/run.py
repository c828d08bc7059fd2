"""`decon run`."""

from typing import Annotated

from cyclopts import Parameter

import decon
from decon.commands.flags import FLAGS, GROUPS, by_subject, given
from decon.views.terminal import TerminalMonitor
from decon_core.settings import Subject
from decon_flows.options import RunOptions

_Flags = by_subject(RunOptions, "fractions")


def command(
    *fractions: Annotated[str, Parameter(group=GROUPS[Subject.DATA])],
    config: Annotated[str | None, Parameter(group=GROUPS[Subject.OTHER])] = None,
    options: Annotated[_Flags | None, FLAGS] = None,  # type: ignore[valid-type]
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
