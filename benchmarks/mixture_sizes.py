"""`decon mixtures` through each interface, and with ten times the cells, mixtures or genes."""

import tempfile
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import decon
from benchmarks import reader_inputs as made
from benchmarks.costs import flags, local_server, of_commands, of_function
from benchmarks.harness import WORM_DATA, Row, report
from benchmarks.reader_inputs import CELLS, GENES, TYPES

BLOOD = WORM_DATA.parent / "mixtures" / "newman2019"
MIXTURES = 30
SHAPES = {
    "3,000 cells, 30 mixtures, 20,000 genes": (CELLS, MIXTURES, GENES),
    "30,000 cells": (10 * CELLS, MIXTURES, GENES),
    "300 mixtures": (CELLS, 10 * MIXTURES, GENES),
    "200,000 genes": (CELLS, MIXTURES, 10 * GENES),
}


def _inputs(folder: Path, cells: int, mixtures: int, genes: int) -> tuple[str, str, str]:
    """The mixtures, the single cells, and two groups of the mixtures."""
    random, samples = np.random.default_rng(3), pd.Index(made.names("s", mixtures), name="mixture")
    levels = made.type_profiles(genes).T @ random.dirichlet(np.ones(TYPES), mixtures).T
    levels *= random.lognormal(0, 0.3, (genes, 1)) * random.lognormal(0, 0.15, levels.shape)
    index = pd.Index(made.names("ENSG00000", genes), name="gene")
    groups = pd.DataFrame({"group": np.resize(["a", "b"], mixtures)}, samples)
    table = pd.DataFrame(random.poisson(2e7 * levels), index, list(samples))
    return (
        made.saved(folder / "mixtures.tsv", made.text(table)),
        made.h5ad(folder / "cells.h5ad", made.single_cells(cells, made.type_profiles(genes))),
        made.saved(folder / "groups.tsv", made.text(groups)),
    )


def _interfaces(
    what: str, mixtures: object, options: dict, server: Mapping[str, str], most: float | None = None
) -> Iterator[Row]:
    yield of_function(f"{what}, function", partial(decon.mixtures, mixtures, **options), most)
    with tempfile.TemporaryDirectory() as out:
        yield from of_commands(
            what, ["mixtures", mixtures, *flags(options)], Path(out), server, most
        )


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name, local_server(Path(name)) as server:
        if BLOOD.is_dir():
            cells = {
                "single_cells": BLOOD / "sc_counts.tsv.gz",
                "labels": BLOOD / "sc_labels.tsv.gz",
            }
            options = cells | {"units": "tpm", "single_cell_units": "counts"}
            decon.mixtures(BLOOD / "bulk.tsv.gz", **options)  # compiles
            yield from _interfaces("blood", BLOOD / "bulk.tsv.gz", options, server, most=3)
        for what, shape in SHAPES.items():
            mixtures, cells, groups = _inputs(Path(name), *shape)
            options = {"single_cells": cells, "units": "counts"}
            yield from _interfaces(what, mixtures, options | {"label_column": "cell_type"}, server)
            both = partial(decon.mixtures, mixtures, groups=groups, **options)
            yield of_function(f"{what}, function with clustering and groups", both)


if __name__ == "__main__":
    report(run())
