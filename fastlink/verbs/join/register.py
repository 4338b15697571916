"""A register as one table: of its records, each with its person, or of its people."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.columns import encode, vocabulary
from fastlink.fields.reading import recoded
from fastlink.job.checks import Options
from fastlink.job.parse import parse_job
from fastlink.job.settings import Codes, Field, Job
from fastlink.read.cells import TEXT
from fastlink.read.stream import caseless
from fastlink.run.register import Register, Sources, as_text_records
from fastlink_kernels.jit import Array

Place = tuple[str, str]  # a source, and one of its headers
_LEADING = ("person", "source", "sources", "records", "id")


def with_persons(register: Register) -> pa.Table:
    """Every record as it was delivered. Columns of one header are one, and null where a source lacks it."""
    names: dict[str, str] = {}
    tables = []
    for records in register.sources.values():
        cells = records.drop_columns("id")
        tables.append(
            cells.rename_columns(
                [names.setdefault(caseless(name), _free(name)) for name in cells.column_names]
            )
        )
    # With no columns, a table would forget its rows.
    numbered = [
        table.add_column(0, "id", records["id"])
        for table, records in zip(tables, register.sources.values(), strict=True)
    ]
    table = pa.concat_tables(numbered, promote_options="default")
    return table.add_column(0, "source", register.people["source"]).add_column(
        0, "person", register.people["person"]
    )


def _free(name: str) -> str:
    return f"{name} (of the file)" if caseless(name) in _LEADING else name


def people_table(register: Register) -> pa.Table:
    """A row for each person, with the value of each field that most of her records have."""
    persons, person = vocabulary(register.people["person"].combine_chunks())
    persons, person = persons[1:], person.astype(np.int64) - 1
    held = register.people.select(["person", "source"]).group_by("person", use_threads=False)
    sources = held.aggregate([("source", "distinct")]).sort_by("person")["source_distinct"]
    columns = {
        "person": persons,
        "sources": pc.binary_join(sources, pa.scalar("; ", TEXT)),
        "records": np.bincount(person, minlength=len(persons)),
    }
    spelling = _Spelling(register)
    for places in _fields(register):
        name = _free(places[0][1])
        name = f"{name} ({places[0][0]})" if caseless(name) in map(caseless, columns) else name
        of_records = np.concatenate([person[spelling.rows(source)] for source, _ in places])
        shown, compared = (
            pa.concat_arrays(texts)
            for texts in zip(*(spelling.of(place, places[0]) for place in places), strict=True)
        )
        if any(spelling.codes(place, places[0]) for place in places):  # their meanings are in lower case
            shown = shown.take(pc.index_in(compared, compared))
        columns[name] = shown.take(_commonest(of_records, vocabulary(compared)[1], len(persons)))
    return pa.table(columns)


def _commonest(person: Array, codes: Array, people: int) -> pa.Array:
    """For each person, the first of her rows with the code that most of them have; null if all are gaps."""
    rows = np.flatnonzero(codes)
    _, firsts, counts = np.unique(person[rows] << 32 | codes[rows], return_index=True, return_counts=True)
    rows = rows[firsts[np.lexsort((-firsts, counts))]]
    best = np.full(people, -1)
    places, last = np.unique(person[rows][::-1], return_index=True)
    best[places] = rows[::-1][last]
    return pa.array(best, mask=best < 0)


def _fields(register: Register) -> list[list[Place]]:
    """The columns that hold one thing, as they were compared one with one; the largest source's first."""
    sources = sorted(register.sources, key=lambda source: -len(register.sources[source]))
    places = [(source, header) for source in sources for header in register.sources[source].column_names[1:]]
    fields = {(source, caseless(header)): [(source, header)] for source, header in places}
    for (a, b), field in _compared(register):
        one, other = fields.get((a, caseless(field.a))), fields.get((b, caseless(field.b)))
        if one and other and not field.age_on and not dict(one).keys() & dict(other).keys():
            merged = sorted(one + other, key=places.index)
            fields |= {(source, caseless(header)): merged for source, header in merged}
    return [
        columns
        for source, header in places
        if (columns := fields[source, caseless(header)])[0] == (source, header)
    ]


def _compared(register: Register) -> Iterator[tuple[Sources, Field]]:
    for sources, job in _jobs(register).items():
        yield from ((sources, field) for field in job.on or ())


def _jobs(register: Register) -> dict[Sources, Job]:
    return {
        sources: parse_job(Options(comparison.job))
        for sources, comparison in register.catalogue.comparisons.items()
    }


class _Spelling:
    """How the comparisons read each column."""

    def __init__(self, register: Register) -> None:
        self._register, self._jobs = register, _jobs(register)

    def rows(self, source: str) -> slice:
        number = list(self._register.sources).index(source)
        return slice(*self._register.starts[number : number + 2])

    def of(self, place: Place, lead: Place) -> tuple[pa.Array, pa.Array]:
        """A column's values as they are shown, and as they are compared, where a placeholder is empty.

        Dates are shown as YYYY-MM-DD, and codes as the column that leads the field has them.
        """
        source, header = place
        records = as_text_records(self._register.sources[source])
        stated, gaps = self._stated(place)
        field = Field(header, header, header, stated.kind, stated.missing + gaps, stated.date_format)
        field = replace(field, codes=(self.codes(place, lead),) * 2)
        column = encode(records, records, field)
        compared, shown = (
            column.values.take(column.codes[0]),
            recoded(records.source.column(header), field.codes[0]),
        )
        if column.form == "date":
            dated = pc.replace_substring_regex(compared, r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3")
            shown = pc.replace_substring_regex(dated, "(-00)+$", "")
        return shown, compared

    def _stated(self, place: Place) -> tuple[Field, tuple[str, ...]]:
        """The column's field in the first comparison that has it, and its placeholders in all."""
        found, gaps = [], list[str]()
        for sources, job in self._jobs.items():
            for field, side in product(job.on or (), (0, 1)):
                if (sources[side], caseless((field.a, field.b)[side])) == (place[0], caseless(place[1])):
                    gaps += [
                        values[field.name]
                        for values in job.placeholders or ()
                        if list(values) == [field.name]
                    ]
                    kind = None if field.age_on or field.kind != "date" else field.kind
                    found.append(replace(field, kind=kind, date_format=(field.date_format[side],) * 2))
        return next(iter(found), Field(place[1], place[1], place[1])), tuple(dict.fromkeys(gaps))

    def codes(self, place: Place, lead: Place) -> Codes:
        """What the column's values are in the leading column, if the two are coded differently."""
        side, sources = int(place[0] > lead[0]), (min(place[0], lead[0]), max(place[0], lead[0]))
        for field in self._jobs[sources].on or () if sources in self._jobs and place != lead else ():
            if caseless((field.a, field.b)[side]) == caseless(place[1]):
                return field.codes[side] or _turned(field.codes[1 - side])
        return ()


def _turned(codes: Codes) -> Codes:
    """From each meaning to its code, as the file writes it, if no two codes share it."""
    meanings = Counter(meaning for _, meaning in codes)
    return tuple((meaning, code) for code, meaning in codes if meaning and meanings[meaning] == 1)
