"""Work on many genes a block at a time, so that what it needs meanwhile stays small."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
Answer = TypeVar("Answer")

GENES_AT_ONCE = 2048
_MOST_THREADS = 4  # each holds a block in memory


def slices(count: int, size: int = GENES_AT_ONCE) -> list[slice]:
    """At least one, so that even no rows give results of the right shape."""
    return [slice(start, min(start + size, count)) for start in range(0, max(count, 1), size)]


def in_blocks(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[part] for part in slices(len(rows), size)]


def by_blocks(
    work: Callable[[slice], Sequence[np.ndarray]], count: int, size: int = GENES_AT_ONCE
) -> list[np.ndarray]:
    """The arrays, with a row for each of `count` genes, that `work` gives a block at a time."""
    wholes: list[np.ndarray] = []
    for block in slices(count, size):
        parts = work(block)
        wholes = wholes or [np.empty((count, *part.shape[1:]), part.dtype) for part in parts]
        for whole, part in zip(wholes, parts, strict=True):
            whole[block] = part
    return wholes


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


def in_threads(work: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
    """As `map`, on several cores, and only a few items ahead of the answers that were taken."""
    threads = thread_count()
    coming: deque[Future[Answer]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            coming.append(pool.submit(work, item))
            if len(coming) > threads:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
