"""Which fields tell when a person was born. Their values show it, and their headers play no part."""

from collections.abc import Sequence

import numpy as np

from fastlink.fields.columns import Column, numbers_of
from fastlink.fields.dates import YEARS
from fastlink_kernels.jit import Array

_LEAST_SPAN = 15  # years from the first decile to the ninth; the dates of an office's own acts span fewer
_OLDEST = 120


def birth_fields(columns: Sequence[Column]) -> Array:
    """A mask: the earliest date that spans generations; else years or ages, with their days and months.

    A cohort's births span few years, so any date or year will do where there is nothing better.
    """
    aged = np.array([bool(own.field.age_on) for own in columns])
    if aged.any():
        return aged
    low, high = np.array(list(map(_deciles, columns))).reshape(-1, 2).T
    dates, numbers = (np.array([own.kind == kind for own in columns]) for kind in ("date", "number"))
    years = numbers & (low > YEARS[0]) & (high < YEARS[1])
    ages = numbers & (low >= 0) & (high <= _OLDEST) & (high > 31)
    wide = high - low >= _LEAST_SPAN
    if (dates & wide).any() or not (years | ages & wide).any():
        among = dates & wide if (dates & wide).any() else dates
        return among & (low + high == np.min(low + high, where=among, initial=np.inf))
    days = numbers & (low >= 1) & (low <= 5) & (high >= 10) & (high <= 31)
    return years | days if years.any() else ages & wide


def _deciles(column: Column) -> Array:
    """The first and the ninth, of a date's years or of whole numbers; else NaN."""
    if column.kind in ("date", "number"):
        numbers = numbers_of(column).to_numpy(zero_copy_only=False)
        numbers = numbers // 10_000 if column.kind == "date" else np.where(numbers % 1 == 0, numbers, np.nan)
        known, counts = np.isfinite(numbers), column.counts.sum(axis=0)
        if 2 * counts[known].sum() > counts[1:].sum():
            return np.quantile(numbers[known], [0.1, 0.9], weights=counts[known], method="inverted_cdf")
    return np.full(2, np.nan)
