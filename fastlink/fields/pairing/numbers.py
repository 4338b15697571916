"""Columns in which each record has a number of its own. If the links agree in it, it is the person's."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.fields.pairing.linked import AGREEING, Linked, Pairing, comparable
from fastlink.read.records import TextRecords
from fastlink_kernels.jit import Array

_SEEN = 1000
_SERIAL = 10  # times as many numbers as records, within which they may only count the rows


def is_unique(file: TextRecords, header: str) -> bool:
    """Whether nearly every record that has a value has its own, which is a word with digits and no date."""
    try:
        values, places = file.source.distinct(header)
    except InputError:
        return False
    coded = pc.match_substring_regex(values[:_SEEN], r"^\S*\d\S*$").true_count
    dated = pc.match_substring_regex(values[:_SEEN], r"^\d+[-/.]\w+[-/.]\d+$").true_count
    return len(values) == len(places) and 2 * (coded - dated) > len(values[:_SEEN])


def pair_numbers(numbers: Linked, free: Sequence[Linked]) -> Pairing | None:
    """With the column of the other file that has the same whole values."""
    ours, fits = _bare(numbers), {}
    for other in free:
        theirs = _bare(other)
        known = np.count_nonzero((ours != "") & (theirs != ""))
        fits[other] = np.count_nonzero((ours == theirs) & (ours != "")) / (known + 1)
    if not fits or max(fits.values()) < AGREEING:
        return None
    return Pairing((numbers, max(fits, key=fits.__getitem__)), max(fits.values()), {"kind": "identifier"})


def _bare(column: Linked) -> Array:
    values = comparable(pc.replace_substring(column.column.values, " ", ""))
    return np.asarray(values.to_numpy(zero_copy_only=False)[column.codes])


def is_serial(file: TextRecords, header: str) -> bool:
    """Whether it may only number the rows, and so agree just as far as two files run in step."""
    values = file.spaced(_SEEN).source.column(header)
    digits = pc.extract_regex(values, r"(?P<digits>\d{1,15})\D*$").drop_null().field(0)
    if not len(digits):
        return False
    low, high = np.quantile(digits.cast("int64").to_numpy(), [0.25, 0.75])
    return bool(2 * (high - low) < _SERIAL * file.source.records)
