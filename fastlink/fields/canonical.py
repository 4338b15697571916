"""One spelling for each value, so that equal values are equal strings: which Reading each file needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.fields.dates import BEYOND_A_YEAR, COMPACT, DAY_NUMBER, ORDERS, possible
from fastlink.fields.numbers import DECIMAL_MARKS, code_width
from fastlink.fields.reading import (
    BETWEEN_ITEMS,
    GAP,
    PHONE,
    Reading,
    digits_of,
    tidy,
)
from fastlink.fields.text import hashed
from fastlink.job.settings import Codes, Field
from fastlink.read.cells import TEXT, as_text
from fastlink_kernels.jit import Array

_SAMPLE = 2000  # distinct values that decide a reading
_MOST = 0.8  # of a file's values must be numbers, or dates, for the field to be so
_SOME = 0.01  # of them must show that they are lists, or phone numbers
# A country's code, or an area's in brackets, or groups of digits that no date, amount or national id has.
_DIALLED = r"^\+\d{9,15}$|^\+\d{1,3}[ -][\d(][\d ()./-]{6}|\(\d{2,5}\) ?\d|^\d{3}[ .-]\d{3}[ .-]\d{4}$"
_ALL_DIGITS = 24
_AGES, _YEARS = r"^\d{1,3}([.,]\d+)?$", r"^\d{4}(\.0+)?$"


@dataclass(frozen=True)
class Understanding:
    """How a field is read in A and in B, and what the values left open."""

    readings: tuple[Reading, Reading]
    doubts: tuple[str, ...] = ()  # warnings, free of record values


def understand(
    field: Field, a: pa.Array, b: pa.Array, counts: Sequence[Array] | None = None
) -> Understanding:
    """`counts` says how many records have each distinct value; without it, they count alike."""
    if field.kind == "household":
        return Understanding((Reading("label", field.missing),) * 2)
    counts = counts or (np.ones(len(a)), np.ones(len(b)))
    samples = [
        _Sample.of(values, of_values, field.missing, codes)
        for values, of_values, codes in zip((a, b), counts, field.codes, strict=True)
    ]
    found = _as_ages(field, samples) if field.age_on else _understood(field, samples)
    a, b = (replace(reading, codes=codes) for reading, codes in zip(found.readings, field.codes, strict=True))
    return replace(found, readings=(a, b))


def _understood(field: Field, samples: Sequence["_Sample"]) -> Understanding:
    width = max(code_width(sample.text) for sample in samples)
    if field.kind == "words":
        a, b = (Reading("text", field.missing, as_name=True, turned=_turned(sample)) for sample in samples)
        return Understanding((a, b))
    if field.kind == "list" or (not field.kind and _hold_lists(samples)):
        items = [sample.items() for sample in samples]
        return Understanding((Reading("list", field.missing, last_digits=_phone_digits(items)),) * 2)
    if field.kind in (None, "identifier") and (digits := _phone_digits(samples)):
        return Understanding((Reading("text", field.missing, last_digits=digits),) * 2)
    if field.kind == "identifier":
        return Understanding((Reading("text", field.missing, width=width or None),) * 2)
    # Any other kind reads as the values alone would, where they suggest that kind: a replay depends on it.
    text = Understanding((Reading("text", field.missing, width=width),) * 2)
    if field.kind in ("name", "text"):
        return text
    years = [sample.having(_YEARS) > _MOST for sample in samples]
    if (
        field.kind == "number"
        and any(years)
        and any(sample.having(BEYOND_A_YEAR) > _MOST for sample in samples)
    ):
        return _with_numbers(field, samples, years, as_year=True)
    undated = (_as_numbers(field, samples) if field.kind == "number" or not width else None) or text
    return undated if field.kind == "number" else _as_dates(field, samples, otherwise=undated)


@dataclass(frozen=True)
class _Sample:
    """Some of a column's values, gaps aside, and the share of its records that each stands for."""

    text: pa.Array
    shares: Array

    @staticmethod
    def of(values: pa.Array, counts: Array, missing: tuple[str, ...], codes: Codes) -> "_Sample":
        if len(values) > _SAMPLE:
            # Priority sampling: common values are sure to be in, and the order of the rows plays no part.
            priority = counts / ((hashed(as_text(values), 0).view(np.uint64) + 1.0) / 2.0**64)
            threshold = np.partition(priority, -_SAMPLE)[-_SAMPLE]
            kept = priority > threshold
            values, counts = values.filter(kept), np.maximum(counts[kept], threshold)
        text = tidy(values, missing, codes)
        known = pc.invert(pc.match_substring_regex(text, GAP))
        counts = counts[np.asarray(known)]
        return _Sample(text.filter(known), counts / counts.sum())

    def share(self, where: pa.Array) -> float:
        # Rounded, so that the order of the sum cannot break a tie.
        return round(float(self.shares[np.asarray(where)].sum()), 9)

    def items(self) -> "_Sample":
        lists = pc.split_pattern_regex(self.text, BETWEEN_ITEMS)
        shares = self.shares[pc.list_parent_indices(lists).to_numpy()]
        return _Sample(lists.flatten(), shares / max(shares.sum(), 1))

    def having(self, pattern: str) -> float:
        return self.share(pc.match_substring_regex(self.text, pattern))

    @cached_property
    def _parsed(self) -> dict[Reading, pa.Array]:
        return {}

    def read(self, reading: Reading) -> pa.Array:
        """Kept, since Arrow compiles a reading's patterns anew each time."""
        if reading not in self._parsed:
            self._parsed[reading] = reading.parse(self.text)
        return self._parsed[reading]

    def fit(self, reading: Reading) -> float:
        parsed = self.read(reading)
        return self.share(possible(parsed) if reading.form == "date" else parsed.is_valid())

    def best(self, readings: Sequence[Reading]) -> tuple[list[Reading], float]:
        """The readings that fit best and differ in their result, and the share that they fit."""
        fits = [self.fit(reading) for reading in readings]
        first, *rest = (reading for reading, fit in zip(readings, fits, strict=True) if fit == max(fits))
        rivals = [other for other in rest if self.read(other) != self.read(first)]
        return [first, *rivals], max(fits) if len(self.text) else 1.0


