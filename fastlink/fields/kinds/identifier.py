"""Long codes and phone numbers, compared by edits."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.kinds.kind import Kind, SampledValues, ladder
from fastlink.fields.numbers import code_width
from fastlink.fields.reading import PHONE, Reading, digits_of
from fastlink.fields.samples import MOST, SOME, Sample, Understanding
from fastlink.job.settings import Field
from fastlink_kernels import levels

# A country's code, or an area's in brackets, or groups of digits that no date, amount or national id has.
_DIALLED = r"^\+\d{9,15}$|^\+\d{1,3}[ -][\d(][\d ()./-]{6}|\(\d{2,5}\) ?\d|^\d{3}[ .-]\d{3}[ .-]\d{4}$"
_ALL_DIGITS = 24


def _is_identifier(values: SampledValues) -> bool:
    lengths = values.lengths
    if values.form == "number":
        whole = not pc.any(pc.match_substring(values.text, ".")).as_py()
        return bool(whole and np.mean(lengths == np.median(lengths)) > 0.8 and np.median(lengths) >= 5)
    return bool(np.mean(4 * pc.count_substring_regex(values.text, r"\d").to_numpy() >= lengths) > 0.7)


def phone_digits(samples: Sequence[Sample]) -> int:
    """The digits that a phone number has without its country's code; 0 if these are no phone numbers."""
    filled = [sample for sample in samples if len(sample.text)]
    if not filled or min(sample.having(PHONE) for sample in filled) < MOST:
        return 0
    if max(sample.having(_DIALLED) for sample in filled) < SOME:
        return 0
    national = pa.concat_arrays([sample.text for sample in filled])
    national = national.filter(pc.match_substring_regex(national, r"^[\d(][\d ()./-]{6,}$"))
    lengths = pc.utf8_length(pc.utf8_ltrim(digits_of(national), "0")).to_numpy()
    return int(np.median(lengths)) if len(lengths) else _ALL_DIGITS


def _as_phones(field: Field, samples: Sequence[Sample]) -> Understanding | None:
    digits = phone_digits(samples)
    return Understanding.alike(Reading("text", field.missing, last_digits=digits)) if digits else None


def _read(field: Field, samples: Sequence[Sample]) -> Understanding:
    width = max(code_width(sample.text) for sample in samples)
    return _as_phones(field, samples) or Understanding.alike(
        Reading("text", field.missing, width=width or None)
    )


IDENTIFIER = Kind(
    levels.IDENTIFIER,
    _is_identifier,
    ladder(("equal", 80), ("one edit", 8), ("two edits", 4), ("half agrees", 3), ("different", 5)),
    kept=2,
    of_relatives={1: 2, 2: 1, 3: 1},  # numbers that were issued one after the other
    far=0.45,
    looser_keys=(("prefix", 4, 0.4),),
    read=_read,
    recognise=_as_phones,
    decides_spelling=True,
    is_code=True,
    is_numbered_within_parent=True,
    is_seldom_shared=True,
)
