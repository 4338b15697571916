"""A run's tables, and the pages and sheets made from it, on disk."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastlink.errors import OutputError
from fastlink.job.threads import check_stopped, parallel_map
from fastlink.read.columnar import open_arrow, open_parquet

_CSV_ROWS = 16_384  # that a thread spells at a time

Pieces = Sequence[Callable[[], pa.Table]]  # a table, in parts that are fetched one at a time


def write_table(pieces: Pieces, path: Path) -> pa.Schema:
    """Only one piece is in memory at a time. There must be one at least."""
    first = pieces[0]()
    with _writer(path, first.schema) as writer:
        writer.write_table(first)
        for piece in pieces[1:]:
            check_stopped()
            writer.write_table(piece())
    return first.schema


def _writer(path: Path, schema: pa.Schema) -> Any:
    if path.suffix == ".parquet":
        from pyarrow import parquet

        return parquet.ParquetWriter(path, schema)
    if path.suffix == ".csv":
        return closing(_CsvWriter(path, schema))
    return pa.ipc.new_file(str(path), schema)


class _CsvWriter:
    """Arrow's own spells the cells on one thread, which takes many times as long as to write them."""

    def __init__(self, path: Path, schema: pa.Schema) -> None:
        header = _as_csv(pa.Table.from_batches([], schema), header=True)
        self._file = path.open("wb")
        self._file.write(header)

    def write_table(self, table: pa.Table) -> None:
        runs = [table.slice(start, _CSV_ROWS) for start in range(0, len(table), _CSV_ROWS)]
        self._file.writelines(parallel_map(_as_csv, runs))

    def close(self) -> None:
        self._file.close()


def _as_csv(table: pa.Table, header: bool = False) -> pa.Buffer:
    from pyarrow import csv

    sink = pa.BufferOutputStream()
    csv.write_csv(table, sink, csv.WriteOptions(include_header=header))
    return sink.getvalue()


def open_stored(path: Path, types: dict[str, str]) -> pa.RecordBatchReader:
    """`types` are those that the table was written with, which CSV does not keep."""
    if path.suffix == ".csv":
        from pyarrow import csv

        parse = csv.ParseOptions(newlines_in_values=True)
        convert = csv.ConvertOptions(
            column_types=types, null_values=[""], strings_can_be_null=True, quoted_strings_can_be_null=False
        )
        return csv.open_csv(path, parse_options=parse, convert_options=convert)
    stream = (open_parquet if path.suffix == ".parquet" else open_arrow)(path)
    return pa.RecordBatchReader.from_batches(stream.schema, stream.batches)


def document_path(out: str | os.PathLike[str], *suffixes: str) -> Path:
    path = Path(out)
    if path.suffix.lower() not in suffixes:
        raise OutputError(f"{path} must end in {suffixes[0]}, which is its format. Change --out.")
    return path
