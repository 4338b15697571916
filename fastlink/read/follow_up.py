"""What fieldworkers found of the census's unlinked records: a filled sheet, or any table of `id,status`."""

from collections.abc import Sequence
from typing import NamedTuple

from fastlink.errors import InputError
from fastlink.job.options import Input
from fastlink.read.sheet import read_rows
from fastlink.read.stream import caseless

STATUSES = CORRECT, ERRONEOUS, UNRESOLVED = "correct", "erroneous", "unresolved"
MAY_REPEAT = "may repeat"  # the sheet's column for the record that one looks like a duplicate of


class Visit(NamedTuple):
    id: str
    status: str  # blank if there was no visit
    looks_repeated: bool
    place: str


def read_visits(inputs: Sequence[Input], encoding: str) -> list[Visit]:
    """One for each id. Sheets may be split among teams, and a blank status yields to any other."""
    visits: dict[str, Visit] = {}
    for given in inputs:
        rows = read_rows(given, "of the follow-up", encoding)
        if not rows.has("id", "status"):
            raise InputError(
                f"{rows.label} must have the columns id and status, as a sheet of `review --follow-up` has."
            )
        cells = zip(rows.select("id", "status"), rows.optional(MAY_REPEAT), strict=True)
        for (place, record, written), repeated in cells:
            visit = Visit(record, caseless(written), bool(repeated), place)
            if visit.status not in ("", *STATUSES):
                raise InputError(
                    f"{place} has the status {written!r}. Write {CORRECT}, {ERRONEOUS} or {UNRESOLVED}, or "
                    "leave it blank if there was no visit."
                )
            first = visits.setdefault(record, visit)
            if not first.status:
                visits[record] = visit
            elif visit.status not in ("", first.status):
                raise InputError(f"{first.place} and {place} disagree on {record!r}. Change or clear one.")
    return list(visits.values())
