"""`decon run` at ten times the genes and twice the workers, and the cost of one chunk."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import decon
from benchmarks.harness import Row, report
from benchmarks.processes import Cost, timed
from decon_flows.execution.clusters import connected
from decon_flows.execution.jobs import Job, Outcome, run_jobs
from decon_flows.execution.monitor import Monitor
from decon_flows.fractions.work import worker_context
from decon_flows.options import ClusterOptions
from decon_storage.store.folder import Store
from decon_storage.store.runs import find_run

GENOME = 20_000


@dataclass(frozen=True)
class Work:
    """A command's cost, and its workers' seconds: solving, and from first task to last."""

    cost: Cost
    workers: int
    solving: float
    working: float

    def rows(self, what: str) -> Iterator[Row]:
        yield Row(f"{what}, {self.workers} workers", self.cost.seconds, "s")
        yield Row("its largest process", self.cost.gigabytes, "GB", at_most=1)
        for span, seconds in (
            ("first task to last", self.working),
            ("start to exit", self.cost.seconds),
        ):
            share = 100 * self.solving / (self.workers * seconds)
            yield Row(f"workers' time in kernels, {span}", share, "%", at_least=85)


def _run(inputs: Path, method: str, workers: int) -> Work:
    out = inputs / "out"
    shutil.rmtree(out, ignore_errors=True)
    words = ["--method", method, "--workers", workers, "--out", out]
    cost = timed("run", "--config", inputs / "decon.toml", *words)
    (estimate,) = find_run(Store.open(out)).planned_estimates
    ends, seconds = np.array([(r["finished"], r["seconds"]) for r in estimate.records().values()]).T
    return Work(cost, workers, seconds.sum(), ends.max() - (ends - seconds).min())


def more_genes(baseline: Path, large: Path, method: str) -> Iterator[Row]:
    first = _run(baseline, method, 2)
    yield from first.rows(f"{method}, 20,000 genes")
    if method == "ep":
        yield from chunk_costs(baseline / "out")
    else:
        alone = _run(baseline, method, 1)
        yield from alone.rows(f"{method}, 20,000 genes")
        yield Row("two workers against one", alone.cost.seconds / first.cost.seconds, "×")
    second = _run(large, method, 2)
    shutil.rmtree(large / "out")
    yield from second.rows(f"{method}, 200,000 genes")
    yield Row("against 20,000 genes", second.cost.seconds / first.cost.seconds, "×", at_most=11)


def chunk_costs(out: Path, tasks: int = 2000, chunks: int = 20) -> Iterator[Row]:
    with connected(ClusterOptions(workers=2), Monitor()) as workers:
        for count in (20, tasks):  # the first lot waits for the workers' imports
            jobs = [Job("idle", str(number), 1, Outcome, (1,)) for number in range(count)]
            start = time.process_time()
            run_jobs(workers, jobs, {"idle": count}, Monitor())
        yield Row("scheduler and driver", 1e3 * (time.process_time() - start) / tasks, "ms a chunk")
    (estimate,) = find_run(Store.open(out)).planned_estimates
    context = worker_context(estimate)
    arrays = context.solver.solve(*context.problem.read(estimate.rows(0)))
    start = time.perf_counter()
    for chunk in range(chunks):
        context.problem.read(estimate.rows(chunk))
        context.write(chunk, arrays, 0)
    yield Row("store, 256 genes", 1e3 * (time.perf_counter() - start) / chunks, "ms a chunk")
    stored = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    yield Row("store", stored / GENOME / 1e3, "kB a gene")


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        baseline, large = (
            Path(decon.simulate(Path(folder, str(genes)), genes=genes, truth=False, seed=3))
            for genes in (GENOME, 10 * GENOME)
        )
        for method in "ep", "informed":
            yield from more_genes(baseline, large, method)


if __name__ == "__main__":
    report(run())
