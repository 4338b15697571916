"""The lists that settle part of a job beforehand: clerks' verdicts on pairs, and ids to leave out."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fastlink.errors import InputError
from fastlink.job.files import LISTS
from fastlink.job.options import Input
from fastlink.job.settings import Job, TextForm
from fastlink.read.cells import TEXT, joined
from fastlink.read.sheet import NONE, UNSURE, Rows, read_cases, read_rows
from fastlink.read.source import read_source
from fastlink.read.stream import caseless

_SCHEMA = pa.schema({"id_a": TEXT, "id_b": TEXT, "match": pa.bool_(), "remark": TEXT, "place": pa.string()})
_COLUMNS = ("id_a", "id_b", "verdict")
_WORDS = {
    **dict.fromkeys(("match", "yes", "y", "true", "1"), True),
    **dict.fromkeys(("non-match", "nonmatch", "non match", "no match", "no", "n", "false", "0"), False),
}
_MOST_NAMED = 10
_NO_IDS = pa.table([pa.chunked_array([], TEXT)] * 2, ["id", "place"])


class Verdict(NamedTuple):
    id_a: str
    id_b: str
    match: bool
    place: str
    remark: str


def read_verdicts(inputs: Sequence[Input], encoding: str, exclusive: Sequence[int] = (0, 1)) -> pa.Table:
    """Distinct pairs, sorted, as `id_a`, `id_b`, `match`, `remark` and `place`, without the unsure ones.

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
                yield Verdict(a, b, case.verdict == number, case.place, case.remark)


def _from_table(rows: Rows) -> Iterator[Verdict]:
    for (place, a, b, written), remark in zip(rows.select(*_COLUMNS), rows.optional("remark"), strict=True):
        word = caseless(written)
        if word in ("", UNSURE):
            continue
        if word not in _WORDS:
            raise InputError(f"{place} has the verdict {written!r}. Write match, non-match or {UNSURE}.")
        if not (a and b):
            raise InputError(f"{place} has a verdict but lacks an id. Give both id_a and id_b.")
        yield Verdict(a, b, _WORDS[word], place, remark)


def _consistent(verdicts: Iterable[Verdict], exclusive: Sequence[int]) -> Iterable[Verdict]:
    """The first verdict on each pair. All contradictions are refused at once, to be mended in one sitting."""
    by_pair: dict[tuple[str, str], Verdict] = {}
    by_record: dict[tuple[str, str], Verdict] = {}
    clashes = []
    for verdict in verdicts:
        a, b, match, place, _ = verdict
        first = by_pair.setdefault((a, b), verdict)
        if first.match != match:
            clashes.append(f"{first.place} and {place} disagree on whether {a!r} and {b!r} match")
        elif match and first is verdict:
            for side, record in (("AB"[side], (a, b)[side]) for side in exclusive):
                if (rival := by_record.setdefault((side, record), verdict)) is not verdict:
                    clashes.append(f"{rival.place} and {place} match {record!r} of {side} to two records")
    if clashes:
        more = f"; and {len(clashes) - _MOST_NAMED:,} more" if len(clashes) > _MOST_NAMED else ""
        raise InputError(
            f"verdicts contradict each other: {'; '.join(clashes[:_MOST_NAMED])}{more}. "
            "Change or clear one of the two."
        )
    return by_pair.values()


@dataclass(frozen=True)
class Lists:
    """Each table says where a row came from in its column `place`."""

    verdicts: pa.Table  # id_a, id_b, match
    excluded: tuple[pa.Table, pa.Table]  # id

    def digest(self) -> str:
        digest = hashlib.sha256()
        for table in (self.verdicts, *self.excluded):
            digest.update(json.dumps(table.drop_columns("place").to_pydict()).encode())
        return digest.hexdigest()


def read_lists(lists: Mapping[str, Sequence[Input]], job: Job) -> Lists:
    """`lists` has the inputs of each of LISTS."""
    a, b = (
        pa.concat_tables([_NO_IDS, *(_read_ids(given, role, encoding) for given in lists[role])])
        for role, encoding in zip(LISTS[1:], job.encoding, strict=True)
    )
    return Lists(read_verdicts(lists["decisions"], job.encoding[0], job.relation.exclusive), (a, b))


def _read_ids(given: Input, role: str, encoding: str) -> pa.Table:
    source = read_source(given, role, TextForm(encoding))
    # Without this header, a bare list's first id would pass for one and stay in the job.
    if not source.find("id"):
        raise InputError(f"{source.label} must have a column named id. Put that header above the ids.")
    rows = pa.array(np.arange(1, source.records + 1)).cast(TEXT)
    return pa.table({"id": source.column("id"), "place": joined("record ", rows, f" of {source.label}")})
