"""Delimited text. Every cell is read as text, since type inference corrupts identifiers."""

from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import csv

from fastlink.errors import InputError


def read_delimited(path: Path, encoding: str) -> pa.Table:
    ragged = []

    def refuse(row: Any) -> str:
        ragged.append(row)
        return "error"

    try:
        return csv.read_csv(
            path,
            csv.ReadOptions(encoding=encoding),
            csv.ParseOptions(newlines_in_values=True, invalid_row_handler=refuse),
            csv.ConvertOptions(default_column_type=pa.string()),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise
        row = ragged[0]
        raise InputError(
            f"{path} has a row of {row.actual_columns} cells under a header of {row.expected_columns}: "
            f"{row.text[:200]!r}. Mend the row, or put quotes around a value that holds the separator."
        ) from error
