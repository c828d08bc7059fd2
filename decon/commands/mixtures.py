"""`decon mixtures`."""

import sys
from typing import TYPE_CHECKING, Annotated

import decon
from decon.commands.flags import FLAGS, given
from decon.views.terminal import TerminalMonitor, print_table
from decon_core.errors import InputError
from decon_flows.mixtures.options import MixtureOptions

if TYPE_CHECKING:
    from decon_flows.mixtures.result import MixtureResult


def command(
    *mixtures: str,
    single_cells: str,
    labels: str | None = None,
    options: Annotated[MixtureOptions | None, FLAGS] = None,
) -> None:
    """Find cell types, proportions and signatures from mixtures.

    Writes proportions.csv (mixtures by types) and signatures.csv (genes by types).

    Parameters
    ----------
    mixtures
        A table either way round, or a file for each mixture. May be left out with --evaluate.
    single_cells
        Table, qPCR export, h5ad or 10x output of some of those genes in single cells.
    labels
        Table with a cell and its type on each row, in place of clustering.
    """
    if options is None or not options.out:
        raise InputError("Say where the results go with --out.")
    with TerminalMonitor() as monitor:
        result = decon.mixtures(
            mixtures or None, single_cells, labels=labels, monitor=monitor, **given(options)
        )
    _print(result)
    for warning in result.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    print(f"Results are in {options.out}")


def _print(result: "MixtureResult") -> None:
    cells = result.cell_types
    rows = [[name, int((cells["type"] == name).sum())] for name in result.cell_signatures]
    header = ["type", "cells"]
    if result.proportions is not None:
        header += ["mean proportion", "least", "most"]
        ranges = result.proportions.agg(["mean", "min", "max"]).T.round(3).to_numpy().tolist()
        rows = [row + more for row, more in zip(rows, ranges, strict=True)]
    print_table(header, rows)
    if dropped := [f"{n} ({why})" for why, n in cells["dropped"].value_counts().items() if why]:
        print(f"Cells left out, named in cell_types.csv: {', '.join(dropped)}")
    if result.evaluation is not None:
        scores = result.evaluation.drop(columns="repeat").groupby(["estimator", "mixtures"]).mean()
        scores = scores.reset_index()
        print_table([name.replace("_", " ") for name in scores], scores.itertuples(index=False))
