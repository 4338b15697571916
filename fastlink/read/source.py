"""One input, read whole."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastlink.errors import InputError
from fastlink.job.options import suggestion
from fastlink.read.delimited import read_delimited

Input = Any  # a path, or anything that speaks the Arrow stream interface


@dataclass(frozen=True)
class Source:
    label: str  # how messages call it
    table: pa.Table
    path: Path | None
    sha256: str

    def find(self, column: str) -> str | None:
        """The header that a name refers to."""
        return column if column in self.table.column_names else None

    def column(self, name: str) -> pa.ChunkedArray:
        header, headers = self.find(name), self.table.column_names
        if header is None:
            hint = suggestion(name, headers) or f" Its columns are: {', '.join(headers)}."
            raise InputError(f"{self.label} has no column {name!r}.{hint}")
        return self.table[header]


def read_source(given: Input, role: str, encoding: str = "utf-8") -> Source:
    """`role` names a table that has no path."""
    if isinstance(given, str | os.PathLike):
        path = Path(given)
        source = Source(str(path), _read_file(path, encoding), path.resolve(), _file_hash(path))
    elif hasattr(given, "__arrow_c_stream__"):
        table = pa.table(given)
        source = Source(f"table {role}", table, None, _table_hash(table))
    else:
        raise InputError(
            f"{role} must be a path or an Arrow, pandas or polars table, not {type(given).__name__}."
        )
    headers = source.table.column_names
    for header in headers:
        if headers.count(header) > 1:
            raise InputError(f"{source.label} has more than one column named {header!r}. Rename all but one.")
    return source


def _read_file(path: Path, encoding: str) -> pa.Table:
    if not path.exists():
        raise InputError(f"there is no file {path}. Check the path.")
    try:
        if path.suffix.lower() == ".parquet":
            import pyarrow.parquet

            return pyarrow.parquet.read_table(path)
        if path.suffix.lower() in (".arrow", ".feather"):
            return pa.ipc.open_file(str(path)).read_all()
        return read_delimited(path, encoding)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"cannot read {path}: {error}. Check that the file is whole.") from error


def _file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _table_hash(table: pa.Table) -> str:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema.remove_metadata()) as writer:
        writer.write_table(table.combine_chunks())
    return hashlib.sha256(sink.getvalue()).hexdigest()
