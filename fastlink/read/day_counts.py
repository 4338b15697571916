"""SAS, SPSS and Stata keep a date as a count since some origin, and only its display format says so.

pyreadstat converts a short list of formats, and adding to that list would change it for the whole process.
"""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.read.cells import TEXT, as_text, joined
from fastlink_kernels.jit import Array

_DAY = 86_400_000_000  # microseconds
_FIRST, _END = np.datetime64("0001-01-01"), np.datetime64("10000-01-01")
_MOST_YEARS = 20_000  # keeps the sums within 64 bits


@dataclass(frozen=True)
class Count:
    shown: str  # "duration", "time", "moment", "day" or "month"
    unit: str  # as numpy calls it, or "week" for Stata's
    step: int = 1  # units
    origin: str = "1960-01-01"

    def text(self, numbers: pa.Array) -> pa.Array:
        """A count that is no date, such as 99999999 for unknown, stays a number."""
        counts = numbers.cast(pa.float64()).to_numpy(zero_copy_only=False) * self.step
        near = abs(counts) < _MOST_YEARS * {"us": 365 * _DAY, "D": 365, "week": 52, "M": 12}[self.unit]
        moments = self._moments(np.where(near, counts, 0))
        dated = near & (moments >= _FIRST) & (moments < _END)
        return pc.if_else(dated, self._spelt(pa.array(moments, mask=~dated)), as_text(numbers))

    def _moments(self, counts: Array) -> Array:
        whole = (counts.round() if self.unit == "us" else np.floor(counts)).astype(np.int64)
        if self.unit == "week":  # each year has 52, and the first starts on 1 January
            years = np.datetime64(self.origin).astype("M8[Y]") + whole // 52
            return (years.astype("M8[D]") + whole % 52 * 7).astype("M8[us]")
        return (np.datetime64(self.origin).astype(f"M8[{self.unit}]") + whole).astype("M8[us]")

    def _spelt(self, moments: pa.Array) -> pa.Array:
        if self.shown == "duration":  # as a time of day, but that its hours go on, and may be negative
            counts = pc.subtract(moments, pa.scalar(np.datetime64(self.origin, "us"))).cast(pa.int64())
            hours = pc.utf8_lpad(pc.divide(pc.abs(counts), _DAY // 24).cast(TEXT), 2, "0")
            clock = pc.abs(counts).cast(moments.type).cast(pa.time64("us")).cast(TEXT)
            signs = pc.if_else(pc.less(counts, 0), "-", "").cast(TEXT)
            return joined(signs, hours, pc.utf8_slice_codeunits(clock, 2))
        if self.shown == "time":
            return moments.cast(pa.time64("us")).cast(TEXT)
        if self.shown == "moment":
            return as_text(moments)
        return pc.utf8_slice_codeunits(moments.cast(TEXT), 0, 7 if self.shown == "month" else 10)


def _named(names: str) -> str:
    """SAS and SPSS follow a name with its width and decimals."""
    return rf"(?i)({names})\d*\.?\d*"


# SAS's European formats also come with a language in place of EUR.
_SAS = {
    _named(
        "DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|(WEEK|WORD)DAT[EX]|(YY)?WEEK[UVW]"
        "|JULIAN|JULDAY|PDJUL[GI]|DAY|WEEKDAY|DOWNAME|MONTH|MONNAME|QTRR?|YEAR|NENGO|MINGUO|H(EB)?DATE"
        "|(B|E|IS|ND)8601DA|NLDATE[A-Z]*|[A-Z]{3}DF(DD|DE|DN|DWN|MN|MY|WDX|WKX)"
    ): Count("day", "D"),
    _named(
        "DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(B|E|IS|ND)8601(D[NTXZ]|LX)|NLDATM[A-Z]*"
        "|[A-Z]{3}DFDT"
    ): Count("moment", "us", 10**6),
    _named("TIME|HHMM"): Count("duration", "us", 10**6),
    _named("TIMEAMPM|TOD|(B|E|IS|ND)8601(TM|TX|TZ|LZ)|NLTIM(E|AP)"): Count("time", "us", 10**6),
}
_SPSS = {
    _named("[AEJS]?DATE|MOYR|QYR|WKYR"): Count("day", "us", 10**6, "1582-10-14"),
    _named("DATETIME|YMDHMS"): Count("moment", "us", 10**6, "1582-10-14"),
    _named("D?TIME"): Count("duration", "us", 10**6),
}
# %ty is the year itself.
_STATA = {
    "%-?t?d.*": Count("day", "D"),
    "%-?t[cC][Hh]{2}[HhMmSsAaPp:._]*": Count("time", "us", 1000),
    "%-?t[cC].*": Count("moment", "us", 1000),
    "%-?tw.*": Count("day", "week"),
    "%-?tm.*": Count("month", "M"),
    "%-?tq.*": Count("month", "M", 3),
    "%-?th.*": Count("month", "M", 6),
}
_FORMATS = {"SAS": _SAS, "SAS transport": _SAS, "SPSS": _SPSS, "Stata": _STATA}


def count_of(package: str, display: str) -> Count | None:
    """What a number with this display format counts, if it is a date or a time."""
    return next((meaning for form, meaning in _FORMATS[package].items() if re.fullmatch(form, display)), None)
