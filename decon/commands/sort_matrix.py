"""`decon sort-matrix`."""

from typing import Annotated

import decon
from decon.commands.flags import FLAGS, given
from decon_core.errors import InputError
from decon_storage.inputs.options import SortMatrixOptions


def command(*imaging: str, options: Annotated[SortMatrixOptions | None, FLAGS] = None) -> None:
    """Build a sort matrix from an atlas, from imaging files, or from a single-cell reference.

    Parameters
    ----------
    imaging
        StarryNite or AceTree CD and CA files, or globs, in place of --atlas. With a reference,
        the expression data.
    """
    from decon_storage.files import shown

    if options is None or not (options.out or options.atlas_out):
        raise InputError("Say where to write with --out, --atlas-out or both.")
    matrix = decon.sort_matrix(imaging, **given(options))
    filled = sum(share > 0 for share in matrix.attrs["filled"].values())
    print(f"{len(matrix)} fractions of {matrix.shape[1]:,} cells.")
    if not (options.reference or options.single_cells):
        print(f"{filled:,} cells were not traced for some reporter, and were filled in.")
    for out in filter(None, (options.out, options.atlas_out)):
        print(f"Wrote {shown(out)}")
