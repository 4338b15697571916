"""A small table that people fill in, a row at a time, so that a message can point at the row."""

import os
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from fastlink.read.cells import as_text
from fastlink.read.formats import check_file, open_file, refusing
from fastlink.read.header import caseless
from fastlink.read.source import Input, read_source


@dataclass(frozen=True)
class Rows:
    label: str
    headers: list[str]  # caseless
    cells: dict[int, list[str]]  # by the number that a spreadsheet shows; empty rows are left out

    def has(self, *columns: str) -> bool:
        return set(columns) <= set(self.headers)

    def select(self, *columns: str) -> list[list[str]]:
        """Each row's place in words, then these cells. Of two columns with one name, the first counts."""
        places = [self.headers.index(column) for column in columns]
        return [
            [f"{self.label} row {number}", *(row[place] for place in places)]
            for number, row in self.cells.items()
        ]


def read_rows(given: Input, role: str, encoding: str) -> Rows:
    """`role` names a table that has no path."""
    if not isinstance(given, str | os.PathLike):
        source = read_source(given, role)
        return _numbered(source.label, source.table, 1)
    with refusing(str(given)):
        check_file(Path(given))
        stream = open_file(Path(given), encoding)
        table = pa.Table.from_batches(stream.batches, stream.schema)
        return _numbered(str(given), table, stream.header_row + 1)


def _numbered(label: str, table: pa.Table, first: int) -> Rows:
    columns = [as_text(column.combine_chunks()).to_pylist() for column in table.columns]
    rows = ([cell.strip() for cell in row] for row in zip(*columns, strict=True))
    cells = {number: row for number, row in enumerate(rows, first) if any(row)}
    return Rows(label, list(map(caseless, table.column_names)), cells)
