"""numba's disk cache, made quicker to load from and content with a disk that cannot be written."""

import logging
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching


class _ReadOnly(caching.InTreeCacheLocator):
    """numba would not even read a cache that it cannot write."""

    @classmethod
    def from_function(cls, function: Any, file: str) -> Any:
        return cls(function, file)


class _CompiledAhead(_ReadOnly):
    @classmethod
    def from_function(cls, function: Any, file: str) -> Any:
        locator = cls(function, file)
        return (
            locator if any(Path(locator.get_cache_path()).glob(f"*.{function.__qualname__}-*.nbi")) else None
        )


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = (
        caching.UserProvidedCacheLocator,
        caching.InTreeCacheLocator,
        _CompiledAhead,
        caching.UserWideCacheLocator,
        _ReadOnly,
    )


@cache
def _say_why_it_waits() -> None:
    logging.getLogger("fastlink_kernels").info(
        "compiling the kernels for this processor, which is done only once"
    )


class KernelCache(caching.FunctionCache):
    _impl_class = _Storage

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba first imports all that it can compile, scipy.linalg included: a quarter of a second. Code
        # that is compiled already, and uses no runtime, needs none of that.
        with suppress(OSError):
            if (compiled := self._load_overload(signature, context)) is not None:
                return compiled
        _say_why_it_waits()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)
