"""Experiments whose answer is known, of several kinds, built from the public data."""

import warnings
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import decon
from benchmarks.harness import WORM_DATA
from decon_core.arrays import Floats
from decon_core.numerics.scores import correlation, z_scores

NEURON_DATA = WORM_DATA.with_name("neurons")
NOISE = 0.2


@cache
def worm_table(name: str) -> pd.DataFrame:
    return pd.read_csv(WORM_DATA / name, sep="\t", index_col=0)


@dataclass(frozen=True, eq=False)
class Truth:
    """`inputs` are keywords of `decon.deconvolve`, and `levels` the genes × cells to score."""

    inputs: dict[str, Any]
    levels: pd.DataFrame
    options: dict[str, Any] = field(default_factory=dict)

    def given(self, **options: Any) -> "Truth":
        return replace(self, options=self.options | options)

    def solve(self) -> xr.Dataset:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", decon.QualityWarning)
            return decon.deconvolve(**self.inputs | self.options).isel(estimator=0)

    def scores(self, result: xr.Dataset | None = None) -> dict[str, float]:
        """`peaks` is the coverage of cells at over twice their gene's average."""
        mean, variance = moments(self.solve() if result is None else result, self.levels)
        levels = self.levels.to_numpy()
        r, covered = correlation(levels, mean), abs(z_scores(levels, mean, variance)) <= 2
        peaks = covered[levels > 2 * levels.mean(axis=1, keepdims=True)]
        return {"r": r.mean(), "reversed": (r < 0).mean(), "cover": covered.mean()} | {
            "peaks": peaks.mean()
        }


def moments(result: xr.Dataset, like: pd.DataFrame) -> tuple[Floats, Floats]:
    chosen = result.sel(gene=list(like.index), cell=list(like.columns))
    return chosen.cell_mean.to_numpy(), chosen.cell_variance.to_numpy()


def through_worm_gates(
    levels: pd.DataFrame, gates: int = 30, noise: float = 0, units: str = "totals", seed: int = 0
) -> Truth:
    """Measured in the unsorted embryo and the paper's first gates, with log-normal noise."""
    matrix = worm_table("sort_matrix_100.tsv.gz").head(gates + 1)[levels.columns]
    totals = levels @ matrix.T
    totals *= np.random.default_rng(seed).lognormal(0, noise, totals.shape)
    inputs = {"sort_matrix": matrix, "units": units, "noise": "auto" if noise else 0}
    if units == "cpm":
        totals /= matrix.sum(axis=1)
        inputs["cell_weights"] = pd.DataFrame({"cell": levels.columns, "weight": 1.0})
    return Truth(inputs | {"fractions": totals, "atlas": worm_table("atlas.tsv.gz")}, levels)


def imaged(gates: int = 30, noise: float = 0) -> Truth:
    """62 fluorescent reporters that are not in the atlas."""
    return through_worm_gates(worm_table("patterns.tsv.gz"), gates, noise)


def founder_levels() -> pd.DataFrame:
    """mRNA of cultured founder lineages over time, spread over their cells."""
    return worm_table("founder_cpm.tsv.gz") @ worm_table("founder_weights.tsv.gz").T


def founders(noise: float = 0, genes: int | None = None) -> Truth:
    levels = founder_levels()
    levels = levels[levels.mean(axis=1) > 20]
    levels *= 1e6 / levels.sum()
    chosen = levels.sample(genes, random_state=0) if genes else levels
    return through_worm_gates(chosen, noise=noise, units="cpm")


def maternal(truth: Truth) -> Truth:
    """Scored on the genes that are high in the first two hours, in the cells born by then."""
    early = (worm_table("lineage.tsv").birth_min < 130)[truth.levels.columns]
    levels = truth.levels.loc[:, early]
    return replace(truth, levels=levels[levels.mean(axis=1) > 2 * truth.levels.mean(axis=1)])


def neurons(genes: int | None = None, reference_share: float = 0) -> Truth:
    """17 real sorts of 115 neuron types. A share of the reads can be set aside as a reference."""
    counts = pd.read_csv(NEURON_DATA / "counts_by_type_and_sort.tsv.gz", sep="\t", index_col=0)
    counts.columns = pd.MultiIndex.from_tuples(name.split("__") for name in counts)
    counts = counts.T.astype(int)
    aside = 0 * counts + np.random.default_rng(0).binomial(counts, reference_share)
    counts -= aside
    make_up = counts.sum(axis=1).unstack(0, fill_value=0)
    by_type = counts.groupby(level=0).sum().T
    inputs = {"sort_matrix": make_up.div(make_up.max(axis=1), axis=0), "units": "counts"}
    inputs["fractions"] = counts.groupby(level=1).sum().T
    levels = by_type * (1e6 / by_type.sum())
    if genes:  # the rest stay in the libraries, as one row
        kept = levels.index.isin(levels.sample(genes, random_state=0).index)
        rest = inputs["fractions"][~kept].sum().to_frame("rest").T
        inputs["fractions"] = pd.concat([inputs["fractions"][kept], rest])
        inputs["library_size"] = "total"
        levels = levels[kept]
    if reference_share:
        inputs |= {"reference": aside.groupby(level=0).sum().T, "reference_units": "counts"}
    return Truth(inputs, levels[levels.max(axis=1) > 100])


def gut_sort(genes: int | None = None) -> xr.Dataset:
    """Real counts, sorted on one gut reporter. They say nothing of how other tissues differ."""
    counts = worm_table("intestine_facs_counts.tsv.gz").filter(regex="embryo_(GFP|cells)")
    gates = {"GFPplus": "elt-2+", "GFPminus": "elt-2-", "cells": "all"}
    rows = [(name, gates[name.split("_")[1]], name[-1]) for name in counts]
    inputs = {
        "fractions": counts.sample(genes, random_state=0) if genes else counts,
        "samples": pd.DataFrame(rows, columns=["sample", "gate", "batch"]),
        "atlas": worm_table("atlas.tsv.gz"),
        "units": "counts",
    }
    return Truth(inputs, counts).solve()
