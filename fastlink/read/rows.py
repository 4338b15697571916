"""Rows that are no records, and a header that is one."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.read.cells import TEXT, as_text
from fastlink_kernels.jit import Array

# Not "sum" or "somme", which are names too.
_TOTAL = (
    r"(?:(?:grand|sub|overall)[ -]?)?(?:total(?:s|e|es|t|i)?|totaal|totaux|summe|gesamt\w*|insgesamt|razem"
    r"|ogółem|celkem|összesen|yhteensä|toplam|jumla|итого|всего|σύνολο|合计|总计|合計|합계|المجموع)"
    r"(?: (?:general|général|geral|generale|result))?\s*:?"
)
_NO_TEXT = r"^[^\pL]*$"
_ROWS_SEEN = 2000  # below the header
_NEARLY_ALL = 0.9


class Skipped(NamedTuple):
    """Counts of the rows that are no records."""

    empty: int = 0
    headers: int = 0  # as where one file was appended to another
    totals: int = 0

    def plus(self, other: "Skipped") -> "Skipped":
        return Skipped(*(count + more for count, more in zip(self, other, strict=True)))


def records_among(batch: pa.RecordBatch, label: str) -> tuple[pa.RecordBatch, Skipped]:
    """The batch without its empty rows, repeated headers and rows of totals, and the counts of those."""
    headers = [_as_pattern(header) for header in batch.schema.names]
    # Each starts with a gap, a header or the word for a total, so one column clears nearly all rows.
    suspects = np.flatnonzero(_is(_text(batch.column(0)), "|".join(["", _TOTAL, *headers])))
    if not len(suspects):
        return batch, Skipped()
    columns = [_text(cells) for cells in batch.take(suspects).columns]
    empty = np.all([_is(cells, "") for cells in columns], axis=0)
    repeated = np.all([_is(cells, header) for cells, header in zip(columns, headers, strict=True)], axis=0)
    any_header = np.all([_is(cells, "|".join(headers)) for cells in columns], axis=0)
    if (any_header & ~repeated).any():
        raise InputError(
            f"{label} has its header again, with the columns in another order. Save each part as a file of "
            "its own, and give their folder."
        )
    totals = _are_totals(columns) & ~repeated
    if len(columns) == 1 and headers[0].lower() != "id":  # one word alone may be somebody's name
        repeated = totals = np.zeros_like(empty)
    is_record = np.ones(len(batch), np.bool_)
    is_record[suspects] = ~(empty | repeated | totals)
    return batch.filter(is_record), Skipped(int(empty.sum()), int(repeated.sum()), int(totals.sum()))


def _are_totals(columns: Sequence[pa.Array]) -> Array:
    """Which rows start with the word for a total, and have no other letters."""
    labelled, has_begun, has_other_text = np.zeros((3, len(columns[0])), np.bool_)
    for cells in columns:
        is_label = _is(cells, _TOTAL) & ~has_begun
        has_other_text |= ~is_label & ~np.asarray(pc.match_substring_regex(cells, _NO_TEXT))
        labelled |= is_label
        has_begun |= ~_is(cells, "")
    return labelled & ~has_other_text


def _text(cells: pa.Array) -> pa.Array:
    try:
        return as_text(cells)
    except pa.ArrowException:  # a picture, say, which only matters if it is compared
        return pc.if_else(cells.is_null(), "", "?").cast(TEXT)


def _as_pattern(header: str) -> str:
    """A file that was appended may bring its byte-order mark, after which the quotes stay on."""
    words = (re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", word) for word in header.split())
    return '(?:\ufeff"?)?' + r"\s+".join(words) + '"?'


def _is(cells: pa.Array, pattern: str) -> Array:
    """Which cells are just this pattern, whatever their case and the spaces around them."""
    spaces = r"[\s\x{a0}\x{3000}\x1a]*"
    return np.asarray(pc.match_substring_regex(cells, f"^{spaces}(?:{pattern}){spaces}$", ignore_case=True))


def check_header(table: pa.Table, label: str) -> None:
    """Refuse a header that is more like the cells below it than unlike them."""
    headers = table.column_names
    if "id" in map(str.lower, headers) or _count_in_steps(headers):
        return
    columns = (_text(cells.combine_chunks()) for cells in table[:_ROWS_SEEN].columns)
    likeness = [_likeness(header, cells) for header, cells in zip(headers, columns, strict=True)]
    if sum(likeness) > 0:
        raise InputError(
            f"{label} seems to have no header: its first row looks like a record, as in column "
            f"{likeness.index(1) + 1}. Put a row of names above it; or, if it is the header, give that "
            "column a name that is unlike its values."
        )


def _count_in_steps(headers: Sequence[str]) -> bool:
    """Whether its numbers rise evenly, as the years over a table do, or the default names of pandas."""
    steps = np.diff([float(header) for header in headers if re.fullmatch(r"[0-9]+", header)])
    return bool(
        len(steps) and steps[0] > 0 and (steps == steps[0]).all() and (len(steps) > 1 or steps[0] == 1)
    )


def _likeness(header: str, cells: pa.Array) -> int:
    """1 if the header could be one of these cells, -1 if it could not, and 0 if they do not tell."""
    values = pc.utf8_trim_whitespace(pc.utf8_slice_codeunits(cells, 0, 200))
    values = values.filter(pc.not_equal(values, ""))
    if not len(values):
        return 0
    if not re.search("[0-9]", header):
        if pc.match_substring_regex(values, "[0-9]").true_count > _NEARLY_ALL * len(values):
            return -1
        if pc.index(values, header).as_py() >= 0:
            return 1
    # Dates, numbers and ids are alike but for their digits, and addresses or whole names share their words.
    shapes, words = pc.replace_substring_regex(values, "[0-9]+", "9"), re.sub("[0-9]+", "9", header).split()
    if pc.index(shapes, " ".join(words)).as_py() >= 0:
        return 1
    if len(words) > 1:
        known = pc.is_in(pa.array(words, TEXT), pc.utf8_split_whitespace(shapes).flatten())
        return int(known.false_count == 0)
    return 0
