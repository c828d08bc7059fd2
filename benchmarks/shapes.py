"""Every method through `decon.deconvolve`, on designs of other sizes and kinds."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import Case, Row, cpu_seconds, report, simulated_case
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.sulston import sulston_tree
from decon_core.methods import METHODS
from decon_core.simulation.embryo import Embryo, numbered

SIZES = [(31, 1341), (10, 1341), (101, 1341), (31, 100), (31, 6078), (101, 6078)]
GENES = 128
FEWER_GENES = {"informed": 64, "mcmc": 2}


def many_gates() -> Iterator[Row]:
    """The default method, with gates that each hold a random third of the cells."""
    like, random = simulated_case(1, seed=1), np.random.default_rng(1)
    cells = like.sort_matrix.columns
    embryo = Embryo(Anatomy.of(cells, sulston_tree()), 1)
    for gates, genes, target in (300, 30, 10), (1000, 20, 60):
        members = 1.0 * (random.random((gates, len(cells))) < 1 / 3)
        matrix = pd.DataFrame(members, numbered("gate", gates), cells)
        totals = pd.DataFrame(embryo.genes(genes, 0), numbered("gene", genes), cells) @ matrix.T
        exact = Case(f"{gates} gates, {genes} genes", totals, matrix, like.atlas)
        for case in exact, exact.with_noise(0.2):
            seconds = cpu_seconds(partial(case.deconvolve, "informed"), repeats=1)
            yield Row(f"informed, {case.name}", seconds, "s", at_most=target)


def run() -> Iterator[Row]:
    cases = [simulated_case(GENES, *size, seed=1) for size in SIZES]
    for exact in [*cases, simulated_case(GENES, soft=False, seed=1)]:
        for case in (exact, exact.with_noise(0.2)):
            for name in METHODS:
                part = case.head(FEWER_GENES.get(name, GENES))
                yield Row(f"{name}, {case.name}", 1e3 * part.seconds_per_gene(name, 1), "ms a gene")
    yield from many_gates()


if __name__ == "__main__":
    report(run())
