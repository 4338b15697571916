"""The Reading that each file needs for numbers, dates or plain text, so that equal values are spelt alike."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.fields.dates import BEYOND_A_YEAR, COMPACT, DAY_NUMBER, EVENING, ORDERS, possible
from fastlink.fields.months import NAMED_MONTH, Months, are_english, translated
from fastlink.fields.numbers import DECIMAL_MARKS, code_width
from fastlink.fields.reading import Reading
from fastlink.fields.samples import MOST, SOME, Sample, Understanding
from fastlink.job.journal import Caution
from fastlink.job.settings import Field
from fastlink.read.cells import TEXT

_MOST_MONTH_NAMES, _MOST_OFFSETS = 40, 8
_AGES, _YEARS = r"^\d{1,3}([.,]\d+)?$", r"^\d{4}(\.0+)?$"


def as_text(field: Field, samples: Sequence[Sample]) -> Understanding:
    width = max(code_width(sample.text) for sample in samples)
    return Understanding.alike(Reading("text", field.missing, width=width))


def as_suggested(field: Field, samples: Sequence[Sample]) -> Understanding:
    """As dates, as numbers or as text, whichever most values are. Codes with leading zeros are text."""
    text = as_text(field, samples)
    numbers = None if text.readings[0].width else _as_numbers(field, samples)
    return _as_dates(field, samples, otherwise=numbers or text)


def as_numbers_or_years(field: Field, samples: Sequence[Sample]) -> Understanding:
    """As numbers. If those of one file are years, the dates of the other are read as their years."""
    years = [sample.having(_YEARS) > MOST for sample in samples]
    if any(years) and any(sample.having(BEYOND_A_YEAR) > MOST for sample in samples):
        return _with_numbers(field, samples, years, as_year=True)
    return _as_numbers(field, samples) or as_text(field, samples)


def _as_numbers(field: Field, samples: Sequence[Sample]) -> Understanding | None:
    options = [Reading("number", field.missing, decimal_mark=mark) for mark in DECIMAL_MARKS]
    rivals = [sample.best(options)[0] for sample in samples]
    fits = [
        sample.share(pc.coalesce(*(sample.read(option) for option in options)).is_valid())
        for sample in samples
        if len(sample.text)
    ]
    if field.kind != "number" and min(fits, default=0) < MOST:
        return None
    readings = _meeting(rivals, samples)
    doubts = [
        _doubt(
            sample,
            of_side,
            f"the numbers of {field.name} in {side} may have a decimal point or a decimal comma, "
            f"and were read with a {'point' if reading.decimal_mark == '.' else 'comma'}.",
            "If that is wrong, save them without thousands separators and with other than three decimals.",
        )
        for side, reading, of_side, sample in zip("AB", readings, rivals, samples, strict=True)
        if len(of_side) > 1
    ]
    return Understanding(readings, tuple(doubts))


def as_ages(field: Field, samples: Sequence[Sample]) -> Understanding:
    aged = [sample.having(_AGES) > 0.5 for sample in samples]
    if all(aged):
        raise InputError(
            f"{field.name} has an age_on, but holds ages and no births. Leave the key out: ages that were "
            "taken some years apart are allowed for."
        )
    day = int(str(field.age_on).replace("-", ""))
    return _with_numbers(field, samples, aged, age_on=day, last_year=day // 10_000)


def _with_numbers(
    field: Field, samples: Sequence[Sample], numeric: Sequence[bool], **how: Any
) -> Understanding:
    """The dates of one file become the numbers that the other has."""
    nothing, numbers = Sample(pa.array([], TEXT), np.zeros(0)), Reading("number", field.missing)
    dated = [nothing if is_numeric else sample for sample, is_numeric in zip(samples, numeric, strict=True)]
    found = _as_dates(replace(field, kind="date"), dated, Understanding((numbers, numbers)))
    a, b = (numbers if numeric[side] else replace(found.readings[side], **how) for side in (0, 1))
    return replace(found, readings=(a, b))


def _as_dates(field: Field, samples: Sequence[Sample], otherwise: Understanding) -> Understanding:
    stated = field.kind == "date" or any(field.date_format)
    dated = max(sample.having(BEYOND_A_YEAR) for sample in samples)
    if not stated and dated < 1 - MOST:
        return otherwise
    rivals, undated, counted = [], [], []
    plainly = Reading("date", field.missing)
    for side, sample, given in zip("AB", samples, field.date_format, strict=True):
        formats = [given] if given else [*ORDERS, *COMPACT]
        if numbered := sample.having(DAY_NUMBER) > SOME and any(
            sample.share(
                pc.and_(possible(sample.read(plainly)), pc.match_substring_regex(sample.text, BEYOND_A_YEAR))
            )
            > 1 - MOST
            for sample in samples
        ):
            counted.append(side)
        as_stored = replace(
            plainly, day_numbers=numbered, months=_months(sample), local_midnights=_are_midnights(sample)
        )
        options = [replace(as_stored, date_format=spelling) for spelling in formats]
        fitting, fit = sample.best(options)
        if given and fit < MOST:
            misfit = sample.text.filter(pc.invert(possible(sample.read(fitting[0]))))[0].as_py()
            raise InputError(
                f"the date_format {given!r} does not fit {1 - fit:.0%} of {field.name} in {side}, such as "
                f"{misfit!r}. Correct it, give one format for each file, or list such values under `missing`."
            )
        if fit < MOST:
            undated.append(side)
        rivals.append(fitting)
    doubts = [
        Caution(
            "unclear_values",
            f"most values of {field.name} in {side} do not read as dates.",
            "Give a date_format in a [[field]] table of a job file.",
        )
        for side in undated
        if stated or (len(undated) == 1 and all(len(sample.text) for sample in samples))
    ]
    found = _settled(field, rivals, samples) if stated or not undated else otherwise
    doubts += [
        Caution(
            "unclear_values",
            f"values of {field.name} in {side} were read as a spreadsheet's day numbers, counted from 1900.",
            "If they count from another day, as those of SAS and Stata do, save them as dates.",
        )
        for side in (counted if found.readings[0].form == "date" else ())
    ]
    return replace(found, doubts=(*found.doubts, *doubts))


def _doubt(sample: Sample, readings: Sequence[Reading], finding: str, cure: str) -> Caution:
    """A warning of values that these readings read differently; a note, if those are only a few strays."""
    first, *others = map(sample.read, readings)
    at_stake = max(sample.share(pc.not_equal(first, other).fill_null(False)) for other in others)
    return Caution("unclear_values", finding, cure if at_stake > SOME else "")


def _months(sample: Sample) -> Months:
    """The names of its months, if they are not English. Only then is the search of all languages worth it."""
    if sample.having(NAMED_MONTH) < 1 - MOST:
        return ()
    words = frozenset(pc.extract_regex(sample.text, NAMED_MONTH).drop_null().field("month").to_pylist())
    return () if are_english(words) or len(words) > _MOST_MONTH_NAMES else translated(words)


def _are_midnights(sample: Sample) -> bool:
    """Whether most are times in the evening, and only the few to which one place's clocks were ever set."""
    if sample.having(EVENING) < 0.5:
        return False
    times = pc.extract_regex(sample.text, EVENING).drop_null().field("time")
    return pc.count_distinct(times).as_py() <= min(_MOST_OFFSETS, len(times) / 3)