def _turned(sample: _Sample) -> bool:
    """Whether what follows a comma is mostly a given name, and not one of a few suffixes such as `Inc`."""
    tails = pc.extract_regex(sample.text, r",\s*(?P<word>[^\s.,]+)").drop_null().field(0)
    counts = np.sort(pc.value_counts(tails).field(1).to_numpy())
    return bool(counts[-3:].sum() <= max(counts.sum() / 2, 3))


def _hold_lists(samples: Sequence[_Sample]) -> bool:
    """Whether some cells hold several items, and the items are codes, numbers or e-mail addresses."""
    return max(sample.having(rf"\S{BETWEEN_ITEMS}\S") for sample in samples) > _SOME and all(
        sample.items().having(r"^[^\pL]*\d[^\pL]*$|^\S*[\d@]\S*$") > _MOST
        for sample in samples
        if len(sample.text)
    )


def _phone_digits(samples: Sequence[_Sample]) -> int:
    """The digits that a phone number has without its country's code; 0 if these are no phone numbers."""
    filled = [sample for sample in samples if len(sample.text)]
    if not filled or min(sample.having(PHONE) for sample in filled) < _MOST:
        return 0
    if max(sample.having(_DIALLED) for sample in filled) < _SOME:
        return 0
    national = pa.concat_arrays([sample.text for sample in filled])
    national = national.filter(pc.match_substring_regex(national, r"^[\d(][\d ()./-]{6,}$"))
    lengths = pc.utf8_length(pc.utf8_ltrim(digits_of(national), "0")).to_numpy()
    return int(np.median(lengths)) if len(lengths) else _ALL_DIGITS


def _as_numbers(field: Field, samples: Sequence[_Sample]) -> Understanding | None:
    options = [Reading("number", field.missing, decimal_mark=mark) for mark in DECIMAL_MARKS]
    rivals = [sample.best(options)[0] for sample in samples]
    fits = [
        sample.share(pc.coalesce(*(sample.read(option) for option in options)).is_valid())
        for sample in samples
        if len(sample.text)
    ]
    if field.kind != "number" and min(fits, default=0) < _MOST:
        return None
    readings = _meeting(rivals, samples)
    doubts = [
        f"the numbers of {field.name} in {side} may have a decimal point or a decimal comma, and were read "
        f"with a {'point' if reading.decimal_mark == '.' else 'comma'}. If that is wrong, save them without "
        "thousands separators and with other than three decimals."
        for side, reading, of_side in zip("AB", readings, rivals, strict=True)
        if len(of_side) > 1
    ]
    return Understanding(readings, tuple(doubts))


