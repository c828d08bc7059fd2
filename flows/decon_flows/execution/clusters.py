"""Dask clusters: local, already running, Slurm, or any cluster class by name."""

import logging
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from decon_core.errors import InputError, RunError
from decon_flows.execution.main_module import main_module_hidden
from decon_flows.execution.monitor import Monitor
from decon_flows.options import ClusterOptions
from decon_storage.files import missing_extra, shown

if TYPE_CHECKING:
    from distributed import Client

_LOOPBACK = "127.0.0.1"
_DEFAULT_MOST_WORKERS = 20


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
    options: ClusterOptions, monitor: Monitor, small: bool = False, tasks: int = sys.maxsize
) -> Iterator["Client | None"]:
    """A client, whose cluster and jobs are released on leaving; None to work in this process.

    `small` work would be over before local worker processes had started, so by default it gets
    none. Nor are more processes started by default than there can be `tasks` at once.
    """
    named = options.workers or options.scheduler or options.cluster_options
    if not tasks or (small and not named and options.cluster == "local" and not monitor.needs_dask):
        yield None
        return
    from distributed import Client

    logging.getLogger("distributed").setLevel(logging.WARNING)  # or it floods Prefect's log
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
            cluster = _started(options, small, tasks)
            client = Client(stack.enter_context(cluster), set_as_default=False)
        stack.enter_context(client)
        monitor.dashboard(client.dashboard_link)
        yield client


def _started(options: ClusterOptions, small: bool, tasks: int) -> Any:
    keywords = options.cluster_options
    if options.cluster == "local":
        keywords = _local_keywords(options, small, tasks) | keywords
    elif options.cluster == "slurm":
        keywords = slurm_keywords(keywords)
    try:
        cluster = _cluster_class(options.cluster)(**keywords)
    except (TypeError, ValueError) as error:
        raise InputError(f"cluster_options do not suit {options.cluster}: {error}") from None
    except RuntimeError as error:
        raise RunError(f"The {options.cluster} cluster did not start: {error}") from error
    if options.cluster == "slurm":
        # Only an adaptive cluster replaces the jobs that expire or are cancelled.
        cluster.adapt(minimum=1, maximum=options.workers or _DEFAULT_MOST_WORKERS)
    elif options.cluster != "local" and options.workers:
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


def _local_keywords(options: ClusterOptions, small: bool, tasks: int) -> dict[str, Any]:
    from dask.system import CPU_COUNT

    in_thread = small and options.workers is None
    return {
        "n_workers": 1 if in_thread else options.workers or min(CPU_COUNT, tasks),
        "threads_per_worker": 1,
        "processes": not in_thread,
        "host": _LOOPBACK,
        "protocol": "tcp://",  # the in-process one looks up a route to a public address
        "dashboard_address": f"{_LOOPBACK}:0",
        "worker_dashboard_address": f"{_LOOPBACK}:0",
        "silence_logs": logging.CRITICAL,  # a task's error reaches the user through its future
    }


def slurm_keywords(given: dict[str, Any]) -> dict[str, Any]:
    """The user's options for SLURMCluster, over defaults that make it private and lasting."""
    cores = given.get("cores", 1)
    walltime = given.get("walltime", "01:00:00")
    seconds = walltime_seconds(str(walltime))
    # The TLS keys reach the jobs through a shared folder that only this user can read.
    private = Path(given.get("shared_temp_directory", "~/.cache/lineage-decon")).expanduser()
    private.mkdir(mode=0o700, parents=True, exist_ok=True)
    defaults = {
        "cores": cores,
        "processes": cores,
        "memory": f"{2 * cores}GB",
        "walltime": walltime,
        "job_name": "decon",
        "security": True,
        "shared_temp_directory": str(private),
        "log_directory": str(private / "slurm-logs"),
    }
    extended = {
        "scheduler_options": {"dashboard_address": f"{_LOOPBACK}:0"}
        | given.get("scheduler_options", {}),
        "worker_extra_args": [
            *("--lifetime", f"{0.8 * seconds:.0f}s"),
            *("--lifetime-stagger", f"{0.1 * seconds:.0f}s"),
            *("--dashboard-address", f"{_LOOPBACK}:0"),
            *given.get("worker_extra_args", []),
        ],
    }
    return defaults | given | extended


def walltime_seconds(walltime: str) -> int:
    """Read Slurm's forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""
    days, _, clock = walltime.rpartition("-")
    parts = clock.split(":")
    if len(parts) > 3 or not all(part.isdecimal() for part in [days or "0", *parts]):
        raise InputError(f"walltime {walltime!r} is not a Slurm time. Write it as 01:00:00.")
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    return 86400 * int(days or 0) + sum(int(p) * u for p, u in zip(parts, units, strict=False))
