"""`informed` on imaged and invented patterns, and its speed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import decon
from benchmarks import truths
from benchmarks.harness import WORM_DATA, Row, seconds_per_mflop, standard_cases
from benchmarks.informed_rna import covering
from decon_core.arrays import Floats
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.sulston import sulston_tree
from decon_core.numerics.scores import auc, correlation, z_scores
from decon_core.simulation.embryo import numbered
from decon_core.simulation.faults import noisy, wrong_entries
from decon_core.simulation.patterns import Levels, one_lineage
from decon_storage.inputs.atlases import read_atlas

ON = 2000
NOISE = 0.2
PAPER_METHODS = ["pinv", "constrained", "constrained-cov", "ep", "mcmc"]


@dataclass(frozen=True, eq=False)
class Worm:
    anatomy: Anatomy
    sort_matrix: pd.DataFrame
    atlas: pd.DataFrame | None

    def solve(
        self,
        truth: Floats,
        fractions: int = 30,
        noise: float = 0,
        sorted_as: Floats | None = None,
        method: str = "informed",
        **options: Any,
    ) -> xr.Dataset:
        matrix = self.sort_matrix.head(fractions + 1)
        totals = truth @ (matrix.to_numpy() if sorted_as is None else sorted_as).T
        totals = noisy(totals, noise, np.random.default_rng(0))
        table = pd.DataFrame(totals, numbered("gene", len(truth)), matrix.index)
        options |= {
            "units": "totals",
            "method": method,
            "noise": noise,
        }
        options["atlas"] = "none" if self.atlas is None else self.atlas
        result = decon.deconvolve(table, matrix, **options)
        return result.isel(estimator=0).sel(cell=list(matrix.columns))


def mean_r(truth: Floats, result: xr.Dataset) -> float:
    return float(correlation(truth, result.cell_mean.to_numpy()).mean())


def covered(truth: Floats, result: xr.Dataset, of: str = "cell") -> Floats:
    mean, variance = (result[f"{of}_{moment}"].to_numpy() for moment in ("mean", "variance"))
    return 100.0 * (abs(z_scores(truth, mean, variance)) <= 2)


def imaged() -> Iterator[Row]:
    for gates, noise, target in (30, 0, 0.865), (15, 0, 0.78), (30, NOISE, 0.755):
        what = f"imaged, {gates} fractions, {'noisy' if noise else 'exact'}"
        scores = truths.imaged(gates, noise).scores()
        yield Row(what, scores["r"], "r", at_least=target)
        yield from covering(what, scores)


def real_patterns(worm: Worm, truth: Floats) -> Iterator[Row]:
    exact, with_noise = worm.solve(truth), worm.solve(truth, noise=NOISE)
    area = np.nanmean(auc(truth > ON, exact.cell_mean.to_numpy()))
    yield Row("imaged, 30 fractions, exact", area, "AUC", at_least=0.965)

    lineages = list(worm.anatomy.lineages)
    averages = worm.anatomy.group_means(truth)[:, : len(lineages)]
    for name, result in {"exact": exact, "noisy": with_noise}.items():
        cells = covered(truth, result)
        groups = covered(averages, result.sel(lineage=lineages), "lineage")
        yield Row(f"{name}: lineages covered", groups.mean(), "%", at_least=90)
        yield Row("the same", groups.mean(), "%", at_most=98)
        yield Row(f"{name}: expressing cells covered", cells[truth > ON].mean(), "%", at_least=80)
        by_gene = np.ma.array(cells, mask=truth <= ON).mean(axis=1).mean()
        yield Row("the same, each gene counting equally", by_gene, "%", at_least=80)

    paper = worm.solve(truth, method="ep")
    widths = [np.sqrt(result.cell_variance).mean("cell") for result in (exact, paper)]
    yield Row("width against ep's", float((widths[0] / widths[1]).mean()), "times", at_most=0.5)

    matrix, losses = worm.sort_matrix.head(31).to_numpy(), []
    for seed in range(5):
        wrong = wrong_entries(matrix, worm.anatomy, 0.01, np.random.default_rng(seed))
        losses.append(
            [
                mean_r(truth, right) - mean_r(truth, worm.solve(truth, 30, 0, wrong, method))
                for method, right in {"informed": exact, "ep": paper}.items()
            ]
        )
    ours, theirs = np.mean(losses, axis=0)
    yield Row("loss from 1% wrong sort entries", ours, "r", at_most=round(theirs / 2, 3))
    yield Row("what is left", mean_r(truth, exact) - ours, "r", at_least=0.792)

    assert worm.atlas is not None
    unnamed = numbered("cell", truth.shape[1])
    treeless = replace(
        worm,
        sort_matrix=worm.sort_matrix.set_axis(unnamed, axis=1),
        atlas=worm.atlas.set_axis(unnamed),
    )
    for what, poorer in {
        "no atlas": replace(worm, atlas=None),
        "no tree": treeless,
        "neither": replace(treeless, atlas=None),
    }.items():
        yield Row(f"30 fractions, {what}", mean_r(truth, poorer.solve(truth)), "r")


def left_out(worm: Worm, traced: pd.DataFrame) -> Iterator[Row]:
    """Each reporter that is not a fraction is solved with the atlas of the others."""
    assert worm.atlas is not None
    cases: dict[str, dict[str, Any]] = {name: {"method": name} for name in PAPER_METHODS}
    cases |= {"30 fractions": {}, "15 fractions": {"fractions": 15}, "20% noise": {"noise": NOISE}}
    scores = []
    for reporter in worm.atlas.columns.difference(worm.sort_matrix.index[:31]):
        others = replace(worm, atlas=worm.atlas.drop(columns=reporter))
        truth, seen = worm.atlas[reporter].to_numpy(), traced[reporter].to_numpy()
        for name, options in cases.items():
            mean = others.solve(truth[None], **options).cell_mean.to_numpy()[0]
            scores.append([name, correlation(truth, mean), correlation(truth[seen], mean[seen])])
    table = pd.DataFrame(scores, columns=["case", "all", "traced"]).set_index("case")
    table = table.astype(float).groupby("case").mean()
    for name in cases:
        yield Row(f"left out, all cells: {name}", table.loc[name, "all"], "r")
    for name in PAPER_METHODS:
        yield Row(f"left out, traced cells: {name}", table.loc[name, "traced"], "r")
    best = round(table.loc[PAPER_METHODS, "traced"].max(), 3)
    yield Row("left out, traced cells", table.loc["30 fractions", "traced"], "r", at_least=best)


def invented_patterns(worm: Worm) -> Iterator[Row]:
    rng, tree = np.random.default_rng(0), worm.anatomy.tree
    assert tree is not None
    truth = Levels().draw(one_lineage(worm.anatomy)[1], rng)
    yield Row("one-lineage patterns", mean_r(truth, worm.solve(truth)), "r", at_least=0.665)

    truth = np.zeros((100, len(tree)))
    for gene, levels in enumerate(truth):
        cells = rng.choice(np.flatnonzero(tree.is_terminal), 1 + gene % 5, replace=False)
        levels[cells] = rng.uniform(5, 15, len(cells))
    result, paper = worm.solve(truth), round(mean_r(truth, worm.solve(truth, method="ep")), 3)
    yield Row("1 to 5 terminal cells", mean_r(truth, result), "r", at_least=max(paper, 0.742))
    yield Row("those cells covered", covered(truth, result)[truth > 0].mean(), "%", at_least=80)

    result = worm.solve(np.ones((300, len(tree))), noise=NOISE)
    excess = result.lineage_mean - result.lineage_mean.sel(lineage=tree.names[0])
    enriched = (excess > 3 * np.sqrt(result.lineage_variance)).any("lineage")
    yield Row("flat genes with a lineage 3 sd up", 100 * float(enriched.mean()), "%", at_most=5)


def speed() -> Iterator[Row]:
    for exact in standard_cases(1000):
        for case in exact, exact.with_noise(NOISE):
            cost = case.seconds_per_gene("informed", repeats=1) / seconds_per_mflop()
            yield Row(f"informed, {case.name}", cost, "MFLOP a gene", at_most=500)


def accuracy() -> Iterator[Row]:
    tree = sulston_tree()
    cells = list(tree.names)
    read = read_atlas(str(WORM_DATA / "atlas.tsv.gz"))
    atlas, traced = (
        pd.DataFrame(values, read.cells, read.reporters).loc[cells]
        for values in (read.intensity, read.traced)
    )
    matrix, patterns = (
        pd.read_csv(WORM_DATA / name, sep="\t", index_col=0)[cells]
        for name in ("sort_matrix_100.tsv.gz", "patterns.tsv.gz")
    )
    worm = Worm(Anatomy.of(cells, tree), matrix, atlas)
    yield from imaged()
    yield from real_patterns(worm, patterns.to_numpy(float))
    yield from invented_patterns(worm)
    yield from left_out(worm, traced)


def run() -> Iterator[Row]:
    if WORM_DATA.is_dir():
        yield from accuracy()
    yield from speed()
