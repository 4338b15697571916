"""The compared fields' values as the kernels take them, and a user's own distances between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fastlink.errors import OptionError
from fastlink.fields.columns import Column
from fastlink.fields.text import packed
from fastlink_kernels.jit import Array
from fastlink_kernels.levenshtein import Strings

MOST_TABLE_VALUES = 256


@dataclass(frozen=True)
class Values:
    """The compared fields' codes, and their vocabularies end to end."""

    columns: tuple[Column, ...]
    codes: tuple[Array, Array]  # [record, field]
    first: Array
    strings: Strings


def gather_values(columns: Sequence[Column]) -> Values:
    a, b = (np.column_stack([column.codes[side] for column in columns]) for side in (0, 1))
    first = np.cumsum([0, *(len(column.values) for column in columns)])
    return Values(
        tuple(columns), (a, b), first, packed(pa.concat_arrays([column.values for column in columns]))
    )


def users_distances(column: Column, a: Array, b: Array) -> Array:
    """The user's distance for pairs of codes, asked once for each distinct pair; 0 where one is missing."""
    assert column.field.distance is not None
    pairs, places = np.unique(a.astype(np.int64) * len(column.values) + b, return_inverse=True)
    left, right = (column.values.take(codes).to_pylist() for codes in np.divmod(pairs, len(column.values)))
    answers = [column.field.distance(x, y) if x and y else 0 for x, y in zip(left, right, strict=True)]
    try:
        distances = np.array(answers, np.float32).reshape(len(pairs))
    except (TypeError, ValueError):
        distances = np.array([np.nan])
    if not ((distances >= 0) & (distances <= 1)).all():
        raise OptionError(f"the distance function of {column.field.name} must return a number from 0 to 1.")
    return distances[places]


def value_table(column: Column, of_pairs: Callable[[Array, Array], Array]) -> Array:
    """A function of two codes, for every pair of a small vocabulary."""
    size = len(column.values)
    return of_pairs(*np.divmod(np.arange(size * size), size)).reshape(size, size)
