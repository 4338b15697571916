"""Clerks' verdicts on pairs, from filled review sheets or plain tables."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from fastlink.errors import InputError
from fastlink.job.options import Input
from fastlink.read.cells import TEXT
from fastlink.read.sheet import NONE, UNSURE, Rows, read_cases, read_rows
from fastlink.read.stream import caseless

_SCHEMA = pa.schema({"id_a": TEXT, "id_b": TEXT, "match": pa.bool_(), "place": pa.string()})
_COLUMNS = ("id_a", "id_b", "verdict")
_WORDS = {
    **dict.fromkeys(("match", "yes", "y", "true", "1"), True),
    **dict.fromkeys(("non-match", "nonmatch", "non match", "no match", "no", "n", "false", "0"), False),
}
_MOST_NAMED = 10


class Verdict(NamedTuple):
    id_a: str
    id_b: str
    match: bool
    place: str


def read_verdicts(inputs: Sequence[Input], encoding: str, exclusive: Sequence[int] = (0, 1)) -> pa.Table:
    """Distinct pairs, sorted, as `id_a`, `id_b`, `match` and `place`. Blank and unsure ones are left out.

    A record of an `exclusive` side may match once only. With none, both ids are of one file.
    """
    verdicts: list[Verdict] = []
    for given in inputs:
        rows = read_rows(given, "of decisions", encoding)
        if rows.has("case", "record"):
            verdicts += _from_sheet(rows)
        elif rows.has(*_COLUMNS):
            verdicts += _from_table(rows)
        else:
            raise InputError(
                f"{rows.label} holds no verdicts. Pass a sheet of `fastlink review`, or a table with the "
                "columns id_a, id_b and verdict."
            )
    distinct = _consistent(verdicts if exclusive else map(_in_order, verdicts), exclusive)
    return pa.Table.from_pylist([verdict._asdict() for verdict in sorted(distinct)], _SCHEMA)


def _in_order(verdict: Verdict) -> Verdict:
    a, b = sorted((verdict.id_a, verdict.id_b))
    if a == b:
        raise InputError(f"{verdict.place} pairs {a!r} with itself. Give two records' ids, or clear it.")
    return verdict._replace(id_a=a, id_b=b)


def _from_sheet(rows: Rows) -> Iterator[Verdict]:
    for case in read_cases(rows):
        for number, candidate in case.candidates.items():
            if case.verdict in (number, NONE):
                a, b = (candidate, case.record) if case.side else (case.record, candidate)
                yield Verdict(a, b, case.verdict == number, case.place)


def _from_table(rows: Rows) -> Iterator[Verdict]:
    for place, a, b, written in rows.select(*_COLUMNS):
        word = caseless(written)
        if word in ("", UNSURE):
            continue
        if word not in _WORDS:
            raise InputError(f"{place} has the verdict {written!r}. Write match, non-match or {UNSURE}.")
        if not (a and b):
            raise InputError(f"{place} has a verdict but lacks an id. Give both id_a and id_b.")
        yield Verdict(a, b, _WORDS[word], place)


def _consistent(verdicts: Iterable[Verdict], exclusive: Sequence[int]) -> Iterable[Verdict]:
    """The first verdict on each pair. All contradictions are refused at once, to be mended in one sitting."""
    by_pair: dict[tuple[str, str], Verdict] = {}
    by_record: dict[tuple[str, str], Verdict] = {}
    clashes = []
    for verdict in verdicts:
        a, b, match, place = verdict
        first = by_pair.setdefault((a, b), verdict)
        if first.match != match:
            clashes.append(f"{first.place} and {place} disagree on whether {a!r} and {b!r} match")
        elif match and first is verdict:
            for side, record in (("AB"[own], (a, b)[own]) for own in exclusive):
                if (rival := by_record.setdefault((side, record), verdict)) is not verdict:
                    clashes.append(f"{rival.place} and {place} match {record!r} of {side} to two records")
    if clashes:
        more = f"; and {len(clashes) - _MOST_NAMED:,} more" if len(clashes) > _MOST_NAMED else ""
        raise InputError(
            f"verdicts contradict each other: {'; '.join(clashes[:_MOST_NAMED])}{more}. "
            "Change or clear one of the two."
        )
    return by_pair.values()
