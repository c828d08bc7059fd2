"""Units of work, run as plain Dask futures. Each writes its own results and may run twice."""

import sys
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the thread limit reaches it)
from threadpoolctl import ThreadpoolController

from decon_core.errors import RunError
from decon_flows.execution.allocator import keep_freed_memory
from decon_flows.execution.monitor import Monitor

if TYPE_CHECKING:
    from distributed import Client, Future

_FETCH_SECONDS = 2.0
_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Outcome:
    """How many genes a job finished, and the jobs that carry on from it."""

    done: int = 0
    follow_ups: Sequence["Job"] = ()


@dataclass(frozen=True)
class Job:
    """`function(*arguments)`, which with its follow-ups finishes so many `genes`.

    The dashboard shows `label` (the method) and `part` (which genes).
    """

    label: str
    part: str
    genes: int
    function: Callable[..., Outcome]
    arguments: tuple[Any, ...]

    def __call__(self) -> Outcome:
        keep_freed_memory()
        # Each worker has one core, whatever its environment says.
        with _thread_pools(len(sys.modules)).limit(limits=1):
            return self.function(*self.arguments)


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding them takes a while, and only an import can add one."""
    return ThreadpoolController()


@dataclass(frozen=True)
class Workers:
    """`tend` is called often, with the number of tasks left. It raises if none can be run."""

    client: "Client"
    tend: Callable[[int], None] = lambda tasks: None


class Superseded(Exception):
    """The work was dropped in favour of newer input."""


def gene_range(rows: slice) -> str:
    return f"genes-{rows.start + 1}-{rows.stop}"


def run_jobs(
    workers: Workers | None,
    jobs: Sequence[Job],
    totals: Mapping[str, int],
    monitor: Monitor,
    superseded: Callable[[], bool] = lambda: False,
) -> None:
    """Run jobs and their follow-ups, on workers or with none in this process.

    `totals` counts each label's genes, those that are done already included.
    """
    done = dict(totals)
    for job in jobs:
        done[job.label] -= job.genes

    def advance(label: str, genes: int) -> None:
        done[label] += genes
        monitor.progress(label, min(done[label], totals[label]), totals[label])

    for label in totals:
        advance(label, 0)
    if workers is not None:
        _run_on_cluster(workers, jobs, advance, superseded)
        return
    waiting = list(jobs)[::-1]
    while waiting:
        job = waiting.pop()
        outcome = job()
        advance(job.label, outcome.done)
        waiting += outcome.follow_ups


def _run_on_cluster(
    workers: Workers,
    jobs: Iterable[Job],
    advance: Callable[[str, int], None],
    superseded: Callable[[], bool],
) -> None:
    from distributed import KilledWorker

    client, completed = workers.client, 0
    running: dict[Future, tuple[Job, int]] = {}  # with the count of jobs completed at its start
    finished: SimpleQueue[Future] = SimpleQueue()
    held: list[Future] = []  # the dashboard's progress bars forget a task once it is released

    def submit(job: Job, priority: int = 0) -> None:
        key = f"{job.label}-{job.part}-{uuid.uuid4().hex[:8]}"
        future = client.submit(job, key=key, priority=priority)
        running[future] = job, completed
        held.append(future)
        future.add_done_callback(finished.put)

    try:
        for job in jobs:
            submit(job)
        while running:
            if superseded():
                raise Superseded
            workers.tend(len(running))
            try:
                future = finished.get(timeout=_POLL_SECONDS)
            except Empty:
                if client.status != "running":
                    raise _scheduler_lost() from None
                continue
            job, completed_before = running.pop(future)
            try:
                outcome = future.result(timeout=_FETCH_SECONDS)
            except TimeoutError:
                if future.status == "error":
                    raise
                # Its worker died with the outcome. It runs again once `tend` has brought another.
                running[future] = job, completed_before
                finished.put(future)
                continue
            except KilledWorker:
                # Dask blames every task of a dead worker, so go on for as long as others succeed.
                if completed == completed_before:
                    raise RunError(
                        f"Workers keep dying on {job.label} {job.part}. Give them more memory "
                        "or time, then repeat the command to resume."
                    ) from None
                submit(job, priority=2)
                continue
            completed += 1
            advance(job.label, outcome.done)
            for follow_up in outcome.follow_ups:
                submit(follow_up, priority=1)  # finish what is begun, so checkpoints stay few
    except Exception as error:
        if client.status != "running" or _is_connection_loss(error):
            raise _scheduler_lost() from error
        raise
    finally:
        for future in held:
            future.release()


def _is_connection_loss(error: Exception) -> bool:
    from distributed.client import FutureCancelledError
    from distributed.comm import CommClosedError

    return isinstance(error, FutureCancelledError | CommClosedError)


def _scheduler_lost() -> RunError:
    return RunError(
        "The Dask scheduler went away. Finished chunks and checkpoints are kept: repeat the "
        "command to resume."
    )
