"""A file as a matrix of numbers."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.fields.kinds import understand
from fastlink.fields.reading import GAP, plain
from fastlink.fields.text import hashed
from fastlink.job.journal import Journal
from fastlink.job.settings import Field
from fastlink.read.records import TextRecords
from fastlink.read.source import Source
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class Matrix:
    """The complete records of a file, shuffled by a hash of their ids.

    Two files cut from one table often keep its order, in their rows and in their ids. A tie broken by
    either would then count as a re-identification.
    """

    records: TextRecords
    columns: list[str]
    places: Array  # [row]: which of the records it is
    values: Array  # [row, column]


def read_matrix(
    records: TextRecords, left_out: Collection[str | None], side: int, seed: int, journal: Journal
) -> Matrix:
    source = records.source

    def varying(columns: dict[str, Array], rows: Array) -> dict[str, Array]:
        kept = {name: values for name, values in columns.items() if _varies(values[rows])}
        for name in sorted(columns.keys() - kept.keys()):
            journal.note(
                "constant_field", f"column {name!r} of {source.label} is constant or empty, and was ignored."
            )
        if not kept:
            raise InputError(
                f"{source.label} has no column of numbers that varies. Check the file, --id and --ignore."
            )
        return kept

    names = [name for name in source.table.column_names if name not in left_out]
    places = np.argsort(hashed(records.ids, 2 * seed + side), kind="stable")
    # Constant columns go first, so that their gaps cost no record.
    columns = varying({name: _parsed(source, name, side, journal)[records.rows] for name in names}, places)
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
    return Matrix(records, list(columns), places, np.ldexp(values, -np.frexp(np.abs(values).max(axis=0))[1]))


def _varies(values: Array) -> bool:
    present = values[~np.isnan(values)]
    return bool((present != present[:1]).any())


def _parsed(source: Source, name: str, side: int, journal: Journal) -> Array:
    """NaN where a value is missing."""
    cells = source.table[name]
    if not (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type) or cells.type == pa.bool_()):
        distinct, places = source.distinct(name)
        text = plain(distinct)
        # No column has a counterpart in the other file, so its spelling is judged against an empty one.
        both = (text[:0], text) if side else (text, text[:0])
        understood = understand(Field(name, name, name, "number"), *both)
        numbers = understood.readings[side].parse(text)
        strays = distinct.filter(pc.and_not(numbers.is_null(), pc.match_substring_regex(text, GAP)))
        if len(strays):
            raise _refusal(source, name, f"text, such as {strays[0].as_py()!r}")
        journal.repeat(understood.doubts)
        cells = numbers.take(places)
    values = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if np.isinf(values).any():
        raise _refusal(source, name, "an infinite value")
    return values


def _refusal(source: Source, name: str, holding: str) -> InputError:
    return InputError(
        f"column {name!r} of {source.label} holds {holding}, and reidentify takes finite numbers only. "
        "Mend it, leave it out with --ignore, or name it with --id if it identifies the records."
    )
