"""The stored format of a review sheet, and its cases as a clerk left them.

Every row names its case and carries the stamp, so a sheet may be sorted, split among clerks or saved as CSV.
"""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, replace

import pyarrow as pa

from fastlink.errors import InputError
from fastlink.job.options import Input
from fastlink.job.settings import UTF_8, TextForm
from fastlink.read.cells import as_text
from fastlink.read.delimited import LENIENT, UNREADABLE
from fastlink.read.files import find_files
from fastlink.read.formats import refusing
from fastlink.read.source import read_source
from fastlink.read.stream import caseless
from fastlink.read.union import open_files

SHEET_FORMAT = 2
COLUMNS = ("case", "verdict", "record", "id", "fastlink")  # the records' own columns follow
REMARK = "clerk's remark"  # the last column, from format 2 on
SIDES = ("A", "B")  # under `record`, the file of a case's own record; its candidates have numbers
NONE, UNSURE = "none of these", "unsure"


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
        selected = [
            [f"{self.label} row {number}", *(row[place] for place in places)]
            for number, row in self.cells.items()
        ]
        for place, *cells in selected:
            if UNREADABLE in "".join(cells):
                raise InputError(
                    f"{place} has an id or a verdict that is not in the encoding of A. Save the sheet as "
                    ".xlsx, or as CSV in that encoding, which is UTF-8 unless --encoding names another."
                )
        return selected

    def optional(self, column: str) -> list[str]:
        """Each row's free text in this column, if there is one. Letters that cannot be read are marked."""
        name = column.replace(" ", "_")
        return [row[self.headers.index(name)] if name in self.headers else "" for row in self.cells.values()]


def read_rows(given: Input, role: str, encoding: str) -> Rows:
    """`role` names a table that has no path."""
    if not isinstance(given, str | os.PathLike):
        source = read_source(given, role)
        return _numbered(source.label, source.table, 1)
    with refusing(str(given)):
        # Excel saves CSV in the clerk's own code page, which matters only in the cells that are selected.
        stream = open_files(find_files(given, TextForm((encoding or UTF_8) + LENIENT)))
        table = pa.Table.from_batches(stream.batches, stream.schema)
        return _numbered(str(given), table, stream.header_row + 1)


def _numbered(label: str, table: pa.Table, first: int) -> Rows:
    columns = [as_text(column.combine_chunks()).to_pylist() for column in table.columns]
    rows = ([cell.strip() for cell in row] for row in zip(*columns, strict=True))
    cells = {number: row for number, row in enumerate(rows, first) if any(row)}
    return Rows(label, [caseless(name).replace(" ", "_") for name in table.column_names], cells)


@dataclass(frozen=True)
class Stamp:
    purpose: str  # "review" or "audit"
    run: str  # tells the run that the cases were drawn from

    @classmethod
    def of(cls, purpose: str, fingerprint: str) -> "Stamp":
        return cls(purpose, fingerprint[:16])

    def __str__(self) -> str:
        return f"v{SHEET_FORMAT} {self.purpose} {self.run}"


@dataclass(frozen=True)
class Case:
    place: str
    stamp: Stamp
    side: int  # of its record; the candidates are of the other file
    record: str
    candidates: dict[str, str]  # ids, by their numbers
    verdict: str  # one of those numbers, NONE, UNSURE or blank
    remark: str = ""


def read_cases(rows: Rows) -> list[Case]:
    if not rows.has(*COLUMNS):
        raise InputError(
            f"{rows.label} is not a sheet of `fastlink review`, whose columns begin with "
            f"{', '.join(COLUMNS)} (the last is hidden). Pass the sheet with all of these."
        )
    grouped, remarks = defaultdict(list), defaultdict(list)
    for cells, remark in zip(rows.select(*COLUMNS), rows.optional(REMARK), strict=True):
        place, case, verdict, record, identifier, stamp = cells
        if not (case and record and identifier):
            raise InputError(f"{place} lacks its case, its record or its id. Restore the row, or clear it.")
        key = _stamp(stamp, place), case
        grouped[key].append((place, verdict, record.upper(), identifier))
        remarks[key].append(remark)
    return [
        replace(_case(*key, grouped[key]), remark="; ".join(filter(None, remarks[key]))) for key in grouped
    ]


def _stamp(text: str, place: str) -> Stamp:
    found = re.fullmatch(r"v(\d+) (\w+) (.+)", text)
    if not found:
        raise InputError(f"{place} has lost its hidden cell under `fastlink`. Restore it from the original.")
    if int(found[1]) not in range(1, SHEET_FORMAT + 1):
        raise InputError(f"{place} was written by a later fastlink (format {found[1]}). Upgrade to read it.")
    return Stamp(found[2], found[3])


def _case(stamp: Stamp, number: str, rows: list[tuple[str, str, str, str]]) -> Case:
    heads = [row for row in rows if row[2] in SIDES]
    if len(heads) != 1 or len({row[2] for row in rows}) < len(rows):
        raise InputError(
            f"{rows[0][0]}: case {number} must have one row for its record and one for each candidate. "
            "Restore its rows from the original."
        )
    [(place, written, side, record)] = heads
    candidates = {}
    for own_place, verdict, label, identifier in rows:
        if label != side:
            if verdict:
                raise InputError(
                    f"{own_place} is a candidate, but has a verdict. Give the verdict in {place}."
                )
            candidates[label] = identifier
    verdict = {"none": NONE}.get(caseless(written), caseless(written))
    if verdict not in (*candidates, NONE, UNSURE, ""):
        allowed = ", ".join([*candidates, NONE])
        raise InputError(f"{place} has the verdict {written!r}. Choose {allowed} or {UNSURE}.")
    return Case(place, stamp, SIDES.index(side), record, candidates, verdict)
