"""`decon report`."""

from typing import Annotated

import decon
from decon.commands.flags import FLAGS, given
from decon.views.options import ReportOptions


def command(results: str, /, *, options: Annotated[ReportOptions | None, FLAGS] = None) -> None:
    """Write an HTML report that opens in a browser with no server and no network.

    A large run's genes go in a folder beside the page, named like it with _files: keep the two
    together.

    Parameters
    ----------
    results
        A run's output folder or URL.
    """
    print(f"Wrote {decon.report(results, **given(options))}")
