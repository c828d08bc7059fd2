"""What the benchmarks share: one-core timing, the machine's yardstick, inputs and result rows."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import decon
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.sulston import sulston_tree
from decon_core.measurement.atlas import on_off
from decon_core.simulation.embryo import Embryo, bare_anatomy, numbered
from decon_core.simulation.faults import noisy
from decon_storage.inputs.atlases import read_atlas

WORM_DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "worm"
WORM_CELLS = 1341


@dataclass(frozen=True)
class Row:
    """One measurement, with its target if it has one."""

    what: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    def __str__(self) -> str:
        target = ""
        if self.at_least is not None:
            target = f"≥ {self.at_least:g}, {'met' if self.value >= self.at_least else 'MISSED'}"
        if self.at_most is not None:
            target = f"≤ {self.at_most:g}, {'met' if self.value <= self.at_most else 'MISSED'}"
        return f"| {self.what} | {float(f'{self.value:.3g}'):g} {self.unit} | {target} |"


def report(rows: Iterable[Row]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    print("| what | measured | target |\n|---|---|---|")
    for row in rows:
        print(row, flush=True)


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least processor time of several calls, with BLAS on one thread. Warm up first."""
    times = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.process_time()
            work()
            times.append(time.process_time() - start)
    return min(times)


@cache
def seconds_per_mflop() -> float:
    """The time of a million operations in a large float64 matrix product."""
    size = 2000
    matrix = np.random.default_rng(0).random((size, size))
    return cpu_seconds(lambda: matrix @ matrix) / (2e-6 * size**3)


@dataclass(frozen=True, eq=False)
class Case:
    """The tables of one call of `decon.deconvolve`."""

    name: str
    fractions: pd.DataFrame
    sort_matrix: pd.DataFrame
    atlas: pd.DataFrame
    noise: float = 0

    def head(self, genes: int) -> "Case":
        return replace(self, fractions=self.fractions.head(genes))

    def with_noise(self, variation: float) -> "Case":
        scattered = self.fractions.copy()
        scattered[:] = noisy(scattered.to_numpy(), variation, np.random.default_rng(0))
        return replace(self, name=f"{self.name}, noisy", fractions=scattered, noise=variation)

    def deconvolve(self, method: str, **options: Any) -> Any:
        return decon.deconvolve(
            self.fractions,
            self.sort_matrix,
            units="totals",
            method=method,
            noise=self.noise,
            atlas=self.atlas,
            **options,
        )

    def seconds_per_gene(self, method: str, repeats: int = 3, **options: Any) -> float:
        self.head(1).deconvolve(method, **options)  # compiles
        seconds = cpu_seconds(lambda: self.deconvolve(method, **options), repeats)
        return seconds / len(self.fractions)


def simulated_case(
    genes: int, fractions: int = 31, cells: int = WORM_CELLS, soft: bool = True, seed: int = 0
) -> Case:
    """Simulated reporters and genes, on the worm's lineage if `cells` is its size, else on none."""
    tree = sulston_tree()
    anatomy = Anatomy.of(tree.names, tree) if cells == WORM_CELLS else bare_anatomy(cells)
    embryo, reporters = Embryo(anatomy, seed), numbered("reporter", 105)
    atlas = pd.DataFrame(embryo.reporters(len(reporters)), anatomy.cells, reporters)
    gates = on_off(atlas.to_numpy()[:, : fractions - 1].T)
    matrix = np.vstack([np.ones(cells), gates if soft else gates.round()])
    sort_matrix = pd.DataFrame(matrix, ["all", *reporters[: fractions - 1]], anatomy.cells)
    starts = range(0, genes, 2048)
    totals = np.vstack([embryo.genes(min(2048, genes - at), at) @ matrix.T for at in starts])
    table = pd.DataFrame(totals, numbered("gene", genes), sort_matrix.index)
    name = f"simulated, {cells} cells × {fractions} {'soft' if soft else '0/1'}"
    return Case(name, table, sort_matrix, atlas)


def worm_case(genes: int) -> Case:
    """Imaged patterns through the 31 real fractions, repeated to make up the genes."""
    sort_matrix = pd.read_csv(WORM_DATA / "sort_matrix_30.tsv", sep="\t", index_col=0)
    real = pd.read_csv(WORM_DATA / "fractions_30.tsv", sep="\t", index_col=0)
    table = real.iloc[np.arange(genes) % len(real)].set_axis(numbered("gene", genes))
    imaged = read_atlas(str(WORM_DATA / "atlas.tsv.gz"))
    atlas = pd.DataFrame(imaged.intensity, imaged.cells, imaged.reporters)
    return Case("real patterns", table, sort_matrix, atlas)


def standard_cases(genes: int) -> list[Case]:
    """At 1,341 cells × 31 fractions: real patterns if their files are present, and simulated."""
    return [*([worm_case(genes)] if WORM_DATA.is_dir() else []), simulated_case(genes)]
