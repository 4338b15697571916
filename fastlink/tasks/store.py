"""The results of finished tasks, each in named parts. On disk, a task's one file is its checkpoint."""

import json
import os
import struct
import uuid
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from fastlink.errors import OutputError
from fastlink.tasks.codec import Functions, read_value, write_value

Parts = Iterable[tuple[str, Any]]

_INDEX_SIZE, _CHECKSUM = struct.Struct("<Q"), struct.Struct("<I")
_CHUNK, _BUFFER = 1 << 24, 1 << 16


class MemoryStore:
    def __init__(self) -> None:
        self._results: dict[str, dict[str, Any]] = {}

    def has(self, task: str) -> bool:
        return task in self._results

    def put(self, task: str, parts: Parts) -> None:
        self._results[task] = dict(parts)

    def get(self, task: str, part: str) -> Any:
        return self._results[task][part]

    def discard(self, task: str) -> None:
        self._results.pop(task, None)


class _ChecksummedFile:
    closed = False

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.checksum = file, 0

    def write(self, data: bytes) -> None:
        self._file.write(data)
        self.checksum = zlib.crc32(data, self.checksum)

    def close(self) -> None:
        """The file stays open for the checksum."""


@dataclass(frozen=True)
class DiskStore:
    """A file holds its parts as Arrow IPC, then their index in JSON, its size, and a checksum of it all."""

    folder: Path
    identity: str  # of the inputs and settings
    functions: Functions = ()

    def has(self, task: str) -> bool:
        return (self.folder / task).exists()

    def put(self, task: str, parts: Parts) -> None:
        partial, starts = self.folder / f"{task}.{uuid.uuid4().hex}.partial", {}
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            summed = _ChecksummedFile(file)
            # Arrow writes every buffer and its padding apart, and each call into Python takes the GIL.
            with pa.BufferedOutputStream(pa.PythonFile(summed, "w"), _BUFFER) as sink:
                for name, value in parts:
                    starts[name] = sink.tell()
                    write_value(value, sink, self.functions)
                index = json.dumps({"identity": self.identity, "parts": starts}).encode()
                sink.write(index + _INDEX_SIZE.pack(len(index)))
            file.write(_CHECKSUM.pack(summed.checksum))
        partial.replace(self.folder / task)

    def get(self, task: str, part: str) -> Any:
        path = self.folder / task
        try:
            with pa.OSFile(os.fsencode(path)) as file:
                file.seek(_read_index(file)["parts"][part])
                return read_value(file, self.functions)
        except (OSError, ValueError, KeyError) as error:
            message = f"the work file {path} has gone or changed. Run the same command again."
            raise OutputError(message) from OSError(error)

    def discard(self, task: str) -> None:
        (self.folder / task).unlink(missing_ok=True)

    def drop_unsound(self) -> bool:
        """Delete what is unfinished, damaged or another job's. Returns whether any work is left."""
        for path in list(self.folder.iterdir()):
            if path.suffix == ".partial" or not self._sound(path):
                path.unlink()
        return any(self.folder.iterdir())

    def _sound(self, path: Path) -> bool:
        with pa.OSFile(os.fsencode(path)) as file:
            end, checksum = file.size() - _CHECKSUM.size, 0
            for start in range(0, end, _CHUNK):
                checksum = zlib.crc32(file.read(min(end - start, _CHUNK)), checksum)
            whole = end > _INDEX_SIZE.size and file.read() == _CHECKSUM.pack(checksum)
            return whole and _read_index(file)["identity"] == self.identity


def _read_index(file: pa.NativeFile) -> dict[str, Any]:
    end = file.size() - _CHECKSUM.size - _INDEX_SIZE.size
    [size] = _INDEX_SIZE.unpack(file.read_at(_INDEX_SIZE.size, end))
    return json.loads(file.read_at(size, end - min(size, end)))


Store = MemoryStore | DiskStore
