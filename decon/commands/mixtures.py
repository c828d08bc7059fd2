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

_WORTH_PRINTING = 0.05
_FDR = 0.05


def command(
    *mixtures: str,
    single_cells: str | None = None,
    reference: str | None = None,
    labels: str | None = None,
    groups: str | None = None,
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
    reference
        In place of single cells: a table of genes by types, in which a type's name may repeat.
    labels
        Table with a cell and its type on each row, in place of clustering.
    groups
        Table with a mixture and its group on each row, for tests between the groups.
    """
    if options is None or not options.out:
        raise InputError("Say where the results go with --out.")
    with TerminalMonitor() as monitor:
        result = decon.mixtures(
            mixtures or None,
            single_cells,
            reference=reference,
            labels=labels,
            groups=groups,
            monitor=monitor,
            **given(options),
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
        header += [f"mean share of {result.shares_of}", "least", "most"]
        ranges = result.proportions.agg(["mean", "min", "max"]).T.round(3).to_numpy().tolist()
        rows = [row + more for row, more in zip(rows, ranges, strict=True)]
    print_table(header, rows)
    if result.fit is not None and (unknown := result.fit["unknown_rna"]).max() >= _WORTH_PRINTING:
        print(f"RNA from no known type: {unknown.min():.0%} to {unknown.max():.0%} of a mixture.")
    _print_tests(result)
    if dropped := [f"{n} ({why})" for why, n in cells["dropped"].value_counts().items() if why]:
        print(f"Cells left out, named in cell_types.csv: {', '.join(dropped)}")
    if result.evaluation is not None:
        scores = result.evaluation.drop(columns="repeat").groupby(["estimator", "mixtures"]).mean()
        scores = scores.reset_index()
        print_table([name.replace("_", " ") for name in scores], scores.itertuples(index=False))


def _print_tests(result: "MixtureResult") -> None:
    if (tests := result.proportion_tests) is None:
        return
    counts = {}
    if (genes := result.expression_tests) is not None:
        counts = (
            (genes["q_value"] <= _FDR)
            .groupby([genes.index, genes["type"].to_numpy()])
            .sum()
            .to_dict()
        )
    print(f"\nAgainst {tests['control'].iloc[0]}:")
    print_table(
        ["group", "type", "change in proportion", "q", f"genes that differ (q ≤ {_FDR})"],
        (
            [row.Index, row.type, row.difference, row.q_value, counts.get((row.Index, row.type))]
            for row in tests.itertuples()
        ),
    )
