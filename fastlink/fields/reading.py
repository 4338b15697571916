"""How one file spells a field. Applying a Reading is pure, so it can be done to any part of a file."""

from dataclasses import dataclass, replace
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.dates import DAY_FIRST, after_evenings, ages, from_day_numbers, read_dates
from fastlink.fields.months import Months, in_english
from fastlink.fields.numbers import read_numbers
from fastlink.job.settings import Codes
from fastlink.read.cells import TEXT, as_text, rewrite

# Gaps among numbers or dates only: Null is also a surname, and NA a province.
GAP = r"^([[:punct:] –—]*|n[./]?a\.?|<na>|nan|nat|null|none|\\n|unknown|missing)$"
PHONE = r"^\+?[\d ()./-]{7,24}$"
BETWEEN_ITEMS = r"\s*[;|]\s*"
_FORMULA_ERRORS = r"^#(n/a|name\?|(div/0|null|num|ref|value)!)$"  # of a spreadsheet: gaps in text too


@dataclass(frozen=True)
class Reading:
    form: str = "text"  # or "number", "date", "list", or "label" for what stays as typed
    missing: tuple[str, ...] = ()  # the user's markers
    decimal_mark: str = "."
    date_format: str = DAY_FIRST  # see read_dates
    last_year: int = 2029  # likewise; the default is that of spreadsheets
    width: int | None = None  # whole numbers amid text are padded or stripped to this; None keeps them
    as_name: bool = False  # letters lose their accents
    turned: bool = False  # and `doe, john` is read as `john doe`
    last_digits: int = 0  # of a phone number, without its country's code; 0 if it is none
    codes: Codes = ()
    day_numbers: bool = False  # whether some dates are a spreadsheet's
    months: Months = ()  # if they are not named in English
    local_midnights: bool = False  # whether its times are those, in UTC
    as_year: bool = False  # a date is read as its year, since the other file has no more
    age_on: int = 0  # YYYYMMDD; if given, a date is read as the age on that day

    @property
    def result(self) -> str:
        """The form of the values that it gives."""
        return "number" if self.age_on or self.as_year else self.form

    def apply(self, values: pa.Array) -> pa.Array:
        """The canonical spelling of each value, whatever its type. A missing one is the empty string.

        Text is composed, in lower case, with one space for each run of punctuation. A number is its shortest
        decimal. A date is YYYYMMDD, with zeros for the parts that are not known. A stray value among numbers
        or dates is spelt as text. Codes with leading zeros, such as postcodes, are text.
        """
        if self.form == "label":
            typed = pc.utf8_trim_whitespace(as_text(values))
            if not self.missing:
                return typed
            return pc.if_else(pc.equal(_without_markers(plain(typed), self.missing), ""), "", typed)
        spelt = self.canonical(tidy(values, self.missing, self.codes))
        if self.missing and self.form != "text":
            markers = self.canonical(plain(pa.array(self.missing, TEXT)))
            spelt = pc.if_else(pc.is_in(spelt, markers), "", spelt)
        return spelt if self.result == self.form else self._in_years(spelt)

    def _in_years(self, dates: pa.Array) -> pa.Array:
        """What is no date, or has no year, becomes a gap."""
        dated = pc.match_substring_regex(dates, r"^[12]\d{7}$")
        days = pc.if_else(dated, dates, "0").cast(pa.int64()).to_numpy()
        years = ages(days, self.age_on) if self.age_on else days // 10_000
        return pc.if_else(dated, pa.array(years).cast(TEXT), "")

    def parse(self, text: pa.Array) -> pa.Array:
        """Plain text as numbers or dates, and null where it is neither."""
        if self.form == "number":
            return read_numbers(text, self.decimal_mark)
        if self.day_numbers:
            text = from_day_numbers(text)
        if self.months:
            text = in_english(text, self.months)
        if self.local_midnights:
            text = after_evenings(text)
        return read_dates(text, self.date_format, self.last_year)

    def _national(self, phones: pa.Array) -> pa.Array:
        """Only a number that starts with a country's code loses any digit but a leading zero."""
        digits = digits_of(phones)
        abroad = pc.utf8_slice_codeunits(digits, -self.last_digits)
        return pc.utf8_ltrim(pc.if_else(pc.starts_with(phones, "+"), abroad, digits), "0")

    def canonical(self, text: pa.Array) -> pa.Array:
        """Tidy text in its canonical spelling. A kind with a spelling of its own overrides this."""
        if self.form == "list":
            lists = pc.split_pattern_regex(text, BETWEEN_ITEMS)
            items = pc.replace_substring(replace(self, form="text").canonical(lists.flatten()), " ", "")
            joined = pc.binary_join(type(lists).from_arrays(lists.offsets, items), pa.scalar(" ", TEXT))
            return _words(joined)
        if self.last_digits:
            return _words(rewrite(text, pc.match_substring_regex(text, PHONE), self._national))
        if self.as_name:
            text = rewrite(text, pc.invert(pc.string_is_ascii(text)), _unaccented)
            return _words(rewrite(text, pc.match_substring(text, ","), _turned) if self.turned else text)
        if self.form == "text" and self.width is None:
            # A long identifier that went through a column of floats has gained a decimal.
            return _words(pc.replace_substring_regex(text, r"^(\d{5,})[.,]00?$", r"\1"))
        if self.form == "text":
            return _words(_padded(text, self.width or 0))
        parsed = self.parse(text)
        if self.form == "number" and parsed.null_count:  # one of several files may have the other mark
            parsed = pc.coalesce(parsed, read_numbers(text, "," if self.decimal_mark == "." else "."))
        if self.form == "date":
            parsed = pc.replace_substring(parsed, "00000000", "")
        strays = parsed.is_null()
        return rewrite(
            parsed.fill_null(text), strays, lambda stray: _words(pc.replace_substring_regex(stray, GAP, ""))
        )


