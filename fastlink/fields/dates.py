"""Dates as people write them. Patterns do the work of strptime, which refuses partial dates and typos."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import OptionError
from fastlink.read.cells import TEXT, joined, rewrite
from fastlink_kernels.jit import Array

DAY_FIRST, MONTH_FIRST = "day first", "month first"
ORDERS = (DAY_FIRST, MONTH_FIRST)
# A column needs such values to be one of dates, since bare years are numbers.
BEYOND_A_YEAR = r"\d{7}|\d[-/?x]|\d[. ]+\d+[. ]+\d|[a-z].*\d\d$|^\d\d?\W*[^\x00-\x7f]{3}.*\d\d$"
DAY_NUMBER = r"^([1-6]\d{4}|[3-9]\d{3}|2[1-9]\d\d)([.,]\d+)?$"
# Midnight east of Greenwich, as it is stored in UTC. Noon is left alone, being a way to avoid that.
EVENING = r"^\d{4}-\d\d-\d\d[t ](?P<time>(?:1[3-9]|2[0-3]):\d\d)"
_DAY_NUMBER_OF_1970 = 25_569
_POSSIBLE = r"^(0000|1\d{3}|20\d\d)(0\d|1[012])([012]\d|3[01])$"
YEARS = (1000, 2700)  # of any calendar in use

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR, _SHORT_YEAR = r"(?P<year>\d{4}|[-?x]{4})", r"(?P<year>\d{4}|[-?x]{4}|\d\d)"
_MONTH, _DAY = (rf"(?P<{part}>\d\d?|[-?x]{{2}})" for part in ("month", "day"))
_MM, _DD = (rf"(?P<{part}>\d\d|[-?x]{{2}})" for part in ("month", "day"))
_NAME = rf"(?P<month>{'|'.join(MONTHS)})[a-z]*\.?"
_NO_MONTH, _NO_DAY, _BREAK = "(?P<month>)", "(?P<day>)", "(?:[-/.] ?| )"
_TIME = r"[t :,]+\d\d?:\d\d[\d:.]* ?(?:[ap]m)? ?(?:z|utc|[+-][\d:]+)?$"

_UNAMBIGUOUS = (
    f"{_YEAR}{_BREAK}{_MONTH}{_BREAK}{_DAY}",
    f"{_YEAR}{_MM}{_DD}",
    f"{_YEAR}{_NO_MONTH}{_NO_DAY}",
    f"{_YEAR}[-/]{_MONTH}{_NO_DAY}",
    f"{_MONTH}[-/]{_YEAR}{_NO_DAY}",
    f"{_DAY}(?:st|nd|rd|th)?{_BREAK}?{_NAME},?{_BREAK}?{_SHORT_YEAR}",
    f"{_NAME} (?:{_DAY}(?:st|nd|rd|th)?,? )?{_YEAR}",
)
_SEPARATED = {
    DAY_FIRST: f"{_DAY}{_BREAK}{_MONTH}{_BREAK}{_SHORT_YEAR}",
    MONTH_FIRST: f"{_MONTH}{_BREAK}{_DAY}{_BREAK}{_SHORT_YEAR}",
}
# Eight bare digits fit any order, so these come into play only as a format of their own.
COMPACT = {"%d%m%Y": DAY_FIRST, "%m%d%Y": MONTH_FIRST}
_DIRECTIVES = {"%Y": _YEAR, "%y": r"(?P<year>\d\d)", "%m": _MONTH, "%d": _DAY, "%b": _NAME, "%B": _NAME}


def read_dates(text: pa.Array, date_format: str, last_year: int) -> pa.Array:
    """Each value as YYYYMMDD, with zeros for unknown parts; null where it is no date.

    `date_format` is one of ORDERS or is written as for strptime. A year of two digits falls in the hundred
    years that end with `last_year`.
    """
    text = pc.replace_substring_regex(text, rf"{_TIME}|^(\d+)\.0+$", r"\1")
    dates = pa.nulls(len(text), TEXT)
    for pattern in (_SEPARATED.get(date_format) or _pattern(date_format), *_UNAMBIGUOUS):
        here = pc.and_(dates.is_null(), pc.match_substring_regex(text, f"^{pattern}$"))
        if here.true_count:
            parts = pc.extract_regex(text.filter(here), f"^{pattern}$")
            dates = pc.replace_with_mask(dates, here, _assembled(parts, last_year))
    return dates


def after_evenings(text: pa.Array) -> pa.Array:
    """Each time in the evening becomes the next day."""

    def next_days(times: pa.Array) -> pa.Array:
        days = pc.strptime(pc.utf8_slice_codeunits(times, 0, 10), "%Y-%m-%d", "s", error_is_null=True)
        later = pc.add(days.cast(pa.date32()).cast(pa.int32()), pa.scalar(1, pa.int32()))
        return pc.coalesce(later.cast(pa.date32()).cast(TEXT), times)

    return rewrite(text, pc.match_substring_regex(text, EVENING), next_days)


def from_day_numbers(text: pa.Array) -> pa.Array:
    """A spreadsheet's counts of days become YYYY-MM-DD. Those that could be years stay."""

    def dated(counts: pa.Array) -> pa.Array:
        days = pc.floor(pc.replace_substring(counts, ",", ".").cast(pa.float64())).cast(pa.int32())
        return pc.subtract(days, pa.scalar(_DAY_NUMBER_OF_1970, pa.int32())).cast(pa.date32()).cast(TEXT)

    return rewrite(text, pc.match_substring_regex(text, DAY_NUMBER), dated)


