"""The one place that says how kernels are compiled."""

import os
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
from numba.core.codegen import get_host_cpu_features
from numpy.typing import NDArray

from fastlink_kernels.cache import KernelCache
from fastlink_kernels.pipelines import KernelCompiler, StepCompiler

Array = NDArray[Any]
Number = Any  # a Python or numpy scalar; numba settles which
Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they run without numba's runtime: its atomic reference counts would have
# the threads fight over every array that they share.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_OF_STEPS = {**_OPTIONS, "no_cpython_wrapper": True, "pipeline_class": StepCompiler}

# numba checks only a kernel's own file for changes, and would serve a caller whose callee was edited,
# or a kernel that was compiled with other bounds checks. With the processor in their names too, the files
# of another machine are not taken for a cache that this one could use.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_TARGET = (
    os.environ.get("NUMBA_BOUNDSCHECK", ""),
    numba.config.CPU_NAME or llvmlite.binding.get_host_cpu_name(),
    get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES,
    numba.__version__,
    sys.implementation.cache_tag,
)
_FINGERPRINT = zlib.crc32(_SOURCES + repr(_TARGET).encode())


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk if some folder can be written."""
    function.__qualname__ += f"_{_FINGERPRINT:08x}"
    compiled = numba.njit(pipeline_class=KernelCompiler, **_OPTIONS)(function)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(**_OF_STEPS)(function))


def inlined(function: Function) -> Function:
    """Compile a step of a hot loop into its callers."""
    return cast(Function, numba.njit(forceinline=True, **_OF_STEPS)(function))
