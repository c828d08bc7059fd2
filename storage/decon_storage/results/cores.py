"""Going through a result's blocks of genes on several cores.

Threads share the reading. Computing variances again is mostly Python, which threads cannot share,
so for a genome each further thread hands that to a process of its own.
"""

import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import partial
from multiprocessing import current_process
from threading import Lock
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from decon_core.analysis.contrasts import Moments
from decon_core.arrays import Floats, Ints
from decon_core.methods.solver import Solver
from decon_core.numerics.blocks import in_blocks, in_threads, thread_count
from decon_storage.results.published import Result

Answer = TypeVar("Answer")

_LEAST_SHARED = 5000  # genes: fewer are done before another process has started
_SHARED_AT_ONCE = 512  # genes, so that the cores end together and hold little meanwhile
_IDLE_SECONDS = 60  # after which a process ends, as when its parent was killed


def over_blocks(
    result: Result,
    work: Callable[[Moments, Ints], Answer],
    genes: Ints | None = None,
    *,
    recomputes: bool,
) -> Iterator[tuple[slice, Answer]]:
    """Positions in `genes`, with what `work` makes of them. It `recomputes` if it asks for
    variances."""
    blocks, start = list(result.blocks(genes)), 0
    is_long = recomputes and sum(map(len, blocks)) >= _LEAST_SHARED
    if is_long:
        blocks = [part for block in blocks for part in in_blocks(block, _SHARED_AT_ONCE)]
    with _helpers(result, thread_count() - 1 if is_long else 0) as pool:
        moments: Moments = _Shared(result, pool) if pool else result
        for block, answer in zip(blocks, in_threads(partial(work, moments), blocks), strict=True):
            yield slice(start, start + len(block)), answer
            start += len(block)


@contextmanager
def _helpers(result: Result, count: int) -> Iterator[Executor | None]:
    if not count or current_process().daemon or not result.solver_arguments:
        yield None
        return
    # Unlike the standard library's, its processes do not run the user's script again.
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        count, timeout=_IDLE_SECONDS, initializer=_prepare, initargs=result.solver_arguments
    )
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


class _Shared:
    """Computes variances in this process if it is free, and else in another."""

    def __init__(self, result: Result, pool: Executor) -> None:
        self._result, self._pool, self._busy = result, pool, Lock()

    def read(self, genes: Ints, variable: str, positions: Ints | slice = slice(None)) -> Floats:
        return self._result.read(genes, variable, positions)

    def variances(self, genes: Ints, weights: Floats) -> Floats:
        if not self._busy.acquire(blocking=False):
            return self._pool.submit(_variances, *self._result.as_solved(genes), weights).result()
        try:
            return self._result.variances(genes, weights)
        finally:
            self._busy.release()


_solver: Solver  # in a helping process


def _prepare(*arguments: Any) -> None:
    global _solver
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to report
    _solver = Solver(*arguments)


def _variances(*arguments: Any) -> Floats:
    with threadpool_limits(1):
        return _solver.contrast_variances(*arguments)
