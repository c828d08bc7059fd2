"""Step 3 for chains: short tasks that checkpoint, and hand on what they did not finish.

A task that runs out of time splits its remaining genes among several follow-ups, so that slow
genes spread over idle workers. Each task notes the genes that it finished, and the one that finds
a whole chunk noted writes it.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from decon_core.arrays import Arrays
from decon_core.methods.mcmc.chains import State
from decon_core.methods.mcmc.keeper import Keeper, kept_by
from decon_flows.execution.jobs import Job, Outcome, gene_range
from decon_flows.execution.work import workbench
from decon_storage.store.checkpoints import Checkpoints
from decon_storage.store.estimate import Estimate

SLICE_SECONDS = 5.0
_FOLLOW_UPS = 4


class _OutOfTime(Exception):
    """The gene in hand is checkpointed, and another task must carry on."""


class _Slice(Keeper):
    """One task's time with the genes of one chunk."""

    def __init__(self, estimate: Estimate, chunk: int, seconds: float) -> None:
        self.estimate, self.chunk = estimate, chunk
        self.bench, self.checkpoints = workbench(estimate), Checkpoints(estimate)
        rows = estimate.rows(chunk)
        self.rows = range(rows.start, rows.stop)
        self.genes, self.totals = self.bench.problem.read(rows)
        self.row_of = dict(zip(self.genes, self.rows, strict=True))
        self.results: dict[int, Arrays] = {}
        self.notes = f"{estimate.folder}/sampled/{chunk}"
        self.deadline = time.monotonic() + seconds
        self.has_advanced = False

    def saved(self, gene: str) -> Iterator[State]:
        return map(State.from_arrays, self.checkpoints.read(self.row_of[gene]))

    def reached(self, gene: str, state: State, *, finished: bool) -> None:
        self.has_advanced = True
        if finished or self.is_over:
            self.checkpoints.write(self.row_of[gene], state.length, state.as_arrays())
            if not finished:
                raise _OutOfTime

    @property
    def is_over(self) -> bool:
        return self.has_advanced and time.monotonic() > self.deadline

    def solve(self, rows: range) -> int:
        """Finish genes in order for as long as there is time; return how many."""
        with kept_by(self), suppress(_OutOfTime):
            for row in rows:
                if row not in self.results and not self.is_over:
                    part = slice(row - self.rows.start, row - self.rows.start + 1)
                    self.results[row] = self.bench.solver.solve(self.genes[part], self.totals[part])
        return sum(row in self.results for row in rows)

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
        self.bench.write(self.chunk, arrays, seconds)
        with suppress(OSError):  # a twin of some task may be adding a note just now
            self.estimate.store.delete(self.notes)
        for row, length in zip(self.rows, arrays["chain_length"], strict=True):
            self.checkpoints.prune(row, length)


def chain_jobs(estimate: Estimate, chunks: Sequence[int]) -> list[Job]:
    bounds = [(chunk, estimate.rows(chunk)) for chunk in chunks]
    return [_job(estimate, c, range(r.start, r.stop), 0.0, SLICE_SECONDS) for c, r in bounds]


def _job(estimate: Estimate, chunk: int, rows: range, spent: float, seconds: float) -> Job:
    part = gene_range(slice(rows.start, rows.stop) if rows else estimate.rows(chunk))
    arguments = estimate, chunk, rows, spent, seconds
    return Job(estimate.attributes["method"], part, advance_chains, arguments)


def advance_chains(
    estimate: Estimate, chunk: int, rows: range, spent: float, seconds: float
) -> Outcome:
    """Work on some of a chunk's genes for about `seconds`. `spent` went into them before."""
    if estimate.is_recorded(chunk):  # an identical command may have got there first
        return Outcome(len(rows))
    work, began = _Slice(estimate, chunk, seconds), time.monotonic()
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
            _job(estimate, chunk, left[start : start + size], 0.0 if start else spent, seconds)
            for start in range(0, len(left), size)
        ]
        return Outcome(done, jobs)
    finished, spent = work.noted()
    if finished != set(work.rows):
        return Outcome(done)
    # The other genes come from their checkpoints, or are sampled again if those were lost.
    if work.solve(work.rows) < len(work.rows):
        return Outcome(done, [_job(estimate, chunk, range(0), 0.0, seconds)])
    work.write(spent)
    return Outcome(done)
