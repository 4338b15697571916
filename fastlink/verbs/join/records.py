"""An input's records, fetched for the ids that a run names."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from fastlink.engine.scheduler import Scheduler, Stage
from fastlink.engine.stages.read import Streamed
from fastlink.errors import InputError
from fastlink.read.partitions import ids_of
from fastlink.read.source import Source
from fastlink.read.stream import caseless
from fastlink.verbs.join.column_types import Contents
from fastlink.verbs.join.lookup import ID, deal

Column = tuple[pa.Field, pa.Array | pa.ChunkedArray]


@dataclass(frozen=True)
class InputRecords:
    letter: str
    file: Streamed
    id_column: str | None
    contents: Contents

    @property
    def id_header(self) -> str | None:
        """None if the ids are row numbers, or are made of several columns."""
        return self.id_column and self.file.source.find(self.id_column)

    def headers(self, id_name: str) -> list[str]:
        """Without an id column that would only repeat the output's own, in name as in values."""
        repeats = self.id_header if caseless(self.id_header or "") in ("id", id_name) else None
        return [header for header in self.file.source.headers if header != repeats]

    def dealt(self, scheduler: Scheduler, count: int, only_ids: bool = False) -> Stage[pa.Table]:
        source = self.file.source
        return scheduler.map(
            "deal",
            _deal,
            self.file.pieces,
            self.file.first_rows,
            source=source,
            id_column=self.id_column,
            headers=list(filter(None, [self.id_header])) if only_ids else source.headers,
            contents=self.contents,
            count=count,
        )

    def column(self, rows: pa.Table, header: str, name: str) -> Column:
        field = self.file.source.table.schema.field(header)
        cells = self.contents.unpacked(field, rows[header])
        # Polars marks its enums there. Parquet numbers its columns there, and A's numbers may be B's.
        metadata = {key: value for key, value in (field.metadata or {}).items() if key != b"PARQUET:field_id"}
        return pa.field(name, cells.type, metadata=metadata or None), cells

    def ids(self, rows: pa.Table, asked: pa.ChunkedArray, name: str) -> Column:
        """Those that were asked for, in the input's own type."""
        if rows[ID].null_count > asked.null_count:
            raise InputError(
                f"this run names records that {self.file.source.label} lacks. Its tables were edited, or an "
                "earlier release read the file differently. Run the job again."
            )
        if self.id_header:
            return self.column(rows, self.id_header, name)
        cells = asked if self.id_column else asked.cast(pa.int64())
        return pa.field(name, cells.type), cells


def _deal(
    piece: pa.Table,
    first_row: int,
    source: Source,
    id_column: str | None,
    headers: list[str],
    contents: Contents,
    count: int,
) -> Iterator[tuple[int, pa.Table]]:
    ids = ids_of(piece, first_row, source, id_column)
    yield from deal(contents.packed(piece.select(headers).append_column(ID, ids)), ID, count)
