"""Numbers, compared by their difference."""

import numpy as np
import pyarrow as pa

from fastlink.fields.canonical import as_numbers_or_years
from fastlink.fields.kinds.kind import Kind, ladder
from fastlink.fields.numbers import as_floats
from fastlink_kernels import levels
from fastlink_kernels.jit import Array

_STEPS_IN_SPREAD = 200


def _in_steps(values: pa.Array, counts: Array) -> Array:
    """Each value in steps: one unit for ages or years, and a small share of the spread for amounts."""
    numbers = as_floats(values).to_numpy(zero_copy_only=False)
    known = np.isfinite(numbers)
    if not known.any():
        return numbers
    low, high = np.quantile(numbers[known], [0.1, 0.9], weights=counts[known], method="inverted_cdf")
    whole = (numbers[known] % 1 == 0).mean() > 0.95
    return numbers / (max((high - low) / _STEPS_IN_SPREAD, float(whole)) or 1)


NUMBER = Kind(
    levels.NUMBER,
    lambda values: values.form == "number",
    ladder(
        ("equal", 65),
        ("one step higher in A", 5),
        ("one step lower in A", 5),
        ("two steps higher in A", 2),
        ("two steps lower in A", 2),
        ("three steps apart", 2),
        ("up to five steps apart", 2),
        ("up to ten steps apart, by one digit", 2),
        ("up to ten steps apart", 2),
        ("one digit differs", 4),
        ("up to twenty steps apart", 3),
        ("half the digits agree", 3),
        ("different", 3),
    ),
    kept=2,
    of_relatives={0: 11, 1: 11, 2: 11, 3: 10, 4: 10, 5: 16, 6: 21, 7: 4, 8: 6},  # the ages of a couple
    looser_keys=(("band", 10, 0.5),),
    read=as_numbers_or_years,
    measure=_in_steps,
    per_year=1,
    is_code=True,
)
