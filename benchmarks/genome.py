"""The default method on real counts: a whole genome, more gates, and what no worker can share."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import truths
from benchmarks.costs import flags
from benchmarks.harness import WORM_DATA, Row, cpu_seconds, report, seconds_per_mflop
from benchmarks.processes import timed
from decon_core.methods.informed.method import Informed
from decon_core.methods.solver import Solver
from decon_flows.fractions.read import read
from decon_flows.options import ProblemOptions

GENES = 15_000
_READS_PER_CPM = 20
_SOLVED = 256


def write_counts(folder: Path, gates: int) -> dict[str, str]:
    """The founders' mRNA as 20 million reads of each gate. Returns the options that read them."""
    levels = truths.founder_levels()
    levels = levels.loc[levels.mean(axis=1).nlargest(GENES).index].sample(frac=1, random_state=0)
    truth = truths.through_worm_gates(levels * 1e6 / levels.sum(), gates - 1, truths.NOISE, "cpm")
    cpm, paths = truth.inputs["fractions"], [folder / f"{name}{gates}.tsv" for name in "ab"]
    counts = np.random.default_rng(0).poisson(_READS_PER_CPM * cpm)
    pd.DataFrame(counts, cpm.index, cpm.columns).to_csv(paths[0], sep="\t")
    truth.inputs["sort_matrix"].to_csv(paths[1], sep="\t")
    files = {"fractions": paths[0], "sort_matrix": paths[1], "atlas": WORM_DATA / "atlas.tsv.gz"}
    return {name: str(path) for name, path in files.items()} | {"units": "counts"}


def _command(options: dict[str, str], out: Path, workers: int) -> tuple[float, int]:
    """Seconds from start to exit, and bytes stored."""
    rest = {name: value for name, value in options.items() if name != "fractions"}
    rest["workers"] = str(workers)
    seconds = timed("run", options["fractions"], *flags(rest), "--out", out).seconds
    stored = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    shutil.rmtree(out)
    return seconds, stored


def _steps(options: dict[str, str]) -> tuple[float, float, float]:
    """Seconds of reading, of learning, and of solving one gene."""
    start = time.process_time()
    problem = read(ProblemOptions.model_validate(options)).experiment.problems[""]
    reading = time.process_time() - start
    solver = Solver(Informed, {}, Informed.learn(problem, {}), problem.design, problem.per_unit)
    solve = partial(solver.solve, problem.genes[:_SOLVED], problem.totals[:_SOLVED])
    return (
        reading,
        cpu_seconds(partial(Informed.learn, problem, {}), 1),
        cpu_seconds(solve) / _SOLVED,
    )


def run() -> Iterator[Row]:
    if not WORM_DATA.is_dir():
        return
    with tempfile.TemporaryDirectory() as folder:
        inputs = {gates: write_counts(Path(folder), gates) for gates in (31, 101)}
        steps = {gates: _steps(options) for gates, options in inputs.items()}
        for gates, (reading, learning, solving) in steps.items():
            yield Row(f"{gates} gates: reading", reading, "s")
            yield Row(f"{gates} gates: learning", learning, "s")
            yield Row(f"{gates} gates: solving", 1e3 * solving, "ms a gene")
        yield Row("solving, 101 gates over 31", steps[101][2] / steps[31][2], "×", at_most=4)
        one, stored = _command(inputs[31], Path(folder, "out"), 1)
        yield Row(f"decon run, {GENES:,} genes, one worker", one, "s")
        yield Row("the same", one / GENES / seconds_per_mflop(), "MFLOP a gene", at_most=250)
        yield Row("stored", stored / GENES / 1e3, "kB a gene", at_most=18)
        two, _ = _command(inputs[31], Path(folder, "out"), 2)
        yield Row(f"decon run, {GENES:,} genes, two workers", two, "s")
        more, _ = _command(inputs[101], Path(folder, "out"), 2)
        yield Row("the same, 101 gates over 31", more / two, "×", at_most=4)


if __name__ == "__main__":
    report(run())
