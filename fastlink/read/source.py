"""One input: its rows in pieces or whole, and what is known about it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.job.checks import suggestion
from fastlink.job.journal import Caution
from fastlink.job.options import Input
from fastlink.job.settings import TextForm
from fastlink.read.cells import TEXT, as_text, without_views
from fastlink.read.columnar import is_lazy_frame, open_table
from fastlink.read.files import Files, Section, find_files, on_disk
from fastlink.read.formats import refusing
from fastlink.read.rows import Skipped, check_header, records_among
from fastlink.read.stream import Stream, caseless, named_columns
from fastlink.read.table_hash import table_hash
from fastlink.read.union import Union, open_files, open_section
from fastlink_kernels.jit import Array

PIECE_ROWS = 250_000


@dataclass(frozen=True)
class Source:
    label: str  # how messages call it
    table: pa.Table  # its records, or those of them that are in hand
    headers: list[str]  # of its named columns
    records: int
    path: str | list[str] | None
    sha256: str
    description: str = ""  # see Stream
    warnings: tuple[Caution, ...] = ()
    skipped: Skipped = field(default_factory=Skipped)
    row_index: str | None = None  # see Stream
    own_types: dict[str, str] = field(default_factory=dict)  # see Stream; by header, and only if not text

    def find(self, column: str) -> str | None:
        """The header that a name refers to: itself, else the one that differs only in case or spacing."""
        if column in self.headers:
            return column
        alike = [header for header in self.headers if caseless(header) == caseless(column)]
        if len(alike) > 1:
            raise InputError(f"{column!r} could be {alike[0]!r} or {alike[1]!r} in {self.label}. Rename one.")
        return alike[0] if alike else None

    def column(self, name: str) -> pa.Array:
        """Its cells as text, without the spaces around them."""
        with self._cells(name) as cells:
            return pc.utf8_trim_whitespace(
                pa.chunked_array(map(as_text, cells.chunks), TEXT)
            ).combine_chunks()

    def bytes_of(self, name: str) -> int:
        return sum(self.table[part].nbytes for part in self.parts(name))

    def distinct(self, name: str) -> tuple[pa.Array, Array]:
        """A column's distinct cells as text, and each record's place among them."""
        with self._cells(name) as cells:
            # Arrow encodes few other types, and plain strings only up to 2 GiB. It is left to refuse the
            # periods of pandas, which as text would be counts since 1970.
            plain = pa.types.is_primitive(cells.type) or pa.types.is_temporal(cells.type)
            if not plain and getattr(cells.type, "extension_name", "") != "pandas.period":
                cells = pa.chunked_array(map(as_text, cells.chunks), TEXT)
            chunks = pc.dictionary_encode(cells, null_encoding="encode").chunks
            if not chunks:
                return pa.nulls(0, TEXT), np.zeros(0, np.intp)
            places = np.concatenate([chunk.indices.to_numpy() for chunk in chunks], dtype=np.intp)
            return as_text(chunks[-1].dictionary), places  # the chunks share one dictionary

    def header(self, name: str) -> str:
        header = self.find(name)
        if header is None:
            hint = suggestion(name, self.headers) or f" Its columns are: {', '.join(self.headers)}."
            raise InputError(f"{self.label} has no column {name!r}.{hint}")
        return header

    def parts(self, name: str) -> list[str]:
        """The headers that a name refers to. `given+surname` is two, unless a column is called so."""
        pieces = [name] if self.find(name) else name.split("+")
        heads = ("+".join(pieces[:count]) for count in range(1, len(pieces) + 1))
        head = next(
            (start for start in heads if self.find(start.strip())), pieces[0]
        )  # a header may hold a +
        return [self.header(head.strip()), *(self.parts(name[len(head) + 1 :]) if head != name else ())]

    @contextmanager
    def _cells(self, name: str) -> Iterator[pa.ChunkedArray]:
        header, *others = self.parts(name)
        if others:
            parts = [self.column(part) for part in (header, *others)]
            yield pa.chunked_array([pc.binary_join_element_wise(*parts, pa.scalar(" ", TEXT))])
            return
        cure = "Make it text, numbers or dates, or leave it out with --ignore."
        with refusing(f"the column {header!r} of {self.label}", cure):
            yield self.table[header]


def read_source(given: Input, role: str, form: TextForm = TextForm()) -> Source:  # noqa: B008
    """The whole input. `role` names a table that has no path."""
    if on_disk(given):
        *pieces, head = stream_files(find_files(given, form))
    elif hasattr(given, "__arrow_c_stream__") or is_lazy_frame(given):
        with refusing(f"table {role}", "Give each column its own name and one type, such as text."):
            *pieces, head = _streamed(open_table(given), f"table {role}", None, "")
            head = replace(head, sha256=table_hash(head.headers, pieces))
    else:
        raise InputError(
            f"{role} must be a path or an Arrow, pandas or polars table, or a list of paths, not "
            f"{type(given).__name__}."
        )
    return replace(head, table=pa.concat_tables(pieces or [head.table]))


def stream_files(files: Files) -> Iterator[pa.Table | Source]:
    """The rows a piece at a time, and last the source without them."""
    return _of_files(files, open_files)


def stream_section(files: Files, union: Union | None, section: Section) -> Iterator[pa.Table | Source]:
    """Likewise, but the source counts only the rows of this section."""
    return _of_files(files, partial(open_section, union=union, section=section))


def _of_files(files: Files, opener: Callable[[Files], Stream]) -> Iterator[pa.Table | Source]:
    with refusing(files.label):
        stream = opener(files)
    stream = replace(stream, batches=_refused(stream.batches, files.label))
    return _streamed(stream, files.label, files.path, files.sha256)


def _refused(batches: Iterable[pa.RecordBatch], label: str) -> Iterator[pa.RecordBatch]:
    with refusing(label):
        yield from batches


def _streamed(
    stream: Stream, label: str, path: str | list[str] | None, sha256: str
) -> Iterator[pa.Table | Source]:
    named = named_columns(stream.schema.names, label)
    schema = pa.schema(_tidy_field(name, stream.schema.field(place)) for name, place in named.items())
    empty = pa.Table.from_batches([], schema)
    records, skipped = 0, Skipped()

    def tidied() -> Iterator[pa.RecordBatch]:
        nonlocal skipped
        for batch in stream.batches:
            batch = batch.select(list(named.values())).rename_columns(schema.names)
            for place, cells in enumerate(batch.columns):
                if _is_banded(cells.type):
                    batch = batch.set_column(place, schema.field(place), cells.dictionary_decode())
            batch, more = records_among(batch if batch.schema == schema else batch.cast(schema), label)
            skipped = skipped.plus(more)
            yield batch

    for piece in pieces_of(tidied() if named else ()):
        if not records:
            check_header(piece, label)
        records += len(piece)
        yield piece
    unnamed = len(stream.schema) - len(named)
    description = stream.description + (f", unnamed columns left out: {unnamed}" if unnamed else "")
    own_types = {name: stream.own_types[place] for name, place in named.items() if stream.own_types}
    yield Source(
        label=label,
        table=empty,
        headers=list(named),
        records=records,
        path=path,
        sha256=sha256,
        description=description,
        warnings=stream.warnings,
        skipped=skipped,
        row_index=stream.row_index,
        own_types={name: kind for name, kind in own_types.items() if kind not in ("string", "null")},
    )


def _is_banded(kind: pa.DataType) -> bool:
    """`pandas.cut` gives categories of intervals, which Arrow writes and cannot read back."""
    return (
        pa.types.is_dictionary(kind) and getattr(kind.value_type, "extension_name", "") == "pandas.interval"
    )


def _tidy_field(name: str, stored: pa.Field) -> pa.Field:
    kind = stored.type.value_type if _is_banded(stored.type) else without_views(stored.type)
    return pa.field(name, kind, metadata=stored.metadata)


def pieces_of(batches: Iterable[pa.RecordBatch], rows: int | None = None) -> Iterator[pa.Table]:
    """The rows in tables of so many, or of PIECE_ROWS, and a rest, however they were batched."""
    waiting: list[pa.RecordBatch] = []
    room = rows = rows or PIECE_ROWS
    for batch in batches:
        while len(batch):
            # Taken, not sliced: a slice keeps the whole batch alive.
            waiting.append(
                batch
                if len(batch) <= room and not batch.column(0).offset
                else batch.take(np.arange(min(room, len(batch))))
            )
            batch, room = batch[len(waiting[-1]) :], room - len(waiting[-1])
            if not room:
                yield pa.Table.from_batches(waiting)
                waiting, room = [], rows
    if waiting:
        yield pa.Table.from_batches(waiting)
