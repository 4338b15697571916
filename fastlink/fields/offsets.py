"""A number that is higher by the same amount throughout one file, as an age is ten years later."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.columns import Column, numbers_of, vocabulary
from fastlink.fields.pairs import Pairs

_FEWEST_LINKS = 10
_LEAST_SHARE = 0.25  # of the links, that must show the one difference
_LARGEST_EXACT = 2.0**53


def find_offset(column: Column, links: Pairs) -> int:
    """How much higher B's values are, if one difference among the links is far commoner than none."""
    numbers = numbers_of(column).to_numpy(zero_copy_only=False)
    gaps = numbers[column.codes[1][links.b]] - numbers[column.codes[0][links.a]]
    gaps = gaps[np.isfinite(gaps)]
    if len(gaps) < _FEWEST_LINKS or 3 * (gaps == 0).sum() > len(gaps):
        return 0
    values, counts = np.unique(gaps, return_counts=True)
    commonest = values[counts.argmax()]
    clear = counts.max() > max(2 * (gaps == 0).sum(), _LEAST_SHARE * len(gaps)) and commonest % 1 == 0
    return int(commonest) if clear else 0


def without_offset(column: Column, offset: int) -> Column:
    """The column with the offset taken off B's values."""
    if not offset:
        return column
    numbers = pc.round(pc.subtract(numbers_of(column), float(offset)), 9)
    whole = pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less(pc.abs(numbers), _LARGEST_EXACT))
    spelt = pc.coalesce(
        pc.if_else(whole, numbers, None).cast(pa.int64()).cast(pa.large_string()),
        numbers.cast(pa.large_string()),
        column.values,
    )
    values, codes = vocabulary(pa.concat_arrays([column.values, spelt]))
    as_given, shifted = np.split(codes, 2)
    return replace(column, values=values, codes=(as_given[column.codes[0]], shifted[column.codes[1]]))
