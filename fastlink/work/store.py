"""What finished tasks leave behind. On disk each task has one file, which is also its checkpoint."""

import os
import pickle
import struct
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import pyarrow as pa

from fastlink.errors import OutputError

Value = TypeVar("Value", covariant=True)
Hold = Callable[[Any], "Held[Any]"]

SUMMARY = ".summary"  # ends the name of a result that stands for several tasks

_TRAILER = struct.Struct("<QQI")  # the result's place and size, and the checksum of the whole file
_COUNT, _ALIGNMENT = struct.Struct("<Q"), 64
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
    """A pickle whose arrays lie before it as plain bytes, to be moved without a copy or the GIL."""

    path: str
    offset: int
    size: int

    def get(self) -> Any:
        data = memoryview(pa.allocate_buffer(self.size)).cast("B")
        path = Path(self.path)
        if not path.exists() or path.stat().st_size < self.offset + self.size:
            # Without the summaries that trusted it, the next attempt makes it again.
            for summary in path.parent.glob(f"*{SUMMARY}"):
                summary.unlink(missing_ok=True)
            raise OutputError(f"the work file {path} has gone or changed. Run the same command again.")
        with path.open("rb") as file:
            file.seek(self.offset)
            file.readinto(data)
        [count] = _COUNT.unpack(data[-_COUNT.size :])
        parts, start = [], 0
        for [size] in _COUNT.iter_unpack(data[-_COUNT.size * (count + 1) : -_COUNT.size]):
            parts.append(data[start : start + size])
            start += size + -size % _ALIGNMENT
        return pickle.loads(parts[-1], buffers=parts[:-1])


def _serialised(value: Any) -> Iterator[bytes | memoryview]:
    """The arrays and the pickle, each padded; then their sizes, and how many they are."""
    import cloudpickle  # for the user's own functions

    arrays: list[pickle.PickleBuffer] = []
    pickled = cloudpickle.dumps(value, protocol=5, buffer_callback=arrays.append)
    parts = [*(array.raw() for array in arrays), memoryview(pickled)]
    for part in parts:
        yield part
        yield bytes(-len(part) % _ALIGNMENT)
    yield b"".join(map(_COUNT.pack, [*map(len, parts), len(parts)]))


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
        header = self.identity.encode(errors="replace")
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
        path, partial = self.folder / name, self.folder / f"{name}.{uuid.uuid4().hex}.partial"
        whole = 0
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:

            def hold(value: Any) -> OnDisk:
                nonlocal whole
                offset = file.tell()
                for part in _serialised(value):
                    file.write(part)
                    whole = zlib.crc32(part, whole)
                return OnDisk(str(path), offset, file.tell() - offset)

            file.write(self.identity.encode(errors="replace"))
            result = hold(task(hold))
            place = [result.offset, result.size]
            file.write(_TRAILER.pack(*place, zlib.crc32(repr(place).encode(), whole)))
        partial.replace(path)

    def result(self, name: str) -> Any:
        with (self.folder / name).open("rb") as file:
            file.seek(-_TRAILER.size, os.SEEK_END)
            return OnDisk(file.name, *_TRAILER.unpack(file.read())[:2]).get()

    def discard(self, prefix: str) -> None:
        delete(self.folder.glob(f"{prefix}*"))


def delete(files: Iterable[Path]) -> None:
    """Several at once: freeing a country's gigabytes one file after another takes seconds."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(Path.unlink, files))
