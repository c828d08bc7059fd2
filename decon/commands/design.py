"""`decon design`."""

from typing import TYPE_CHECKING, Annotated

import decon
from decon.commands.flags import FLAGS, given
from decon.planning.options import DesignOptions
from decon.views.terminal import TerminalMonitor, print_table

if TYPE_CHECKING:
    from pandas import DataFrame

_GROUPS_SHOWN, _PARTS_SHOWN = 10, 6


def command(*, options: Annotated[DesignOptions | None, FLAGS] = None) -> None:
    """Choose the fractions to sort.

    Prints the accuracy to expect after each fraction, and the cells that stay blurred together.
    """
    with TerminalMonitor() as monitor:
        chosen = decon.design(monitor=monitor, **given(options))
    options = options or DesignOptions()
    if options.criterion == "paper":
        print("Expected correlation for pinv on one-lineage patterns, with no noise:")
    elif options.reference or options.single_cells:
        print(
            f"Expected correlation for genes like the reference's, with {options.noise:.0%} noise:"
        )
    else:
        print(f"Expected correlation for informed, with {options.noise:.0%} noise:")
    print_table(
        ["fractions", "added", "cells", "correlation"],
        chosen.accuracy.round({"cells": 0}).itertuples(),
    )
    _print_groups(chosen.groups)
    if options.out:
        from decon_storage.files import shown

        print(f"Wrote {shown(options.out)}")


def _print_groups(groups: "DataFrame") -> None:
    if groups.empty:
        print("Every cell differs from every other in some gate.")
        return
    print(
        f"No gate tells apart the cells within each of {len(groups):,} groups, which hold "
        f"{groups['size'].sum():,} cells. The largest (* is a cell with all its descendants):"
    )
    rows = []
    for size, parts in zip(groups["size"][:_GROUPS_SHOWN], groups["parts"], strict=False):
        more = len(parts) - _PARTS_SHOWN
        rows.append([size, " ".join(parts[:_PARTS_SHOWN]) + f" and {more} more" * (more > 0)])
    print_table(["cells", "made up of"], rows)
