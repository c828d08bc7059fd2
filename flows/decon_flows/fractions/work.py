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


def changes_key(estimate: Estimate) -> str:
    """Where an estimate keeps its changes against the first of those that it is solved with."""
    return f"{estimate.folder}/changes.npz"


class Family:
    """An estimate, with those of the other conditions that are solved together with it."""

    def __init__(self, estimate: Estimate) -> None:
        keys = estimate.attributes.get("together", [estimate.key])
        members = [Estimate(estimate.store, key) for key in keys]
        self.contexts = list(map(WorkerContext, members))
        self.changes = [estimate.store.read_arrays(changes_key(each)) for each in members[1:]]

    def solve(self, rows: slice) -> list[Arrays]:
        solved = [context.solver.solve(*context.problem.read(rows)) for context in self.contexts]
        if not self.changes:
            return solved
        from decon_core.analysis.conditions.together import Link, together

        problems = [context.problem.outline for context in self.contexts]
        return together(problems, solved, [Link(**each).of_genes(rows) for each in self.changes])


@lru_cache(maxsize=4)
def _family(estimate: Estimate, plan: str) -> Family:
    return Family(estimate)


def solve_chunk(estimate: Estimate, chunk: int) -> Outcome:
    # An identical command, or the job of another condition, may have got there first.
    if not estimate.is_recorded(chunk):
        family, rows = _family(estimate, digest(estimate.plan)), estimate.rows(chunk)
        start = time.perf_counter()
        solved = family.solve(rows)
        seconds = (time.perf_counter() - start) / len(solved)
        for context, arrays in zip(family.contexts, solved, strict=True):
            if context.estimate.rows(chunk) == rows and not context.estimate.is_recorded(chunk):
                context.write(chunk, arrays, seconds)
    return Outcome(estimate.size(chunk))


def solve_whole(estimate: Estimate) -> Arrays:
    """Every gene's result variables, in memory."""
    family, genes = Family(estimate), estimate.plan["genes"]
    if not family.changes:
        return family.solve(slice(0, genes))[0]
    own = estimate.attributes["together"].index(estimate.key)
    whole = family.contexts[own].solver.blank(genes)
    for rows in map(estimate.rows, estimate.chunks):
        for name, values in family.solve(rows)[own].items():
            whole[name][rows] = values
    return whole
