"""`decon serve`."""

import decon
from decon.views.terminal import TerminalMonitor


def command(*, config: str) -> None:
    """Watch the inputs on a schedule, and run again when they change.

    Parameters
    ----------
    config
        A decon.toml with the options of decon run, and interval or cron.
    """
    decon.serve(config, monitor=TerminalMonitor())
