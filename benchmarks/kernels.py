"""The paper's methods through `decon.deconvolve`, against matrix products and PIQP."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import piqp
from scipy import sparse
from scipy.stats import pearsonr

from benchmarks.harness import (
    WORM_DATA,
    Case,
    Row,
    cpu_seconds,
    report,
    seconds_per_mflop,
    standard_cases,
    worm_case,
)
from decon_core.numerics.correlated import correlation_factors

GENES = 2000
METHODS = ("pinv", "constrained", "constrained-cov", "ep")


def piqp_seconds(case: Case, correlated: bool) -> float:
    """PIQP's time for one gene, at its default accuracy, set up once and updated for each."""
    matrix = case.sort_matrix.to_numpy()
    zero = np.zeros(matrix.shape[1])
    totals = case.fractions[case.sort_matrix.index].to_numpy()[: 6 if correlated else 60]
    totals = totals / totals.max(axis=1, keepdims=True) * len(zero)
    if correlated:
        factors = correlation_factors(case.atlas.loc[case.sort_matrix.columns].to_numpy())
        correlation = factors @ factors.T
        np.fill_diagonal(correlation, 1)
        solver, layout, hessian = piqp.DenseSolver(), np.asfortranarray, np.linalg.inv(correlation)
    else:
        solver, layout, hessian = piqp.SparseSolver(), sparse.csc_matrix, sparse.identity(len(zero))
    solver.setup(layout(hessian), zero, layout(matrix), totals[0], x_l=zero)

    def solve_all() -> None:
        for gene in totals:
            solver.update(b=gene)
            solver.solve()

    return cpu_seconds(solve_all, repeats=1) / len(totals)


def targets() -> Iterator[Row]:
    yield Row("float64 matrix product", 1e-3 / seconds_per_mflop(), "GFLOP/s")
    for exact in standard_cases(GENES):
        peer = {name: piqp_seconds(exact, name != "constrained") for name in METHODS[1:3]}
        for name, seconds in peer.items():
            yield Row(f"PIQP for {name}, {exact.name}", 1e3 * seconds, "ms a gene")
        for case in (exact, exact.with_noise(0.2)):
            cost = case.seconds_per_gene("ep") / seconds_per_mflop()
            yield Row(f"ep, {case.name}", cost, "MFLOP a gene", at_most=50)
            for name, seconds in peer.items():
                ours = case.seconds_per_gene(name, repeats=3 if name == "constrained" else 1)
                yield Row(f"{name}, {case.name}", seconds / ours, "× PIQP", at_least=50)


def accuracy() -> Iterator[Row]:
    """The 62 imaged patterns, each with five draws of noise."""
    patterns = pd.read_csv(WORM_DATA / "patterns.tsv.gz", sep="\t", index_col=0)
    exact = worm_case(5 * len(patterns))
    for case in (exact, exact.with_noise(0.1), exact.with_noise(0.2)):
        for name in METHODS:
            result = case.deconvolve(name).sel(estimator=name)
            mean, sd = result.cell_mean.to_numpy(), np.sqrt(result.cell_variance.to_numpy())
            truth = np.tile(patterns[result.cell.to_numpy()], (5, 1))
            where = f"{name}, real patterns, noise {case.noise}"
            yield Row(where, pearsonr(mean, truth, axis=1).statistic.mean(), "correlation")
            yield Row(where, np.median(mean.sum(axis=1) / truth.sum(axis=1)), "× the true total")
            if name == "ep":
                yield Row(where, np.mean(abs(mean - truth) < 1.96 * sd), "in 95% intervals")


def run() -> Iterator[Row]:
    yield from targets()
    if WORM_DATA.is_dir():
        yield from accuracy()


if __name__ == "__main__":
    report(run())
