"""Let a worker reuse its memory.

Dask's nanny tells glibc to hand every freed array back to the system. The kernels free and
allocate the same arrays in each sweep, and would then spend 40% of their time in page faults.
"""

import ctypes
import os
import platform
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_MEGABYTE = 1 << 20


@cache
def keep_freed_memory() -> None:
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * _MEGABYTE)
        libc.mallopt(_M_TRIM_THRESHOLD, 128 * _MEGABYTE)
