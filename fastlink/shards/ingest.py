"""The inputs, streamed into pieces."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from fastlink.job.options import Input
from fastlink.read.source import Source, pieces_of, read_source, stream_file
from fastlink.work.store import Held
from fastlink.work.tasks import Desk, Work

_PLAIN_TEXT, _PACKING = (".csv", ".tsv", ".txt"), 8


@dataclass(frozen=True)
class Ingested:
    source: Source  # with no rows in its table
    pieces: list[Held[pa.Table]]
    sizes: list[int]

    def whole(self) -> Source:
        return replace(
            self.source, table=pa.concat_tables([piece.get() for piece in self.pieces] or [self.source.table])
        )


@dataclass(frozen=True)
class File:
    path: Path  # absolute, since a worker has a current folder of its own
    label: str
    encoding: str
    sha256: str = ""


def locate(given: Input, role: str, encoding: str) -> File | Source:
    """A file is left for a task to read. A table is in memory already."""
    if isinstance(given, str | os.PathLike):
        return File(Path(given).absolute(), str(Path(given)), encoding)
    return read_source(given, role, encoding)


def rough_bytes(given: File | Source) -> int:
    """About what its rows take in memory."""
    if isinstance(given, Source):
        return given.table.nbytes
    files = given.path.rglob("*") if os.path.isdir(given.path) else [given.path]  # noqa: PTH112
    return sum(
        path.stat().st_size * (1 if path.suffix.lower() in _PLAIN_TEXT else _PACKING)
        for path in files
        if os.path.isfile(path)  # noqa: PTH113 (Path's own raises where it may not look)
    )


def _ingest_file(file: File, desk: Desk) -> Ingested:
    held, sizes = [], []

    def keep(piece: pa.Table) -> None:
        held.append(desk.hold(piece))
        sizes.append(len(piece))

    return Ingested(stream_file(file.path, file.label, file.encoding, file.sha256, keep), held, sizes)


def ingest(inputs: list[File | Source], work: Work) -> list[Ingested]:
    files = iter(work.map("read", _ingest_file, [given for given in inputs if isinstance(given, File)]))
    ingested = []
    for side, given in enumerate(inputs):
        if isinstance(given, File):
            ingested.append(next(files))
        else:
            pieces = list(pieces_of(given.table.to_batches()))
            head = replace(given, table=pa.Table.from_batches([], given.table.schema))
            ingested.append(Ingested(head, work.hold(f"table-{side}", pieces), list(map(len, pieces))))
    return ingested
