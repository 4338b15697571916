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

from fastlink.engine.codec import Functions, read_value, write_value
from fastlink.errors import OutputError

Parts = Iterable[tuple[str, Any]]

_TAIL = struct.Struct("<QI")  # the index's size and checksum
_BUFFER = 1 << 16


class MemoryStore:
    def __init__(self) -> None:
        self._results: dict[str, dict[str, Any]] = {}

    def tasks(self) -> list[str]:
        return list(self._results)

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
        """The file stays open for the next part."""


@dataclass(frozen=True)
class DiskStore:
    """A file holds its parts as Arrow IPC, and then an index in JSON of their places and checksums."""

    folder: Path
    identity: str  # of the inputs and settings
    functions: Functions = ()

    def tasks(self) -> list[str]:
        return [path.name for path in self.folder.iterdir()]

    def has(self, task: str) -> bool:
        if (self.folder / task).exists():
            return True
        # NFS remembers that a name was missing until the folder is opened again, whoever has made it since.
        with os.scandir(self.folder) as entries:
            next(entries, None)
        return (self.folder / task).exists()

    def put(self, task: str, parts: Parts) -> None:
        partial, places = self.folder / f"{task}.{uuid.uuid4().hex}.partial", {}
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            for name, value in parts:
                start, summed = file.tell(), _ChecksummedFile(file)
                # Arrow writes every buffer and its padding apart, and each call into Python takes the GIL.
                with pa.BufferedOutputStream(pa.PythonFile(summed, "w"), _BUFFER) as sink:
                    write_value(value, sink, self.functions)
                places[name] = start, file.tell() - start, summed.checksum
            index = json.dumps({"identity": self.identity, "task": task, "parts": places}).encode()
            file.write(index + _TAIL.pack(len(index), zlib.crc32(index)))
        partial.replace(self.folder / task)

    def get(self, task: str, part: str) -> Any:
        path = self.folder / task
        try:
            if not self.has(task):
                raise FileNotFoundError(path)
            with pa.OSFile(os.fsencode(path)) as file:
                content = _checked(file, *self._places(file, task)[part])
        except (OSError, ValueError) as error:
            message = f"the work file {path} has gone or changed. Run the same command again."
            raise OutputError(message) from OSError(error)
        return read_value(pa.BufferReader(content), self.functions)

    def discard(self, task: str) -> None:
        (self.folder / task).unlink(missing_ok=True)

    def drop_unsound(self) -> bool:
        """Delete what is unfinished, damaged or another job's. Returns whether any work is left."""
        for path in list(self.folder.iterdir()):
            try:
                with pa.OSFile(os.fsencode(path)) as file:
                    for place in self._places(file, path.name).values():
                        _checked(file, *place)
            except ValueError:
                path.unlink()
        return any(self.folder.iterdir())

    def _places(self, file: pa.NativeFile, task: str) -> dict[str, list[int]]:
        """Each part's start, size and checksum. Raises ValueError unless the file is this task's."""
        end = file.size() - _TAIL.size
        if end < 0:
            raise ValueError("it is cut short")
        size, checksum = _TAIL.unpack(file.read_at(_TAIL.size, end))
        index = json.loads(_checked(file, end - size, size, checksum).to_pybytes())
        if (index["identity"], index["task"]) != (self.identity, task):
            raise ValueError("it is another task's")
        return index["parts"]


def _checked(file: pa.NativeFile, start: int, size: int, checksum: int) -> pa.Buffer:
    if start < 0:
        raise ValueError("it is cut short")
    file.seek(start)
    if zlib.crc32(content := file.read_buffer(size)) != checksum:
        raise ValueError("its checksum is wrong")
    return content


Store = MemoryStore | DiskStore
