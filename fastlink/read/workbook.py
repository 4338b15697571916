"""Excel and OpenDocument workbooks. A column may mix types, so every cell becomes text."""

from collections.abc import Sequence
from datetime import date, datetime, time
from decimal import Decimal
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from fastlink.errors import InputError
from fastlink.job.journal import Caution
from fastlink.read.cells import TEXT
from fastlink.read.stream import Stream, common_type, header_row

_TYPES = {bool: "bool", int: "int64", float: "double", date: "date32", datetime: "timestamp[us]"}


class _Sheet(NamedTuple):
    rows: list[list[str]]
    lost_dates: list[int]  # in each column
    stored: list[tuple[object, ...]]  # the columns, with their own types


def open_workbook(path: Path) -> Stream:
    """The longest sheet holds the records; the others are taken for notes."""
    import python_calamine as calamine

    with calamine.CalamineWorkbook.from_path(path) as book:
        sheets = {
            sheet.name: _sheet(book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(False))
            for sheet in book.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
            and sheet.visible == calamine.SheetVisibleEnum.Visible
        }
    lengths = {name: length for name, sheet in sheets.items() if (length := sum(map(any, sheet.rows)))}
    if not lengths:
        raise InputError(f"{path} is empty. It needs a header row, and a row for each record.")
    name, *others = sorted(lengths, key=lambda name: -lengths[name])
    rows, lost_dates, stored = sheets[name]
    at = header_row(rows)
    for other in others:
        if rows[at] in sheets[other].rows:
            raise InputError(
                f"{path} has records on the sheets {name!r} and {other!r}. Put them on one sheet, or save "
                "the one to link as a file of its own."
            )
    columns = [pa.array(column[1:], TEXT) for column in zip(*rows[at:], strict=True)]
    batch = pa.record_batch(columns, rows[at])
    passed_over = Caution(
        "several_sheets",
        f"only the longest sheet of {path}, {name!r}, was read, and not {', '.join(map(repr, others))}.",
        "To link another, save it as a file of its own.",
    )
    for column, count in enumerate(lost_dates, 1):
        if count:
            raise InputError(
                f"{count:,} cells in column {column} of {path} are dates before the workbook's calendar "
                "begins, in 1900 or 1904, and cannot be read. Save the sheet as .ods or CSV with LibreOffice."
            )
    types = tuple(
        _own_type(list(compress(cells[at + 1 :], (row[column] for row in rows[at + 1 :]))))
        for column, cells in enumerate(stored)
    )
    description = f"sheet {name!r}, header in row {at + 1}"
    return Stream(
        batch.schema, [batch], description, (passed_over,) if others else (), at + 1, own_types=types
    )


def _own_type(filled: list[Any]) -> str:
    """A workbook stores whole numbers as floats too."""
    kind = common_type({_TYPES.get(kind, "string") for kind in set(map(type, filled))} or {"null"})
    return (
        "int64" if kind == "double" and all(cell % 1 == 0 and abs(cell) < 2**53 for cell in filled) else kind
    )


def _sheet(cells: Sequence[Sequence[object]]) -> _Sheet:
    rows = [list(map(_text, row)) for row in cells]
    stored = list(zip(*cells, strict=True))
    return _Sheet(rows, list(map(_lost_dates, stored)), stored)


def _lost_dates(column: Sequence[object]) -> int:
    """How many dates have a negative day number, of which calamine gives only the time of day."""
    times = [cell for cell in column if isinstance(cell, time)]
    midnights = all(cell == time() for cell in times)
    return len(times) if midnights or any(isinstance(cell, date) for cell in column) else 0


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{Decimal(repr(cell)):f}".removesuffix(".0")
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime) else str(cell).strip()
