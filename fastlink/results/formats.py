"""A run's tables, and the pages and sheets made from it, on disk."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastlink.errors import OutputError
from fastlink.read.columnar import open_arrow, open_parquet


def write_table(pieces: Sequence[Callable[[], pa.Table]], path: Path) -> pa.Schema:
    """Only one piece is in memory at a time. There must be one at least."""
    first = pieces[0]()
    with _writer(path, first.schema) as writer:
        writer.write_table(first)
        for piece in pieces[1:]:
            writer.write_table(piece())
    return first.schema


def _writer(path: Path, schema: pa.Schema) -> Any:
    if path.suffix == ".parquet":
        from pyarrow import parquet

        return parquet.ParquetWriter(path, schema)
    if path.suffix == ".csv":
        from pyarrow import csv

        return csv.CSVWriter(path, schema)
    return pa.ipc.new_file(str(path), schema)


def read_table(path: Path, types: dict[str, str]) -> pa.Table:
    return open_stored(path, types).read_all()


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


def write_document(path: Path, content: bytes, replace: bool) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb" if replace else "xb") as file:
            file.write(content)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}. Choose another --out.") from error