def _settled(field: Field, rivals: Sequence[Sequence[Reading]], samples: Sequence[Sample]) -> Understanding:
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
    for side, reading, of_side, sample, two_digits in zip(
        "AB", readings, rivals, samples, short, strict=True
    ):
        if len(of_side) > 1:
            doubts.append(
                _doubt(
                    sample,
                    of_side,
                    f"the dates of {field.name} in {side} could be day-first or month-first, and "
                    f"were read {COMPACT.get(reading.date_format, reading.date_format)}.",
                    'Say which in a job file: a [[field]] table with date_format = "%d/%m/%Y" or "%m/%d/%Y".',
                )
            )
        if reading.local_midnights:
            doubts.append(
                Caution(
                    "unclear_values",
                    f"the times of {field.name} in {side} look like local midnights stored in "
                    "UTC, so each was read as the next day.",
                    "If that is wrong, save them as dates.",
                )
            )
        if two_digits:
            doubts.append(
                _doubt(
                    sample,
                    [reading, replace(reading, last_year=reading.last_year - 100)],
                    f"the dates of {field.name} in {side} have years of two digits, so their "
                    "century is a guess.",
                    "Save them with four.",
                )
            )
    return Understanding(readings, tuple(doubts))


def _busiest_century(reading: Reading, sample: Sample) -> int:
    """The last of the hundred years that hold most of the dates."""
    dates = sample.read(reading)
    dates = dates.filter(pc.and_(possible(dates), pc.greater_equal(dates, "1100").fill_null(False)))
    if not len(dates):
        return reading.last_year
    years = np.asarray(pc.utf8_slice_codeunits(dates, 0, 4).cast(pa.int64()))
    return int(np.convolve(np.bincount(years), np.ones(100, np.int64)).argmax())


def _meeting(rivals: Sequence[Sequence[Reading]], samples: Sequence[Sample]) -> tuple[Reading, Reading]:
    """The readings under which the two files share most values; of equals, the first."""

    def shared(pair: tuple[Reading, Reading]) -> int:
        a, b = (sample.read(reading).drop_null() for reading, sample in zip(pair, samples, strict=True))
        return pc.is_in(a, b).true_count

    pairs = list(product(rivals[0], rivals[1]))
    return max(pairs, key=shared) if len(pairs) > 1 else pairs[0]