def as_part(text: pa.Array) -> pa.Array:
    """Days, months or years, spelt so that they can be joined into dates, though some be empty."""
    text = pc.replace_substring_regex(text, r"\.0+$|^(0+|-\d+)$", "")
    unknown = "????" if pc.match_substring_regex(text, r"^\d{4}$").true_count else "??"
    return pc.if_else(pc.equal(text, ""), unknown, text)


def month_numbers(text: pa.Array) -> pa.Array:
    """Null where the text starts with no month's name."""
    return pc.add(pc.index_in(pc.utf8_slice_codeunits(text, 0, 3), pa.array(MONTHS, TEXT)), 1)


def ages(births: Array, day: int) -> Array:
    """In whole years. All are numbers YYYYMMDD; an unknown month or day is taken to be in the middle."""
    month, of_month = births // 100 % 100, births % 100
    birthday = np.where((of_month < 1) | (of_month > 31), 16, of_month) + 100 * month
    birthday = np.where((month < 1) | (month > 12), 701, birthday)
    return day // 10_000 - births // 10_000 - (birthday > day % 10_000)


def possible(dates: pa.Array) -> pa.Array:
    """Which could be real. A number that only looks like a date seldom passes."""
    return pc.match_substring_regex(dates, _POSSIBLE).fill_null(False)


def _pattern(date_format: str) -> str:
    # The time of day is cut from the values, and so from their format.
    pieces = re.findall("%?.", re.sub("[T :,]*%[HI].*", "", date_format))
    pattern = "".join(_DIRECTIVES.get(piece, re.escape(piece.lower())) for piece in pieces)
    parts = re.findall(r"<(\w+)>", pattern)
    if "year" not in parts or len(set(parts)) < len(parts) or "%" in pattern:
        raise OptionError(
            f"cannot use the date_format {date_format!r}. Write the year as %Y or %y, the month as %m, %b or "
            '%B and the day as %d, each at most once, as in "%d/%m/%Y".'
        )
    # Without separators, only the first part may have lost its zero.
    pattern = pattern.replace(f"){_MONTH}", f"){_MM}").replace(f"){_DAY}", f"){_DD}")
    return pattern + ("" if "month" in parts else _NO_MONTH) + ("" if "day" in parts else _NO_DAY)


def _assembled(parts: pa.StructArray, last_year: int) -> pa.Array:
    def in_century(years: pa.Array) -> pa.Array:
        late = pc.greater(years.cast(pa.int64()), last_year % 100)
        return joined(pc.subtract(last_year // 100, late.cast(pa.int64())).cast(TEXT), years)

    year, month, day = (pc.utf8_trim(parts.field(part), "-?x") for part in ("year", "month", "day"))
    year = rewrite(year, pc.equal(pc.binary_length(year), 2), in_century)
    month = rewrite(month, pc.ascii_is_alpha(month), lambda names: month_numbers(names).cast(TEXT))
    return joined(pc.utf8_lpad(year, 4, "0"), pc.utf8_lpad(month, 2, "0"), pc.utf8_lpad(day, 2, "0"))
