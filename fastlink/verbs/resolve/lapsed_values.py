"""What a comparison learned may quote records, as a placeholder does. It lapses with the last of them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.columns import encode
from fastlink.fields.reading import as_codes
from fastlink.job.checks import Options
from fastlink.job.parse import parse_job
from fastlink.read.cells import TEXT
from fastlink.read.records import TextRecords
from fastlink.run.register import Comparison, Sources, as_text_records
from fastlink.verbs.resolve.holdings import Holdings

# Something that a record has: ("value", field, text), ("word", text), or ("code", "a" or "b", column, text).
_Quote = tuple[str, ...]
_CODES = (("codes_a", "a", "b"), ("codes_b", "b", "a"))  # each with its file, and that of its meanings


def without_lapsed_values(holdings: Holdings, sources: Sources, comparison: Comparison) -> Comparison:
    """The comparison, with no learned value that only withdrawn or replaced records had."""
    held = [holdings.sources[name] for name in sources]
    if not comparison.job or not any(source.has_lost_values for source in held):
        return comparison
    count = max(len(source.sizes) for source in held)
    pieces = (islice(cycle(source.ranges.part("records")), count) for source in held)
    tasks = holdings.scheduler.map("quotes", quotes_borne, *pieces, options=comparison.job)
    borne = {quote for quotes in holdings.scheduler.values(tasks) for quote in quotes}
    return replace(comparison, job=still_borne(comparison.job, borne))


def quotes_borne(a: pa.Table, b: pa.Table, options: dict[str, Any]) -> list[_Quote]:
    """What the options quote, and some of these records have."""
    files = {"a": as_text_records(a), "b": as_text_records(b)}
    return [*_values_borne(files, options), *_codes_borne(files, options)]


def _values_borne(files: dict[str, TextRecords], options: dict[str, Any]) -> Iterator[_Quote]:
    placeholders = {item for placeholder in options.get("placeholders", ()) for item in placeholder.items()}
    forms = {word for pair in options.get("short_forms", ()) for word in pair}
    for field in parse_job(Options(options)).on or ():
        quoted = [value for name, value in placeholders if name == field.name]
        if not quoted and not forms:
            continue
        values = encode(files["a"], files["b"], field).values
        words = pc.split_pattern(values, " ").flatten()
        for value in quoted:
            if _has(words, value[1:-1]) if value[0] == "*" else _has(values, value):
                yield "value", field.name, value
        quoted_forms = pa.array(sorted(forms), TEXT)
        is_borne = pc.is_in(quoted_forms, pa.concat_arrays([values, words]))
        yield from (("word", word) for word in quoted_forms.filter(is_borne).to_pylist())


def _has(texts: pa.Array, text: str) -> bool:
    return pc.index(texts, text).as_py() >= 0


def _codes_borne(files: dict[str, TextRecords], options: dict[str, Any]) -> Iterator[_Quote]:
    for table in options.get("field", ()):
        for key, of_codes, of_meanings in (codes for codes in _CODES if codes[0] in table):
            for file, texts in ((of_codes, list(table[key])), (of_meanings, list(table[key].values()))):
                cells = as_codes(files[file].source.distinct(table[file])[0])
                quoted = pa.array(texts, TEXT)
                borne = quoted.filter(pc.is_in(as_codes(quoted), cells))
                yield from (("code", file, table[file], text) for text in borne.to_pylist())


def still_borne(options: dict[str, Any], borne: set[_Quote]) -> dict[str, Any]:
    """The options, without whatever quotes something that is not `borne`."""
    kept = dict(options)
    if "placeholders" in options:
        kept["placeholders"] = [
            placeholder
            for placeholder in options["placeholders"]
            if all(("value", name, value) in borne for name, value in placeholder.items())
        ]
    if "short_forms" in options:
        kept["short_forms"] = [
            pair for pair in options["short_forms"] if all(("word", word) in borne for word in pair)
        ]
    if "field" in options:
        kept["field"] = [_with_borne_codes(table, borne) for table in options["field"]]
    return kept


def _with_borne_codes(table: dict[str, Any], borne: set[_Quote]) -> dict[str, Any]:
    """A [[field]] table with the codes that their file still has, and whose meaning the other has."""
    kept = dict(table)
    for key, of_codes, of_meanings in (codes for codes in _CODES if codes[0] in table):
        kept[key] = {
            code: meaning
            for code, meaning in table[key].items()
            if ("code", of_codes, table[of_codes], code) in borne
            and (not meaning or ("code", of_meanings, table[of_meanings], meaning) in borne)
        }
    return kept
