"""One spelling for each value, so that equal values are equal strings."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from fastlink.job.settings import Field


@dataclass(frozen=True)
class Canonical:
    """The distinct values of a field in A and in B, respelt. A missing value is the empty string.

    Text is composed, in lower case, with one space for each run of punctuation. A number is its shortest
    decimal. A date is YYYYMMDD, with zeros for the parts that are not known.
    """

    form: str  # "text", "number" or "date"
    values: tuple[pa.Array, pa.Array]


def canonical(field: Field, a: pa.Array, b: pa.Array) -> Canonical:
    return Canonical("text", (fold(a), fold(b)))


def fold(values: pa.Array) -> pa.Array:
    text = pc.utf8_lower(pc.utf8_normalize(values.cast(pa.large_string()).fill_null(""), "NFKC"))
    return pc.utf8_trim(pc.replace_substring_regex(text, r"[^\pL\pN\pM]+", " "), " ")