def plain(values: pa.Array) -> pa.Array:
    """Text that is composed, trimmed and in lower case."""

    def caseless(text: pa.Array) -> pa.Array:
        # Old versions of pc.utf8_normalize decompose, whatever form is asked for.
        text = pa.array([normalize("NFKC", value) for value in text.to_numpy(zero_copy_only=False)], TEXT)
        # By way of capitals, so that ς meets σ and ı meets I.
        lower = pc.utf8_lower(pc.utf8_upper(text))
        return pc.replace_substring(lower, "ß", "ss")

    text = pc.ascii_lower(as_text(values))
    return pc.utf8_trim_whitespace(rewrite(text, pc.invert(pc.string_is_ascii(text)), caseless))


def _without_markers(text: pa.Array, markers: tuple[str, ...]) -> pa.Array:
    text = rewrite(
        text, pc.starts_with(text, "#"), lambda odd: pc.replace_substring_regex(odd, _FORMULA_ERRORS, "")
    )
    if not markers:
        return text
    marked = pc.is_in(_padded(text, 0), _padded(plain(pa.array(markers, TEXT)), 0))
    return pc.if_else(marked, "", text)


def tidy(values: pa.Array, markers: tuple[str, ...], codes: Codes) -> pa.Array:
    """Plain text, with the user's markers made gaps and the codes replaced."""
    text = _without_markers(plain(values), markers)
    return plain(recoded(text, codes)) if codes else text


def as_codes(values: pa.Array) -> pa.Array:
    """As a table of codes looks them up: `M` is `m`, and `01` and `1.0` are `1`."""
    return _padded(plain(values), 0)


def recoded(text: pa.Array, codes: Codes) -> pa.Array:
    if not codes:
        return text
    old, new = (pa.array(column, TEXT) for column in zip(*codes, strict=True))
    return pc.coalesce(new.take(pc.index_in(as_codes(text), as_codes(old))), text)


def digits_of(phones: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(phones, r"\.0$|\D", "")  # it may have been saved as a float


def _unaccented(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(pc.utf8_normalize(text, "NFD"), r"[\x{300}-\x{36f}]", "")


def _turned(names: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(names, r"^([^,]*),(.*)$", r"\2 \1")


def _padded(text: pa.Array, width: int) -> pa.Array:
    whole = r"^0*(\d+)(?:[.,]00?)?$"
    return rewrite(
        text,
        pc.match_substring_regex(text, whole),
        lambda numbers: pc.utf8_lpad(pc.replace_substring_regex(numbers, whole, r"\1"), width, "0"),
    )


def _words(text: pa.Array) -> pa.Array:
    def spaced(rough: pa.Array) -> pa.Array:
        # Unicode's classes take milliseconds to compile, on every call.
        between = r"[^\pL\pN\pM]+" if pc.string_is_ascii(rough).false_count else "[^a-z0-9]+"
        return pc.utf8_trim(pc.replace_substring_regex(rough, between, " "), " ")

    def tidied(rough: pa.Array) -> pa.Array:  # matching is several times as quick as replacing
        return rewrite(rough, pc.invert(pc.match_substring_regex(rough, "^[a-z0-9]+( [a-z0-9]+)*$")), spaced)

    return rewrite(text, pc.invert(pc.ascii_is_alnum(text)), tidied)
