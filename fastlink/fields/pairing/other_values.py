"""A column of one file that holds other values of a name, as that of former surnames does."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from fastlink.errors import InputError
from fastlink.fields.columns import Column, encode
from fastlink.fields.pairing.linked import beyond_chance, shuffled
from fastlink.fields.pairs import Pairs
from fastlink.fields.spelling.witnesses import find_witnesses
from fastlink.job.settings import Field
from fastlink.read.records import TextRecords

_MOST_TRIED = 30  # free columns of each file
_LEAST_SHARE = 0.3  # of the changed names, where the column is filled


def with_other_values(
    files: Sequence[TextRecords], columns: Sequence[Column], free: Sequence[list[str]]
) -> list[Field]:
    """The fields of those columns whose changes a free column explains, each with that column."""
    names = [
        place for place, column in enumerate(columns) if column.kind.is_name and not any(column.field.also)
    ]
    if not names or not any(free):
        return []
    witnesses, found = find_witnesses(columns, [False] * len(columns), len(files)), []
    for column, links in ((columns[place], witnesses[place]) for place in names):
        changed = links[column.codes[0][links.a] != column.codes[1][links.b]]
        a, b = (_explaining(files, column, changed, side, free[side][:_MOST_TRIED]) for side in (0, 1))
        if a or b:
            found.append(replace(column.field, also=(a, b)))
    return found


def _explaining(
    files: Sequence[TextRecords], column: Column, changed: Pairs, side: int, headers: Sequence[str]
) -> str | None:
    """The column of this side that most often has the name of the other record of these links."""
    shares = {}
    of_a, of_b = files[0].at(changed.a), files[1].at(changed.b)
    for header in headers if len(changed) else ():
        a, b = (column.field.a, header) if side else (header, column.field.b)
        with suppress(InputError):  # a picture, say
            ours, theirs = encode(
                of_a, of_b, column.field.between(a, b), column.readings, column.kind_name
            ).codes
            known = (ours > 0) & (theirs > 0)
            agreeing, by_chance = ((known & (ours == codes)).sum() for codes in (theirs, shuffled(theirs)))
            shares[header] = beyond_chance(agreeing, by_chance, known.sum())
    return max(shares, key=shares.__getitem__) if max(shares.values(), default=0) > _LEAST_SHARE else None
