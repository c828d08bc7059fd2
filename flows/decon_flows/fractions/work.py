"""Step 3: one task reads a chunk of genes, solves it and writes it."""

import time
from functools import lru_cache

from decon_core.arrays import Arrays
from decon_core.methods import method_named
from decon_core.methods.solver import Solver
from decon_flows.execution.jobs import Outcome
from decon_storage.store.estimate import Estimate
from decon_storage.store.folder import digest
from decon_storage.store.layout import OBSERVED
from decon_storage.store.problems import StoredProblem


class WorkerContext:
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


def worker_context(estimate: Estimate) -> WorkerContext:
    # A lasting worker can meet a key again after its folder was removed and planned anew.
    return _worker_context(estimate, digest(estimate.plan))


@lru_cache(maxsize=4)
def _worker_context(estimate: Estimate, plan: str) -> WorkerContext:
    return WorkerContext(estimate)


def solve_chunk(estimate: Estimate, chunk: int) -> Outcome:
    if not estimate.is_recorded(chunk):  # an identical command may have got there first
        context = worker_context(estimate)
        genes, totals = context.problem.read(estimate.rows(chunk))
        start = time.perf_counter()
        arrays = context.solver.solve(genes, totals)
        context.write(chunk, arrays, time.perf_counter() - start)
    return Outcome(estimate.size(chunk))
