"""`decon resolution`."""

from typing import Annotated

import decon
from decon.commands.flags import FLAGS, given
from decon.planning.options import ResolutionOptions


class _Flags(ResolutionOptions):
    out: str
    """File for the cells by cells matrix: .tsv or .csv, with .gz to compress it."""


def command(*, options: Annotated[_Flags, FLAGS]) -> None:
    """Write the resolution matrix of a design.

    Entry (i, j) is how much of cell j's expression the pseudoinverse credits to cell i.
    """
    from decon_storage.files import shown

    cells = len(decon.resolution(**given(options)))
    print(f"Wrote {cells:,} by {cells:,} cells to {shown(options.out)}")
