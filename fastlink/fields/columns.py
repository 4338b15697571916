"""A field's values in both files, as codes into one sorted vocabulary."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.fields.dates import as_part
from fastlink.fields.kinds import ALL_KINDS, detect_kind, understand
from fastlink.fields.kinds.kind import Kind
from fastlink.fields.numbers import as_floats
from fastlink.fields.reading import GAP, Reading, tidy
from fastlink.fields.spelling.respelling import respelt_values
from fastlink.job.journal import Caution
from fastlink.job.settings import Field, Respelling
from fastlink.read.cells import TEXT
from fastlink.read.records import TextRecords
from fastlink.read.source import Source
from fastlink_kernels.hashing import GOLDEN
from fastlink_kernels.jit import Array

MOST_CHARACTERS = 50_000  # well above real use; far past it, a run seems to hang


@dataclass(frozen=True)
class Column:
    field: Field
    form: str  # see Reading
    values: pa.Array  # sorted, and so starting with the empty string: code 0 is a missing value
    codes: tuple[Array, Array]  # uint32, for each record of A and of B
    kind_name: str
    readings: tuple[Reading, ...] = ()  # of A and of B; only in a column that was just encoded
    doubts: tuple[Caution, ...] = ()  # see Understanding
    crossings: tuple["Column", ...] = ()  # see Field; only in a column that counts as evidence
    # The records of A and of B that had no value, and that had a placeholder; only before a partition is cut.
    gaps: tuple[int, ...] = (0, 0)
    placeholders: tuple[int, ...] = (0, 0)
    # What the job has learned; only in a column that a Partition gives.
    respelling: Respelling | None = None
    short_forms: tuple[tuple[str, str], ...] = ()

    @property
    def kind(self) -> Kind:
        return ALL_KINDS[self.kind_name]

    @cached_property
    def respelt(self) -> pa.Array | None:
        """Each value as its respelling makes it. A single name loses its spaces, so that particles join."""
        return self.respelling and respelt_values(
            self.values, self.respelling, " " if self.kind.by_terms else ""
        )

    @cached_property
    def counts(self) -> Array:
        """[side, value]: how many records have it."""
        return np.array([np.bincount(codes, minlength=len(self.values)) for codes in self.codes])


def encode(
    a: TextRecords, b: TextRecords, field: Field, readings: tuple[Reading, ...] = (), kind: str | None = None
) -> Column:
    """Without `readings` and a `kind`, the values themselves decide how they are read and what they are."""
    raw_a, places_a = _distinct(a.source, field.a, field)
    raw_b, places_b = (raw_a, places_a) if b is a else _distinct(b.source, field.b, field)
    _check_lengths(raw_a, places_a, field.a, a)
    _check_lengths(raw_b, places_b, field.b, b)
    doubts: tuple[Caution, ...] = ()
    if not readings:
        found = understand(field, raw_a, raw_b, (np.bincount(places_a), np.bincount(places_b)))
        readings, doubts = found.readings, found.doubts
    raw_a = readings[0].apply(raw_a)  # in their place, as a column of notes is large
    raw_b = raw_a[:0] if b is a else readings[1].apply(raw_b)
    values, codes = vocabulary(raw_a, raw_b)
    of_a = codes[places_a][a.rows]
    of_b = of_a if b is a else codes[len(raw_a) :][places_b][b.rows]
    form, kind = readings[0].result, kind or field.kind
    if not kind:
        counts = sum(np.bincount(side, minlength=len(values)) for side in (of_a, of_b))
        kind = detect_kind(form, values[1:], np.asarray(counts)[1:])
    return Column(field, form, values, (of_a, of_b), kind, readings, doubts)


def _distinct(source: Source, name: str, field: Field) -> tuple[pa.Array, Array]:
    """As Source.distinct. Where a date is joined from its parts, an unknown one keeps its place."""
    parts = source.parts(name)
    if len(parts) == 1 or not (field.kind == "date" or field.age_on):
        return source.distinct(name)
    spelt = [
        as_part(pc.replace_substring_regex(tidy(values, field.missing, ()), GAP, "")).take(places)
        for values, places in map(source.distinct, parts)
    ]
    dates = pc.binary_join_element_wise(*spelt, pa.scalar("/", TEXT)).dictionary_encode()
    return dates.dictionary, dates.indices.to_numpy()


def with_other_values(column: Column, others: Column) -> Column:
    """`others` is the column of the last of its field's crossings."""
    values, codes = vocabulary(pa.concat_arrays([column.values, others.values]))
    first = [codes[side] for side in column.codes]
    second = [codes[len(column.values) :][side] for side in others.codes]
    a, b = (
        [
            first[side],
            *([np.where(second[side] == first[side], 0, second[side])] if column.field.also[side] else []),
        ]
        for side in (0, 1)
    )
    crossings = tuple(replace(column, values=values, codes=pair) for pair in product(a, b))
    return replace(column, crossings=crossings[1:])


def row_digests(columns: Iterable[Column], side: int) -> Array:
    """Equal for records that are equal in all these columns."""
    digests: Array = np.zeros(1, np.uint64)
    for column in columns:
        digests = (digests + column.codes[side]) * GOLDEN
        digests ^= digests >> np.uint64(29)
    return digests


def vocabulary(*strings: pa.Array) -> tuple[pa.Array, Array]:
    """The distinct strings and the empty one, sorted, and each string's place among them."""
    together = pa.chunked_array([*strings, pa.array([""], strings[0].type)])
    places = pc.rank(together, tiebreaker="dense").to_numpy().astype(np.uint32) - 1
    holders = np.empty(places.max() + 1, np.int64)
    holders[places] = np.arange(len(places))
    return together.take(holders).combine_chunks(), places[:-1]


def _check_lengths(values: pa.Array, places: Array, column: str, records: TextRecords) -> None:
    """`places` gives each record's place among the distinct `values`."""
    lengths = pc.utf8_length(values).to_numpy()
    if lengths.max(initial=0) > MOST_CHARACTERS:
        record = records.ids[int(lengths[places][records.rows].argmax())]
        raise InputError(
            f"record {record} of {records.source.label} has {lengths.max():,} characters in column "
            f"{column!r}, and the limit is {MOST_CHARACTERS:,}. Shorten the value, or leave the column out "
            "with --ignore."
        )


def numbers_of(column: Column) -> pa.Array:
    """A numeric column's values as floats, null where one is not a number."""
    return as_floats(column.values)
