"""Step 3: one task reads a chunk of genes, solves it and writes it."""

import time
from collections.abc import Callable, Sequence
from functools import lru_cache

from decon_core.arrays import Arrays
from decon_core.methods import method_named
from decon_core.methods.solver import Solver
from decon_flows.execution.jobs import Job, Outcome, gene_range
from decon_storage.store.estimate import Estimate
from decon_storage.store.folder import digest
from decon_storage.store.layout import OBSERVED
from decon_storage.store.problems import StoredProblem


class Workbench:
    """What a worker loads once for an estimate."""

    def __init__(self, estimate: Estimate) -> None:
        self.estimate = estimate
        attributes = estimate.attributes
        self.problem = StoredProblem(estimate.store, attributes["problem"])
        outline = self.problem.outline
        self.solver = Solver(
            method_named(attributes["method"]),
            attributes["settings"],
            estimate.store.read_arrays(estimate.learnt_key),
            outline.design,
            outline.per_unit,
        )

    def write(self, chunk: int, arrays: Arrays, seconds: float) -> None:
        _, totals = self.problem.read(self.estimate.rows(chunk))
        observed = totals / self.problem.outline.per_unit
        self.estimate.write_chunk(chunk, {**arrays, OBSERVED: observed}, seconds)


def workbench(estimate: Estimate) -> Workbench:
    # A lasting worker can meet a key again after its folder was removed and planned anew.
    return _workbench(estimate, digest(estimate.plan))


@lru_cache(maxsize=4)
def _workbench(estimate: Estimate, plan: str) -> Workbench:
    return Workbench(estimate)


def solve_chunk(estimate: Estimate, chunk: int) -> Outcome:
    if not estimate.is_recorded(chunk):  # an identical command may have got there first
        bench = workbench(estimate)
        genes, totals = bench.problem.read(estimate.rows(chunk))
        start = time.perf_counter()
        arrays = bench.solver.solve(genes, totals)
        bench.write(chunk, arrays, time.perf_counter() - start)
    return Outcome(estimate.size(chunk))


def chunk_jobs(
    estimate: Estimate,
    chunks: Sequence[int],
    function: Callable[[Estimate, int], Outcome] = solve_chunk,
) -> list[Job]:
    label = estimate.attributes["method"]
    return [Job(label, gene_range(estimate.rows(c)), function, (estimate, c)) for c in chunks]
