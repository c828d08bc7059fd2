"""Dask clusters: local, already running, Slurm, or any cluster class by name."""

import logging
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pkgutil import resolve_name
from typing import Any

from decon_core.errors import InputError, RunError
from decon_flows.execution.jobs import Workers
from decon_flows.execution.main_module import main_module_hidden
from decon_flows.execution.monitor import Monitor
from decon_flows.execution.slurm import LOOPBACK, SlurmJobs, slurm_keywords
from decon_flows.execution.stalls import Stalls
from decon_flows.options import ClusterOptions
from decon_storage.files import missing_extra, shown

_WORKER_BYTES = 1 << 30
# With nothing to spill, a worker that paused for lack of memory would never resume.
_NEVER_PAUSE = {f"distributed.worker.memory.{step}": False for step in ("target", "spill", "pause")}


def check_cluster(options: ClusterOptions) -> None:
    """Refuse a cluster that cannot start, before anything is written."""
    if options.scheduler and (options.workers or options.cluster != "local"):
        raise InputError("A running scheduler has its own workers. Drop workers and cluster.")
    if options.cluster != "local":
        _cluster_class(options.cluster)
    if options.cluster == "slurm" and not shutil.which("sbatch"):
        raise InputError("Slurm's sbatch is not on the PATH. Run from a node that submits jobs.")


@contextmanager
def connected(
    options: ClusterOptions,
    monitor: Monitor,
    small: bool = False,
    tasks: int = sys.maxsize,
    meanwhile: Callable[[], None] = lambda: None,
    modules: Sequence[str] = (),
) -> Iterator[Workers | None]:
    """Workers, whose cluster and jobs are released on leaving; None to work in this process.

    `small` work would be over before local worker processes had started, so by default it gets
    none. Nor are more processes started by default than there can be `tasks` at once.
    `meanwhile` is called while the workers start, and local ones import `modules`.
    """
    named = options.workers or options.scheduler or options.cluster_options
    if not tasks or (small and not named and options.cluster == "local" and not monitor.needs_dask):
        meanwhile()
        yield None
        return
    from distributed import Client

    logging.getLogger("distributed").setLevel(logging.WARNING)  # or it floods Prefect's log
    is_remote = bool(options.scheduler) or options.cluster != "local"
    with ExitStack() as stack:
        if address := options.scheduler:
            where = "scheduler_file" if os.path.isfile(address) else "address"
            try:
                client = Client(**{where: address}, set_as_default=False)
            except (OSError, ValueError):
                raise RunError(
                    f"No Dask scheduler answers at {shown(address)}. Check that it is running."
                ) from None
        else:
            stack.enter_context(main_module_hidden())
            start = partial(_started, options, small, tasks, modules)
            with ThreadPoolExecutor(1) as thread:
                starting = thread.submit(lambda: stack.enter_context(start()))
                if not is_remote:  # only a local cluster waits for its workers
                    meanwhile()
            cluster = starting.result()
            client = Client(cluster, set_as_default=False)
        stack.enter_context(client)
        monitor.dashboard(client.dashboard_link)
        if options.cluster == "slurm":
            jobs = stack.enter_context(closing(SlurmJobs(cluster, options.workers, monitor)))
            workers = Workers(client, jobs.tend)
        else:
            workers = Workers(client, Stalls(client, monitor, may_arrive=is_remote).tend)
        if is_remote:
            workers.tend(tasks)  # puts jobs in the queue
            meanwhile()
        yield workers


def _started(options: ClusterOptions, small: bool, tasks: int, modules: Sequence[str]) -> Any:
    import dask

    keywords = options.cluster_options
    if options.cluster == "local":
        keywords = _local_keywords(options, small, tasks, modules) | keywords
    elif options.cluster == "slurm":
        keywords = slurm_keywords(keywords)
    try:
        with dask.config.set(_NEVER_PAUSE):
            cluster = _cluster_class(options.cluster)(**keywords)
    except (TypeError, ValueError) as error:
        raise InputError(f"cluster_options do not suit {options.cluster}: {error}") from None
    except RuntimeError as error:
        raise RunError(f"The {options.cluster} cluster did not start: {error}") from error
    if options.cluster not in ("local", "slurm") and options.workers:
        cluster.scale(options.workers)
    return cluster


def _cluster_class(name: str) -> Any:
    known = {"local": "distributed.LocalCluster", "slurm": "dask_jobqueue.SLURMCluster"}
    try:
        return resolve_name(known.get(name, name))
    except (ImportError, AttributeError, ValueError) as error:
        if name == "slurm":
            raise missing_extra("slurm", "Slurm") from None
        raise InputError(
            f"The cluster {name!r} cannot be loaded ({error}). Give local, slurm or the full "
            "name of an installed Dask cluster class."
        ) from None


def _local_keywords(
    options: ClusterOptions, small: bool, tasks: int, modules: Sequence[str]
) -> dict[str, Any]:
    from dask.system import CPU_COUNT
    from distributed.system import MEMORY_LIMIT

    in_thread = small and options.workers is None
    room = max(MEMORY_LIMIT // _WORKER_BYTES - 1, 1)  # one share is this process's
    return {
        "n_workers": 1 if in_thread else options.workers or min(CPU_COUNT, tasks, room),
        "memory_limit": 0,  # a task's memory is bounded, and an equal share could be too small
        "threads_per_worker": 1,
        "processes": not in_thread,
        "preload": [] if in_thread else [f"{__package__}.own_worker", *modules],
        "host": LOOPBACK,
        "protocol": "tcp://",  # the in-process one looks up a route to a public address
        "dashboard_address": f"{LOOPBACK}:0",
        "worker_dashboard_address": f"{LOOPBACK}:0",
        "silence_logs": logging.CRITICAL,  # a task's error reaches the user through its future
    }
