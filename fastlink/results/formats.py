"""A run's tables on disk."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa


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
    """`types` are those that the table was written with, which CSV does not keep."""
    if path.suffix == ".parquet":
        from pyarrow import parquet

        return parquet.read_table(path)
    if path.suffix == ".csv":
        from pyarrow import csv

        parse = csv.ParseOptions(newlines_in_values=True)
        convert = csv.ConvertOptions(
            column_types=types, null_values=[""], strings_can_be_null=True, quoted_strings_can_be_null=False
        )
        return csv.read_csv(path, parse_options=parse, convert_options=convert)
    with pa.OSFile(str(path)) as file:
        return pa.ipc.open_file(file).read_all()
