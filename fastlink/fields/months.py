"""The names of months in other languages than English, from Babel's copy of the Unicode locale data."""

from collections.abc import Collection
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.dates import MONTHS
from fastlink.read.cells import TEXT, joined, rewrite

# A day, a word and a year, as in `7-ene-1961` and `7 de enero de 1961`.
NAMED_MONTH = r"^(?P<day>\d\d?)[-/. ]*(?:de )?(?P<month>[^-/.,\s\d]{3,})[-/., ]*(?:de )?(?P<year>\d\d|\d{4})$"

Months = tuple[tuple[str, str], ...]  # words, each with the month's English name in three letters


def are_english(words: Collection[str]) -> bool:
    return all(word[:3] in MONTHS for word in words)


@cache
def translated(words: frozenset[str]) -> Months:
    """The months that these words name, in the language that has most of them."""
    from babel import Locale, localedata

    best: dict[str, str] = {}
    for language in sorted(name for name in localedata.locale_identifiers() if name.isalpha()):
        spellings = [
            (name.lower().rstrip("."), MONTHS[number - 1])
            for context in Locale(language).months.values()
            for width in ("wide", "abbreviated")
            for number, name in context[width].items()
            if number <= len(MONTHS)
        ]
        meanings = {
            word: {month for name, month in spellings if name.startswith(word)} for word in sorted(words)
        }
        found = {word: months.pop() for word, months in meanings.items() if len(months) == 1}
        best = max(best, found, key=len)
        if len(best) == len(words):
            break
    return tuple(best.items())


def in_english(text: pa.Array, months: Months) -> pa.Array:
    def renamed(dates: pa.Array) -> pa.Array:
        day, word, year = pc.extract_regex(dates, NAMED_MONTH).flatten()
        words, names = (pa.array(column, TEXT) for column in zip(*months, strict=True))
        return joined(day, "-", pc.coalesce(names.take(pc.index_in(word, words)), word), "-", year)

    return rewrite(text, pc.match_substring_regex(text, NAMED_MONTH), renamed)
