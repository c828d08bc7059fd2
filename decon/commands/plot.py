"""`decon plot`."""

import re
from typing import Annotated

import decon
from decon.commands.flags import FLAGS, given
from decon.views.options import PlotOptions

_LONGEST_NAME = 100


def command(
    results: str, gene: str, /, *, options: Annotated[PlotOptions | None, FLAGS] = None
) -> None:
    """Draw a gene on the lineage tree, as intervals, or with the resolution matrix.

    Parameters
    ----------
    results
        A run's output folder or URL.
    gene
        A name or id, in any letter case.
    """
    chosen = given(options)
    parts = filter(None, [gene, chosen.get("lineage"), chosen.get("kind")])
    chosen.setdefault("out", f"{file_name('_'.join(parts))}.png")
    decon.plot(results, gene, **chosen)
    print(f"Wrote {chosen['out']}")


def file_name(text: str) -> str:
    """A name that stays in the current folder, and is neither hidden nor read as a flag."""
    return re.sub(r"^[.-]+|[^A-Za-z0-9.+-]", "_", text)[:_LONGEST_NAME]
