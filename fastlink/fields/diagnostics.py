"""Before the work starts: how the inputs were understood, and what in them will hurt.

What is said here gets passed around, so it gives columns and counts and never a record's value.
"""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pyarrow.compute as pc

from fastlink.fields.columns import Column
from fastlink.fields.dates import ORDERS
from fastlink.fields.reading import Reading
from fastlink.job.journal import Caution, Journal
from fastlink.job.settings import Job
from fastlink.read.source import Source

_FORMS = {"number": r"^(-?\d+(\.\d+)?)?$", "date": r"^(\d{8})?$"}
_CATEGORY_VALUES = 20  # in a field with fewer, one value may well dominate, and the files should share most
_HEAP_SHARE, _HEAP_RATIO, _HEAP_RECORDS = 0.02, 5, 10


def describe_source(name: str, source: Source, journal: Journal) -> None:
    counts = zip(("empty rows", "repeated headers", "rows of totals"), source.skipped, strict=True)
    skipped = "".join(f", {rows} skipped: {count:,}" for rows, count in counts if count)
    journal.say(f"{name}: {source.label}, {source.records:,} records ({source.description}{skipped})")
    journal.repeat(source.warnings)
    if not source.records:
        journal.warn(
            "no_records", f"{name} has a header and no records, so nothing can be linked.", "Check the file."
        )


def describe_unused(ids: Sequence[str | None], unused: Iterable[Collection[str]], journal: Journal) -> None:
    """So that a column that found no counterpart does not drop out unnoticed."""
    for side, id_column, names in zip("AB", ids, unused, strict=False):
        journal.say(
            f"{side}: id is {id_column or 'the row number'}; not used: {', '.join(names) or 'nothing'}"
        )


def review_columns(columns: Sequence[Column], job: Job, totals: Sequence[int], journal: Journal) -> None:
    """Describe and check every column that is compared or blocked on.

    `totals` are the records of each file, of which the columns may hold a sample.
    """
    for column in columns:
        sides = (_side(column, side, totals[side]) for side in range(len(job.relation.files)))
        journal.say(f"{column.field.name}: " + "; ".join(sides))
    for column in columns:
        journal.repeat(column.doubts)
        is_respelt = column.field.name in (job.respellings or ())
        journal.repeat(_troubles(column, job.relation.files.upper(), totals, is_respelt))


def _in_file(count: int, seen: int, total: int) -> str:
    return f"{count:,}" if seen == total else f"about {count * total / seen:,.0f}"


def _side(column: Column, side: int, total: int) -> str:
    counts, seen = column.counts[side], len(column.codes[side])
    words = [
        f"in {'AB'[side]} {_spelling(column.readings[side]) if column.readings else column.form}",
        f"{'at least ' if seen < total else ''}{np.count_nonzero(counts[1:]):,} distinct",
    ]
    if counts[0]:
        words.append(f"{_in_file(counts[0], seen, total)} missing")
    if column.form in _FORMS:
        strays = counts[~np.asarray(pc.match_substring_regex(column.values, _FORMS[column.form]))].sum()
        words += [f"{_in_file(strays, seen, total)} kept as text"] if strays else []
    return ", ".join(words)


def _spelling(reading: Reading) -> str:
    if reading.form == "number":
        return "numbers with decimal commas" if reading.decimal_mark == "," else "numbers"
    if reading.form == "date":
        return f"dates ({reading.date_format}{' or year first' if reading.date_format in ORDERS else ''})"
    if reading.form == "list" or reading.last_digits:
        phones = "phone numbers" if reading.last_digits else ""
        return " of ".join(filter(None, ["lists" if reading.form == "list" else "", phones]))
    if reading.width:
        return f"codes of {reading.width} digits"
    return "text" if reading.form == "text" else f"{reading.form}s"


def _troubles(column: Column, sides: str, totals: Sequence[int], is_respelt: bool) -> list[Caution]:
    name, counts = column.field.name, column.counts[:, 1:]
    if not all(map(len, column.codes)):
        return []
    if empty := [side for side, of_side in zip(sides, counts, strict=False) if not of_side.any()]:
        return [
            Caution(
                "empty_field",
                f"{name} is empty in {' and '.join(empty)}, so it says nothing.",
                "Check the column.",
            )
        ]
    if counts.shape[1] == 1:
        return [
            Caution(
                "constant_field",
                f"{name} has the same value throughout, so it says nothing.",
            )
        ]
    troubles = []
    # Two codings of a category may well share their code for unknown.
    overlap = (counts / counts.sum(axis=1, keepdims=True)).min(axis=0).sum()
    apart = overlap == 0 or (overlap < 0.1 and counts.shape[1] < _CATEGORY_VALUES)
    if apart and not (column.kind.by_words or is_respelt or column.form == "point"):
        caution = Caution(
            "values_apart",
            f"the values of {name} in A and in B {('seldom' if overlap else 'never')} meet.",
            "If the files code it differently, recode one, as `link` does with codes_b in a [[field]] table. "
            "If the columns are not counterparts, pair them anew with --on.",
        )
        troubles.append(caution)
    for side, of_side, codes, total in zip(sides, counts, column.codes, totals, strict=False):
        if np.count_nonzero(of_side) >= _CATEGORY_VALUES:
            second, first = np.partition(of_side, -2)[-2:]
            if first >= max(_HEAP_SHARE * of_side.sum(), _HEAP_RATIO * second, _HEAP_RECORDS):
                caution = Caution(
                    "heaped_value",
                    f"{_in_file(first, len(codes), total)} records of {side} ({first / of_side.sum():.0%}) "
                    f"have one value of {name}, {first / second:,.0f} times as many as the "
                    "next. It counts by its commonness, unless it is listed under `missing` in a job file.",
                )
                troubles.append(caution)
    return troubles
