"""What a reference costs before genes are solved, and a short run through each interface."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import decon
from benchmarks import reader_inputs as made
from benchmarks.costs import SIZES, flags, local_server, of_commands, of_function
from benchmarks.harness import Row, report
from decon_flows.fractions.plan import plan
from decon_flows.fractions.read import read
from decon_flows.options import ProblemOptions
from decon_storage.store.folder import Store

GENES, TYPES, CELLS = 22_000, 100, 5_000
_SHORT_RUN = 1_000  # genes


def _planned(options: dict[str, str]) -> None:
    with tempfile.TemporaryDirectory() as out:
        plan(read(ProblemOptions(**options)), Store.create(out), None)


def _repeated(path: Path, table: pd.DataFrame, times: int) -> str:
    """Each gene so many times, with counts drawn again."""
    counts = np.random.default_rng(0).poisson(np.tile(table, (times, 1)))
    genes = pd.Index(made.names("ENSG00000", len(counts)), name="gene")
    return made.saved(path, made.text(pd.DataFrame(counts, genes, table.columns)))


def _references(folder: Path, reads: pd.DataFrame, times: int) -> dict[str, dict[str, str]]:
    """A table with so many times the genes, and labelled cells so many times over."""
    cells = made.single_cells(times * CELLS, (reads / reads.sum()).to_numpy().T)
    labels = pd.DataFrame({"type": np.resize(reads.columns, cells.shape[0])})
    labels.index = pd.Index(made.names("cell", len(labels)), name="cell")
    return {
        "reference": {
            "reference": _repeated(folder / "types.tsv", reads, times),
            "reference_units": "counts",
        },
        "single cells": {
            "single_cells": made.h5ad(folder / "cells.h5ad", cells),
            "labels": made.saved(folder / "labels.tsv", made.text(labels)),
        },
    }


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name, local_server(folder := Path(name)) as server:
        simulated = folder / "simulated"
        decon.simulate(simulated, genes=GENES, units="counts", reference_types=TYPES, truth=False)
        fractions, reads = (
            pd.read_csv(simulated / f"{table}.tsv", sep="\t", index_col=0)
            for table in ("fractions", "reference")
        )
        shared = {"units": "counts", "reference_cells": str(simulated / "reference_cells.tsv")}
        gates = {"sort_matrix": str(simulated / "sort_matrix.tsv")}
        short = _repeated(folder / "short.tsv", fractions.head(_SHORT_RUN), 1)
        for times, size in SIZES.items():
            for kind, options in _references(folder, reads, times).items():
                more_genes = times if kind == "reference" else 1
                data = {"fractions": _repeated(folder / "data.tsv", fractions, more_genes)}
                for design, how in ((gates, ""), ({}, ", no sort matrix")):
                    given = shared | options | design
                    what = f"{kind}{how}{size}"
                    yield of_function(f"{what}: read and learn", partial(_planned, data | given))
                    if times == 1 and (kind == "reference") == bool(design):
                        what += f": {_SHORT_RUN:,} genes"
                        yield of_function(
                            f"{what}, function", partial(decon.deconvolve, short, **given)
                        )
                        words = ["run", short, *flags(given), "--workers", 1]
                        yield from of_commands(what, words, folder / kind, server)


if __name__ == "__main__":
    report(run())
