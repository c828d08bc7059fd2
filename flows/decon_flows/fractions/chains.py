"""Step 3 for chains: short tasks that checkpoint, and hand on what they did not finish.

A task that runs out of time splits its remaining genes among several follow-ups, so that slow
genes spread over idle workers. Each task notes the genes that it finished, and the one that finds
a whole chunk noted writes it.
"""

import time
from contextlib import suppress

import numpy as np

from decon_core.arrays import Arrays
from decon_core.methods.resumable import Iteration, Resumable
from decon_core.methods.solver import tolerating_failure
from decon_flows.execution.jobs import Job, Outcome, gene_range
from decon_flows.fractions.work import worker_context
from decon_storage.store.checkpoints import Checkpoints
from decon_storage.store.estimate import Estimate

SLICE_SECONDS = 5.0
_FOLLOW_UPS = 4


class Checkpointer:
    """Steps the genes of one chunk for one task's time, and saves where each has got to."""

    def __init__(self, estimate: Estimate, chunk: int) -> None:
        self.estimate, self.chunk = estimate, chunk
        self.context, self.checkpoints = worker_context(estimate), Checkpoints(estimate)
        rows = estimate.rows(chunk)
        self.rows = range(rows.start, rows.stop)
        self.genes, self.totals = self.context.problem.read(rows)
        self.results: dict[int, Arrays] = {}
        self.notes = f"{estimate.folder}/sampled/{chunk}"
        self.deadline = time.monotonic() + SLICE_SECONDS
        self.has_advanced = False

    @property
    def is_over(self) -> bool:
        return self.has_advanced and time.monotonic() > self.deadline

    def solve(self, rows: range) -> int:
        """Finish genes in order for as long as there is time; return how many."""
        for row in rows:
            if row not in self.results and not self.is_over:
                self._solve_gene(row)
        return sum(row in self.results for row in rows)

    def _solve_gene(self, row: int) -> None:
        solver, gene = self.context.solver, slice(row - self.rows.start, row - self.rows.start + 1)
        result = solver.blank(1)
        for place, method, block in solver.blocks(result, self.genes[gene], self.totals[gene]):
            assert isinstance(method, Resumable)
            with tolerating_failure(block):
                iteration = method.start(block, self.checkpoints.read(row))
                self._advance(row, iteration)
                if not iteration.is_finished:
                    return
                solver.place(result, place, method, iteration.solution(), block.scale)
        self.results[row] = result

    def _advance(self, row: int, iteration: Iteration) -> None:
        began = iteration.length
        while not (iteration.is_finished or self.is_over):
            iteration.step()
            self.has_advanced = True
        if iteration.length > began:
            self.checkpoints.write(row, iteration.length, iteration.state())

    def note(self, rows: range, seconds: float) -> None:
        """Say that some genes are finished, in a name, so that one listing tells everything."""
        name = f"{rows.start}-{rows.stop}-{1000 * seconds:.0f}"
        with suppress(FileNotFoundError):  # a twin wrote the chunk, and is clearing the notes away
            self.estimate.store.write(f"{self.notes}/{name}", b"")

    def noted(self) -> tuple[set[int], float]:
        """The genes that tasks have finished, and the seconds that they took."""
        notes = [[*map(int, name.split("-"))] for name in self.estimate.store.names(self.notes)]
        rows = {row for start, stop, _ in notes for row in range(start, stop)}
        return rows, sum(milliseconds for *_, milliseconds in notes) / 1000

    def write(self, seconds: float) -> None:
        results = [self.results[row] for row in self.rows]
        arrays = {name: np.concatenate([each[name] for each in results]) for name in results[0]}
        self.context.write(self.chunk, arrays, seconds)
        with suppress(OSError):  # a twin of some task may be adding a note just now
            self.estimate.store.delete(self.notes)
        for row, length in zip(self.rows, arrays["chain_length"], strict=True):
            self.checkpoints.prune(row, length)


def _job(estimate: Estimate, chunk: int, rows: range, spent: float) -> Job:
    part = gene_range(slice(rows.start, rows.stop) if rows else estimate.rows(chunk))
    arguments = estimate, chunk, rows, spent
    return Job(estimate.attributes["method"], part, len(rows), advance_chains, arguments)


def advance_chains(
    estimate: Estimate, chunk: int, rows: range | None = None, spent: float = 0.0
) -> Outcome:
    """Work for a short while on some or all of a chunk's genes. `spent` went into them before."""
    if rows is None:
        rows = range(estimate.plan["genes"])[estimate.rows(chunk)]
    if estimate.is_recorded(chunk):  # an identical command may have got there first
        return Outcome(len(rows))
    work, began = Checkpointer(estimate, chunk), time.monotonic()
    done = work.solve(rows)
    spent += time.monotonic() - began
    if rows == work.rows and done == len(rows):
        work.write(spent + work.noted()[1])
        return Outcome(done)
    if done:
        work.note(rows[:done], spent)
        spent = 0.0
    if left := rows[done:]:
        size = -(-len(left) // _FOLLOW_UPS)
        jobs = [
            _job(estimate, chunk, left[start : start + size], 0.0 if start else spent)
            for start in range(0, len(left), size)
        ]
        return Outcome(done, jobs)
    finished, spent = work.noted()
    if not finished.issuperset(work.rows):
        return Outcome(done)
    # The other genes come from their checkpoints, or are sampled again if those were lost.
    if work.solve(work.rows) < len(work.rows):
        return Outcome(done, [_job(estimate, chunk, range(0), 0.0)])
    work.write(spent)
    return Outcome(done)
