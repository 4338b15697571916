"""What finished tasks leave behind. On disk each task has one file, which is also its checkpoint."""

import os
import pickle
import struct
import uuid
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from fastlink.errors import OutputError

Value = TypeVar("Value", covariant=True)
Hold = Callable[[Any], "Held[Any]"]

SUMMARY = ".summary"  # ends the name of a result that stands for several tasks

_TRAILER = struct.Struct("<QQII")  # the result's place, size and checksum, and the checksum of the whole
_CHUNK = 1 << 24


class Held(Protocol[Value]):
    """A reference to a value that a task put aside."""

    def get(self) -> Value: ...


class Store(Protocol):
    def has(self, name: str) -> bool:
        """Whether this task was finished."""

    def put(self, name: str, task: Callable[[Hold], Any]) -> None:
        """Run a task and keep its result. It is given a function with which to put large values aside."""

    def result(self, name: str) -> Any: ...

    def discard(self, prefix: str) -> None: ...


@dataclass(frozen=True)
class InMemory(Generic[Value]):
    value: Value

    def get(self) -> Value:
        return self.value


class MemoryStore:
    def __init__(self) -> None:
        self._results: dict[str, Any] = {}

    def has(self, name: str) -> bool:
        return name in self._results

    def put(self, name: str, task: Callable[[Hold], Any]) -> None:
        self._results[name] = task(InMemory)

    def result(self, name: str) -> Any:
        return self._results[name]

    def discard(self, prefix: str) -> None:
        for name in [name for name in self._results if name.startswith(prefix)]:
            del self._results[name]


@dataclass(frozen=True, slots=True)
class OnDisk:
    path: str
    offset: int
    size: int
    checksum: int

    def get(self) -> Any:
        with Path(self.path).open("rb") as file:
            file.seek(self.offset)
            data = file.read(self.size)
        if zlib.crc32(data) != self.checksum:
            raise OutputError(
                f"the work file {self.path} changed during the run. Run the same command again."
            )
        return pickle.loads(data)


@dataclass(frozen=True)
class DiskStore:
    """The folder is private to the user, which is what makes its pickles safe to load."""

    folder: Path
    identity: str  # of the inputs and settings; it starts every file

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def drop_unsound(self) -> bool:
        """Delete what is damaged or another job's, and the summaries with it. Is any work left?"""
        for path in self.folder.glob("*.partial"):
            path.unlink()
        if unsound := [path for path in self.folder.iterdir() if not self._sound(path)]:
            for path in {*unsound, *self.folder.glob(f"*{SUMMARY}")}:
                path.unlink()
        return any(self.folder.iterdir())

    def _sound(self, path: Path) -> bool:
        header = self.identity.encode()
        if (left := path.stat().st_size - _TRAILER.size) < len(header):
            return False
        with path.open("rb") as file:
            if file.read(len(header)) != header:
                return False
            checksum, left = 0, left - len(header)
            while left:
                chunk = file.read(min(left, _CHUNK))
                checksum, left = zlib.crc32(chunk, checksum), left - len(chunk)
            *place, whole = _TRAILER.unpack(file.read())
        return whole == zlib.crc32(repr(place).encode(), checksum)

    def put(self, name: str, task: Callable[[Hold], Any]) -> None:
        import cloudpickle  # for the user's own functions

        path, partial = self.folder / name, self.folder / f"{name}.{uuid.uuid4().hex}.partial"
        whole = 0
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:

            def hold(value: Any) -> OnDisk:
                nonlocal whole
                data, offset = cloudpickle.dumps(value), file.tell()
                file.write(data)
                whole = zlib.crc32(data, whole)
                return OnDisk(str(path), offset, len(data), zlib.crc32(data))

            file.write(self.identity.encode())
            result = hold(task(hold))
            place = [result.offset, result.size, result.checksum]
            file.write(_TRAILER.pack(*place, zlib.crc32(repr(place).encode(), whole)))
        partial.replace(path)

    def result(self, name: str) -> Any:
        with (self.folder / name).open("rb") as file:
            file.seek(-_TRAILER.size, os.SEEK_END)
            return OnDisk(file.name, *_TRAILER.unpack(file.read())[:3]).get()

    def discard(self, prefix: str) -> None:
        for path in self.folder.glob(f"{prefix}*"):
            path.unlink()
