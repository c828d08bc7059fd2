"""How fast designs are chosen, and how good they are on genes that took no part in the choice."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import decon
from benchmarks.harness import WORM_DATA, Case, Row, cpu_seconds, report
from decon_core.numerics.scores import correlation
from decon_core.simulation.faults import noisy

FRACTIONS, NOISE, NOISE_DRAWS, RANDOM_DESIGNS = 15, 0.2, 3, 40


def accuracy(sort_matrix: pd.DataFrame, truth: pd.DataFrame, atlas: pd.DataFrame) -> float:
    """The mean correlation of `informed` with the truth, over genes and draws of the noise."""
    levels = np.tile(truth[sort_matrix.columns], (NOISE_DRAWS, 1))
    totals = noisy(levels @ sort_matrix.to_numpy().T, NOISE, np.random.default_rng(0))
    table = pd.DataFrame(totals, [f"gene{row}" for row in range(len(totals))], sort_matrix.index)
    result = Case("design", table, sort_matrix, atlas, NOISE).deconvolve("informed")
    means = result["cell_mean"].sel(
        estimator="informed", gene=table.index.values, cell=list(sort_matrix)
    )
    return float(correlation(levels, means.values).mean())


def run() -> Iterator[Row]:
    if not WORM_DATA.is_dir():
        return
    design = partial(decon.design, WORM_DATA / "atlas.tsv.gz")
    design(fractions=1)  # imports
    for criterion, limit in (("paper", 2), ("informed", 30)):
        seconds = cpu_seconds(partial(design, fractions=30, criterion=criterion))
        yield Row(
            f"design: 30 of 105 reporters, {criterion} criterion", seconds, "s", at_most=limit
        )
    wide = cpu_seconds(partial(design, fractions=30, negative=True, two_colour=True), 1)
    yield Row("design: 30 gates, negative and two-colour ones considered", wide, "s")

    atlas, truth = (
        pd.read_csv(WORM_DATA / f"{name}.tsv.gz", sep="\t", index_col=0)
        for name in ("atlas", "patterns")
    )
    score = partial(accuracy, truth=truth, atlas=atlas)
    every = design(fractions=len(atlas.columns), criterion="paper").sort_matrix
    paper = score(every.head(FRACTIONS + 1))
    ours = score(design(fractions=FRACTIONS).sort_matrix)
    yield Row(f"design: the paper's {FRACTIONS} fractions, informed at 20% noise", paper, "r")
    yield Row(f"design: the default {FRACTIONS} fractions", ours, "r", at_least=round(paper, 3))
    rng = np.random.default_rng(0)
    picks = (
        1 + rng.choice(len(every) - 1, FRACTIONS, replace=False) for _ in range(RANDOM_DESIGNS)
    )
    random = np.array([score(every.iloc[[0, *rows]]) for rows in picks])
    yield Row(f"design: the median of {RANDOM_DESIGNS} random designs", np.median(random), "r")
    yield Row("design: random designs beaten", 100 * np.mean(ours > random), "%", at_least=90)


if __name__ == "__main__":
    report(run())