def _as_ages(field: Field, samples: Sequence[_Sample]) -> Understanding:
    aged = [sample.having(_AGES) > 0.5 for sample in samples]
    if all(aged):
        raise InputError(
            f"{field.name} has an age_on, but holds ages and no births. Leave the key out: ages that were "
            "taken some years apart are allowed for."
        )
    day = int(str(field.age_on).replace("-", ""))
    return _with_numbers(field, samples, aged, age_on=day, last_year=day // 10_000)


def _with_numbers(
    field: Field, samples: Sequence[_Sample], numeric: Sequence[bool], **how: Any
) -> Understanding:
    """The dates of one file become the numbers that the other has."""
    nothing, numbers = _Sample(pa.array([], TEXT), np.zeros(0)), Reading("number", field.missing)
    dated = [nothing if is_numeric else sample for sample, is_numeric in zip(samples, numeric, strict=True)]
    found = _as_dates(replace(field, kind="date"), dated, Understanding((numbers, numbers)))
    a, b = (numbers if numeric[side] else replace(found.readings[side], **how) for side in (0, 1))
    return replace(found, readings=(a, b))


def _as_dates(field: Field, samples: Sequence[_Sample], otherwise: Understanding) -> Understanding:
    stated = field.kind == "date" or any(field.date_format)
    dated = max(sample.having(BEYOND_A_YEAR) for sample in samples)
    if not stated and dated < 1 - _MOST:
        return otherwise
    rivals, undated, counted = [], [], []
    plainly = Reading("date", field.missing)
    for side, sample, given in zip("AB", samples, field.date_format, strict=True):
        formats = [given] if given else [*ORDERS, *COMPACT]
        if numbered := sample.having(DAY_NUMBER) > _SOME and any(
            sample.share(
                pc.and_(possible(sample.read(plainly)), pc.match_substring_regex(sample.text, BEYOND_A_YEAR))
            )
            > 1 - _MOST
            for sample in samples
        ):
            counted.append(side)
        options = [replace(plainly, date_format=spelling, day_numbers=numbered) for spelling in formats]
        fitting, fit = sample.best(options)
        if given and fit < _MOST:
            misfit = sample.text.filter(pc.invert(possible(sample.read(fitting[0]))))[0].as_py()
            raise InputError(
                f"the date_format {given!r} does not fit {1 - fit:.0%} of {field.name} in {side}, such as "
                f"{misfit!r}. Correct it, give one format for each file, or list such values under `missing`."
            )
        if fit < _MOST:
            undated.append(side)
        rivals.append(fitting)
    doubts = [
        f"most values of {field.name} in {side} do not read as dates. Give a date_format in a [[field]] "
        "table of a job file."
        for side in undated
        if stated or (len(undated) == 1 and all(len(sample.text) for sample in samples))
    ]
    found = _settled(field, rivals, samples) if stated or not undated else otherwise
    doubts += [
        f"values of {field.name} in {side} were read as a spreadsheet's day numbers, counted from 1900. If "
        "they count from another day, as those of SAS and Stata do, save them as dates."
        for side in (counted if found.readings[0].form == "date" else ())
    ]
    return replace(found, doubts=(*found.doubts, *doubts))


def _settled(field: Field, rivals: Sequence[Sequence[Reading]], samples: Sequence[_Sample]) -> Understanding:
    """Let the other file decide what a column of dates leaves open: the century, and the order."""
    short = [
        sample.read(of_side[0]) != sample.read(replace(of_side[0], last_year=1899))
        for of_side, sample in zip(rivals, samples, strict=True)
    ]
    if short[0] != short[1]:
        full = short.index(False)
        last_year = _busiest_century(rivals[full][0], samples[full])
        rivals = [[replace(reading, last_year=last_year) for reading in of_side] for of_side in rivals]
    readings, doubts = _meeting(rivals, samples), []
    for side, reading, of_side, two_digits in zip("AB", readings, rivals, short, strict=True):
        if len(of_side) > 1:
            doubts.append(
                f"the dates of {field.name} in {side} could be day-first or month-first, and were read "
                f"{COMPACT.get(reading.date_format, reading.date_format)}. Say which in a job file: a "
                '[[field]] table with date_format = "%d/%m/%Y" or "%m/%d/%Y".'
            )
        if two_digits:
            doubts.append(
                f"the dates of {field.name} in {side} have years of two digits, so their century is a guess. "
                "Save them with four."
            )
    return Understanding(readings, tuple(doubts))


def _busiest_century(reading: Reading, sample: _Sample) -> int:
    """The last of the hundred years that hold most of the dates."""
    dates = sample.read(reading)
    dates = dates.filter(pc.and_(possible(dates), pc.greater_equal(dates, "1100").fill_null(False)))
    if not len(dates):
        return reading.last_year
    years = np.asarray(pc.utf8_slice_codeunits(dates, 0, 4).cast(pa.int64()))
    return int(np.convolve(np.bincount(years), np.ones(100, np.int64)).argmax())


def _meeting(rivals: Sequence[Sequence[Reading]], samples: Sequence[_Sample]) -> tuple[Reading, Reading]:
    """The readings under which the two files share most values; of equals, the first."""

    def shared(pair: tuple[Reading, Reading]) -> int:
        a, b = (sample.read(reading).drop_null() for reading, sample in zip(pair, samples, strict=True))
        return pc.is_in(a, b).true_count

    pairs = list(product(rivals[0], rivals[1]))
    return max(pairs, key=shared) if len(pairs) > 1 else pairs[0]
