"""The sampler against hopsy, and on a genome's worth of genes.

python -m benchmarks.mcmc hopsy     effective draws a second, both on one core (2 minutes)
python -m benchmarks.mcmc genome    2,000 genes to convergence through `decon.run`, two workers
python -m benchmarks.mcmc           both, and other sizes of design
"""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from cyclopts import App
from scipy.linalg import null_space
from threadpoolctl import threadpool_limits

import decon
from benchmarks.harness import Case, Row, report, simulated_case, standard_cases
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.sulston import sulston_tree
from decon_core.methods.base import Status
from decon_core.simulation.embryo import numbered
from decon_core.simulation.patterns import Levels, one_lineage

_GENOME = 20_000
_HOPSY_THINNING = 5_000  # steps between stored draws, well under the autocorrelation time
_HOPSY_BATCH = 50

app = App()


def one_lineage_case(like: Case, genes: int) -> Case:
    """The paper's one-lineage patterns, evenly chosen, through another case's fractions."""
    tree = sulston_tree()
    _, masks = one_lineage(Anatomy.of(tree.names, tree))
    chosen = np.linspace(1, len(masks) - 1, genes).astype(int)
    truth = Levels().draw(masks[chosen], np.random.default_rng(0))
    totals = pd.DataFrame(truth, numbered("gene", genes), tree.names) @ like.sort_matrix.T
    return replace(like, name="one-lineage patterns", fractions=totals)


def our_speed(case: Case) -> float:
    """Median-cell effective draws a second, with reading, set-up and diagnostics counted."""
    case.head(1).deconvolve("mcmc")  # compiles
    start = time.process_time()
    result = case.deconvolve("mcmc")
    return float(result.median_ess.sum()) / (time.process_time() - start)


def hopsy_speed(case: Case, gene: int, seconds: float) -> float:
    """The same for coordinate hit-and-run, with nothing but its steps counted.

    It starts from a draw of the posterior, in a region rounded by the posterior's own scale.
    """
    import arviz
    import hopsy

    alone = replace(case, fractions=case.fractions.iloc[[gene]])
    result = alone.deconvolve("mcmc", keep_draws=1).squeeze(["estimator", "gene"])
    scale = np.sqrt(result.cell_variance.values)
    start = result.cell_draws.values[0, 0].astype(float)
    directions = null_space(case.sort_matrix[result.cell.values].to_numpy() * scale)
    origin = np.zeros(directions.shape[1])
    problem = hopsy.Problem(-directions, start / scale, starting_point=origin)
    chain = hopsy.MarkovChain(problem, hopsy.UniformCoordinateHitAndRunProposal)
    random, batches, began = hopsy.RandomNumberGenerator(0), [], time.process_time()
    while (spent := time.process_time() - began) < seconds:
        batches.append(hopsy.sample(chain, random, _HOPSY_BATCH, thinning=_HOPSY_THINNING)[1])
    draws = arviz.convert_to_dataset(np.concatenate(batches, axis=1) @ directions.T)
    return float(arviz.ess(draws, method="mean").x.median()) / spent


def against_hopsy(genes: int = 24, seconds: float = 15) -> Iterator[Row]:
    real = standard_cases(genes)[0]
    for case in (real, one_lineage_case(real, genes)):
        ours = our_speed(case)
        with threadpool_limits(1):
            theirs = np.mean([hopsy_speed(case, gene, seconds) for gene in range(3)])
        yield Row(f"mcmc, {case.name}", ours, "effective draws/s")
        yield Row(f"hopsy, {case.name}", float(theirs), "effective draws/s")
        yield Row(f"mcmc over hopsy, {case.name}", ours / theirs, "times", at_least=500)


def whole_run(genes: int = 2000, workers: int = 2, noise: float = 0) -> Iterator[Row]:
    case = simulated_case(genes)
    case = case.with_noise(noise) if noise else case
    case.head(1).deconvolve("mcmc")  # compiles
    with tempfile.TemporaryDirectory() as folder:
        fractions, matrix, out = (Path(folder, name) for name in ("genes.csv", "sort.csv", "out"))
        case.fractions.to_csv(fractions, index_label="gene")
        case.sort_matrix.to_csv(matrix, index_label="fraction")
        start = time.perf_counter()
        decon.run(
            fractions, sort_matrix=matrix, units="totals", noise=noise, method="mcmc", out=out,
            workers=workers,
        )  # fmt: skip
        seconds = time.perf_counter() - start
        status = decon.open_result(out).status.values
        stored = sum(path.stat().st_size for path in out.glob("checkpoints/**/*.npz"))
    what = f"mcmc, {genes} genes, {case.name}, {workers} workers"
    converged = ~np.isin(status, [Status.NOT_CONVERGED, Status.FAILED])
    yield Row(what, seconds, "s")
    yield Row("converged", 100 * converged.mean(), "%", at_least=95)
    yield Row("projected for 20,000 genes", seconds * _GENOME / genes / 60, "min", at_most=15)
    yield Row("checkpoints projected for 20,000 genes", stored * _GENOME / genes / 1e9, "GB")


def run() -> Iterator[Row]:
    yield from against_hopsy()
    yield from whole_run()


@app.default
def everything() -> None:
    report(run())


@app.command
def hopsy(genes: int = 24, seconds: float = 15) -> None:
    """In each set of patterns, time so many genes, and hopsy on three for `seconds` each."""
    report(against_hopsy(genes, seconds))


@app.command
def genome(genes: int = 2000, workers: int = 2, noise: float = 0) -> None:
    """Run simulated genes to convergence, start-up, checkpoints and publishing included."""
    report(whole_run(genes, workers, noise))


if __name__ == "__main__":
    app()
