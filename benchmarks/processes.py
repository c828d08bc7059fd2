"""Time a whole command, and watch the memory of its processes."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

DECON = Path(sys.executable).with_name("decon")
_LOOK_SECONDS = 0.25


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float  # the largest resident size seen in any one process


def timed(*arguments: object) -> Cost:
    """Run `decon` with these arguments."""
    largest = 0
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = psutil.Popen([DECON, *map(str, arguments)], stdout=output, stderr=output)
        while (status := _waited(process)) is None:
            with suppress(psutil.Error):
                for member in [process, *process.children(recursive=True)]:
                    largest = max(largest, member.memory_info().rss)
        seconds = time.perf_counter() - start
        output.seek(0)
        if status:
            raise subprocess.SubprocessError(output.read().decode())
    return Cost(seconds, largest / 1e9)


def _waited(process: psutil.Popen) -> int | None:
    with suppress(psutil.TimeoutExpired):
        return process.wait(_LOOK_SECONDS)
    return None
