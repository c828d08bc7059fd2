"""Processor time and the peak of memory, through the function, the command and the flow."""

import multiprocessing
import os
import resource
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from threadpoolctl import threadpool_limits

from benchmarks.harness import Row
from benchmarks.processes import timed
from decon_flows.service.launch import configure_prefect
from decon_flows.service.server import prefect_server

SIZES = {1: "", 10: ", ten times the size"}
_PORT = 4279
_IMPORTED = ["decon.api.deconvolve", "decon.api.mixtures", "anndata"]


def of_function(what: str, work: Callable[[], object], at_most: float | None = None) -> Row:
    """In a new process, which has done its imports."""
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(_IMPORTED)
    with processes.Pool(1) as pool:
        seconds, gigabytes = pool.apply(_cost, [work])
    return Row(f"{what} ({gigabytes:.2f} GB)", seconds, "s", at_most=at_most)


def _cost(work: Callable[[], object]) -> tuple[float, float]:
    start = time.process_time()
    with threadpool_limits(1):
        work()
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def command_cost(*words: object) -> tuple[float, float]:
    """The seconds of all its processes, and the gigabytes of the largest."""
    before = os.times()
    gigabytes, after = timed(*words).gigabytes, os.times()
    seconds = [each.children_user + each.children_system for each in (before, after)]
    return seconds[1] - seconds[0], gigabytes


def of_commands(
    what: str,
    words: list[object],
    out: Path,
    server: Mapping[str, str],
    at_most: float | None = None,
) -> Iterator[Row]:
    """Directly, and as a flow on a server whose own time is not counted."""
    for name, environment, limit in (("command", {}, at_most), ("flow", server, None)):
        with patch.dict(os.environ, environment):
            seconds, gigabytes = command_cost(*words, "--out", out / name)
        yield Row(f"{what}, {name} ({gigabytes:.2f} GB)", seconds, "s", at_most=limit)


def flags(options: Mapping[str, object]) -> list[object]:
    return [w for name, value in options.items() for w in ("--" + name.replace("_", "-"), value)]


@contextmanager
def local_server(folder: Path) -> Iterator[dict[str, str]]:
    """The environment that sends a command to a Prefect server on this machine."""
    configure_prefect()
    with prefect_server(folder / "prefect", _PORT) as (url, auth):
        yield {"PREFECT_API_URL": url, "PREFECT_API_AUTH_STRING": auth}
