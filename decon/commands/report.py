"""`decon report`."""

from typing import Annotated

import decon
from decon.commands.flags import FLAGS, given
from decon.views.options import ReportOptions


def command(results: str, /, *, options: Annotated[ReportOptions | None, FLAGS] = None) -> None:
    """Write a report: one HTML file to send, which opens with no server and no network.

    Parameters
    ----------
    results
        A run's output folder or URL.
    """
    from decon_storage.files import located

    out = decon.report(results, **given(options))
    filesystem, path = located(out)
    size = filesystem.size(path) / 1e6
    print(f"Wrote {out} ({size:.1f} MB). This one file is all that a reader needs.")
    if size > (options or ReportOptions()).max_size:
        print("It is over --max-size, since rounding its values any further would distort them.")
