"""`decon run` at ten times the genes and twice the workers, and the cost of one chunk."""

import json
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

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


def _run(inputs: Path, method: str, workers: int) -> tuple[Cost, float]:
    """The command's cost, and the seconds that its workers spent solving."""
    out = inputs / "out"
    shutil.rmtree(out, ignore_errors=True)
    words = ["--method", method, "--workers", workers, "--out", out]
    cost = timed("run", "--config", inputs / "decon.toml", *words)
    (finished,) = out.glob("work/*/finished.json")
    return cost, json.loads(finished.read_text())["seconds"]


def _kernel_share(cost: Cost, solving: float, workers: int) -> Row:
    share = 100 * solving / (workers * cost.seconds)
    return Row("share of the whole command in kernels", share, "%", at_least=85)


def more_genes(baseline: Path, large: Path) -> Iterator[Row]:
    first, _ = _run(baseline, "ep", 2)
    yield Row("ep, 20,000 genes, two workers", first.seconds, "s")
    yield Row("its largest process", first.gigabytes, "GB", at_most=1)
    yield from chunk_costs(baseline / "out")
    second, solving = _run(large, "ep", 2)
    shutil.rmtree(large / "out")
    yield Row("ep, 200,000 genes, two workers", second.seconds, "s")
    yield Row("against 20,000 genes", second.seconds / first.seconds, "×", at_most=11)
    yield Row("its largest process", second.gigabytes, "GB", at_most=1.5)
    yield _kernel_share(second, solving, 2)


def more_workers(baseline: Path) -> Iterator[Row]:
    costs = {workers: _run(baseline, "informed", workers) for workers in (1, 2)}
    for workers, (cost, solving) in costs.items():
        yield Row(f"informed, 20,000 genes, {workers} workers", cost.seconds, "s", at_most=300)
        yield Row("its largest process", cost.gigabytes, "GB", at_most=1)
        yield _kernel_share(cost, solving, workers)
    speed_up = costs[1][0].seconds / costs[2][0].seconds
    yield Row("two workers against one", speed_up, "×", at_least=1.8)
    yield Row("the same for the kernels alone", 2 * costs[1][1] / costs[2][1], "×")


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
        yield from more_genes(baseline, large)
        yield from more_workers(baseline)


if __name__ == "__main__":
    report(run())
