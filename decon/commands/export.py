"""`decon export`."""

from typing import Annotated

import decon
from decon.commands.flags import FLAGS, given
from decon.views.options import ExportOptions


def command(results: str, /, *, options: Annotated[ExportOptions, FLAGS]) -> None:
    """Write results as h5ad, Parquet, CSV or xlsx, whole or for chosen genes and cells.

    Parameters
    ----------
    results
        A run's output folder or URL.
    """
    print(f"Wrote {decon.export(results, **given(options))}")
