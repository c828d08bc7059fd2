"""The one place that sets numba's options.

numba's cache misses changes to a callee in another file, so keep callers and callees together.
"""

import zlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding

Function = TypeVar("Function", bound=Callable[..., Any])

# Every fast-math flag but those that assume away NaN and infinity.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


def _processor_tag() -> str:
    name = numba.config.CPU_NAME or binding.get_host_cpu_name()  # type: ignore[attr-defined]
    return f"{zlib.crc32((name + binding.get_host_cpu_features().flatten()).encode()):08x}"


_PROCESSOR = _processor_tag()


def kernel(function: Function) -> Function:
    """Compile a function, releasing the GIL so that its Dask worker keeps answering."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": _FAST_MATH}
    # Cache files are named after the function and written with no lock, so on a shared disk two
    # types of processor could each take the other's machine code for their own.
    function.__qualname__ += f"_{_PROCESSOR}"
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # a read-only install with no writable home has nowhere to cache
        return cast(Function, numba.njit(**options)(function))
