"""A file as a matrix of numbers."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.fields.text import hashed
from fastlink.journal import Journal
from fastlink.read.records import Records
from fastlink.read.source import Source
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class Numbers:
    """The complete records of a file, shuffled by a hash of their ids.

    Two files cut from one table often keep its order, in their rows and in their ids. A tie broken by
    either would then count as a re-identification.
    """

    records: Records
    columns: list[str]
    places: Array  # [row]: which of the records it is
    values: Array  # [row, column]


def read_numbers(records: Records, left_out: Collection[str | None], salt: int, journal: Journal) -> Numbers:
    source = records.source

    def varying(columns: dict[str, Array], rows: Array) -> dict[str, Array]:
        kept = {name: values for name, values in columns.items() if _varies(values[rows])}
        for name in sorted(columns.keys() - kept.keys()):
            journal.warn(f"column {name!r} of {source.label} is constant or empty, and was ignored.")
        if not kept:
            raise InputError(
                f"{source.label} has no column of numbers that varies. Check the file, --id and --ignore."
            )
        return kept

    names = [name for name in source.table.column_names if name not in left_out]
    places = np.argsort(hashed(records.ids, salt), kind="stable")
    # Constant columns go first, so that their gaps cost no record.
    columns = varying({name: _parsed(source, name)[records.rows] for name in names}, places)
    gaps = {name: np.isnan(values) for name, values in columns.items()}
    places = places[~np.any(list(gaps.values()), axis=0)[places]]
    if len(places) < 2:
        emptiest = max(gaps, key=lambda name: gaps[name].sum())
        raise InputError(
            f"{source.label} has fewer than two records without a missing value. "
            f"Leave out its emptiest columns, such as {emptiest!r}, with --ignore."
        )
    columns = varying(columns, places)
    values = np.column_stack(list(columns.values()))[places]
    # Dividing by a power of two is exact, and leaves no unit whose squares overflow or vanish.
    return Numbers(records, list(columns), places, np.ldexp(values, -np.frexp(np.abs(values).max(axis=0))[1]))


def _varies(values: Array) -> bool:
    present = values[~np.isnan(values)]
    return bool((present != present[:1]).any())


def _parsed(source: Source, name: str) -> Array:
    """NaN where a value is missing."""
    try:
        text = pc.utf8_trim_whitespace(source.column(name).cast(pa.large_string()))
        gap = pc.is_in(pc.utf8_lower(text), pa.array(["", "na", "n/a", "null", "?", "."], text.type))
        values = pc.if_else(gap, None, text).cast(pa.float64()).to_numpy()
    except pa.ArrowException as error:
        raise InputError(
            f"column {name!r} of {source.label} is not all numbers ({error}). "
            "Leave it out with --ignore, or name it with --id if it identifies the records."
        ) from error
    if np.isinf(values).any():
        raise InputError(
            f"column {name!r} of {source.label} has an infinite value. "
            "Empty that cell, or leave the column out with --ignore."
        )
    return values
