"""A field's values in both files, as codes into one sorted vocabulary."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.fields.canonical import understand
from fastlink.fields.reading import Reading
from fastlink.job.settings import Field
from fastlink.kinds import detect_kind
from fastlink.read.records import TextRecords
from fastlink_kernels.jit import Array

MOST_CHARACTERS = 50_000  # well above real use; far past it, a run seems to hang


@dataclass(frozen=True)
class Column:
    field: Field
    form: str  # see Reading
    values: pa.Array  # sorted, and so starting with the empty string: code 0 is a missing value
    codes: tuple[Array, Array]  # uint32, for each record of A and of B
    kind: str
    readings: tuple[Reading, ...] = ()  # of A and of B; only in a column that was just encoded
    doubts: tuple[str, ...] = ()  # see Understanding

    @cached_property
    def counts(self) -> Array:
        """[side, value]: how many records have it."""
        return np.array([np.bincount(codes, minlength=len(self.values)) for codes in self.codes])


def encode(
    a: TextRecords, b: TextRecords, field: Field, readings: tuple[Reading, ...] = (), kind: str | None = None
) -> Column:
    """Without `readings` and a `kind`, the values themselves decide how they are read and what they are."""
    raw_a, places_a = a.source.distinct(field.a)
    raw_b, places_b = (raw_a, places_a) if b is a else b.source.distinct(field.b)
    check_lengths(raw_a, places_a, field.a, a)
    check_lengths(raw_b, places_b, field.b, b)
    doubts: tuple[str, ...] = ()
    if not readings:
        found = understand(field, raw_a, raw_b, (np.bincount(places_a), np.bincount(places_b)))
        readings, doubts = found.readings, found.doubts
    read_a = readings[0].apply(raw_a)
    values, codes = vocabulary(read_a if b is a else pa.concat_arrays([read_a, readings[1].apply(raw_b)]))
    of_a = codes[places_a][a.rows]
    of_b = of_a if b is a else codes[len(raw_a) :][places_b][b.rows]
    form, kind = readings[0].form, kind or field.kind
    if not kind:
        counts = sum(np.bincount(side, minlength=len(values)) for side in (of_a, of_b))
        kind = detect_kind(form, values[1:], np.asarray(counts)[1:])
    return Column(field, form, values, (of_a, of_b), kind, readings, doubts)


def row_digests(columns: Iterable[Column], side: int) -> Array:
    """Equal for records that are equal in all these columns."""
    digests: Array = np.zeros(1, np.uint64)
    for column in columns:
        digests = (digests + column.codes[side]) * np.uint64(0x9E3779B97F4A7C15)
        digests ^= digests >> np.uint64(29)
    return digests


def vocabulary(strings: pa.Array) -> tuple[pa.Array, Array]:
    """The distinct strings and the empty one, sorted, and each string's place among them."""
    encoded = pa.concat_arrays([strings, pa.array([""], strings.type)]).dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    places = np.empty(len(order), np.uint32)
    places[order] = np.arange(len(order))
    return encoded.dictionary.take(order), places[encoded.indices.to_numpy()[:-1]]


def check_lengths(values: pa.Array, places: Array, column: str, records: TextRecords) -> None:
    """`places` gives each record's place among the distinct `values`."""
    lengths = pc.utf8_length(values).to_numpy()
    if lengths.max(initial=0) > MOST_CHARACTERS:
        record = records.ids[int(lengths[places][records.rows].argmax())]
        raise InputError(
            f"record {record} of {records.source.label} has {lengths.max():,} characters in column "
            f"{column!r}, and the "
            f"limit is {MOST_CHARACTERS:,}. Shorten the value, or leave the column out with --ignore."
        )


def numbers_of(column: Column) -> pa.Array:
    """A numeric column's values as floats, null where one is not a number."""
    numeric = pc.match_substring_regex(column.values, r"^-?\d+(\.\d+)?$")
    return pc.if_else(numeric, column.values, None).cast(pa.float64())
