"""numba's disk cache, made quicker to load from, and content with damaged files or a read-only disk."""

import logging
import pickle
import zlib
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


class _CheckedFiles(caching.IndexDataCacheFile):
    """A damaged file counts as absent, and so is written again. Unpickling one may raise anything."""

    def _load_index(self) -> Any:
        with suppress(Exception):
            return super()._load_index()
        return {}

    def _load_data(self, name: str) -> Any:
        with suppress(Exception):
            checksum, content = super()._load_data(name)
            if zlib.crc32(content) == checksum:  # damaged machine code would crash the process
                return pickle.loads(content)
        return None

    def _save_data(self, name: str, data: Any) -> None:
        content = self._dump(data)
        super()._save_data(name, (zlib.crc32(content), content))


@cache
def _say_why_it_waits() -> None:
    logging.getLogger("fastlink_kernels").info(
        "compiling the kernels for this processor, which is done only once"
    )


class KernelCache(caching.FunctionCache):
    _impl_class = _Storage

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self._cache_path, self._impl.filename_base, stamp)

    @property
    def is_cold(self) -> bool:
        """Whether it holds nothing yet, and can be written."""
        return not isinstance(self._impl.locator, _ReadOnly) and not self._cache_file._load_index()

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba first imports all that it can compile, scipy.linalg included: a quarter of a second. Code
        # that is compiled already, and uses no runtime, needs none of that.
        if (compiled := self._load_overload(signature, context)) is not None:
            return compiled
        _say_why_it_waits()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)
