"""The one place that sets numba's options, and names its cache files."""

import sys
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding

Function = TypeVar("Function", bound=Callable[..., Any])

# Every fast-math flag but those that assume away NaN and infinity.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": _FAST_MATH,
    "no_cfunc_wrapper": True,  # unused, and slow to compile
}


_CHOSEN_PROCESSOR = numba.config.CPU_NAME  # type: ignore[attr-defined]
_FEATURES = binding.get_host_cpu_features().flatten()
HAS_AVX512 = "+avx512f" in _FEATURES.split(",") and not _CHOSEN_PROCESSOR


def _processor_tag() -> str:
    name = _CHOSEN_PROCESSOR or binding.get_host_cpu_name()
    return f"{zlib.crc32((name + _FEATURES).encode()):08x}"


_PROCESSOR = _processor_tag()


def _callee_modules(module: str) -> set[str]:
    """Those from which it imports a kernel or an intrinsic by name, or from which they do."""
    values = vars(sys.modules[module]).values()
    compiled = (value for value in values if type(value).__module__.startswith("numba.core"))
    direct = {value.__module__ for value in compiled if hasattr(value, "__wrapped__")} - {module}
    return direct.union(*map(_callee_modules, direct))


@cache
def _source(module: str) -> bytes:
    spec: Any = sys.modules[module].__spec__
    return spec.loader.get_data(spec.origin)


def kernel(function: Function) -> Function:
    """Compile a function, releasing the GIL so that its Dask worker keeps answering."""
    # Cache files are named after the function and written with no lock, so on a shared disk two
    # types of processor could each take the other's machine code for their own.
    function.__qualname__ += f"_{_PROCESSOR}"
    # numba notices edits to the function's own file, but not to its callees'.
    if callees := sorted(_callee_modules(function.__module__)):
        function.__qualname__ += f"_{zlib.crc32(b''.join(map(_source, callees))):08x}"
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # a read-only install with no writable home has nowhere to cache
        return cast(Function, numba.njit(**_OPTIONS)(function))


def subroutine(function: Function) -> Function:
    """For a function that only kernels may call. With no entry from Python, it compiles faster."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))
