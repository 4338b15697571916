"""What a comparison learned may quote records, as a placeholder does. It lapses with the last of them."""

from dataclasses import replace
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.columns import encode
from fastlink.fields.reading import as_codes
from fastlink.job.checks import Options
from fastlink.job.parse import parse_job
from fastlink.read.cells import TEXT
from fastlink.read.records import TextRecords
from fastlink.run.register import Register, as_text_records
from fastlink.verbs.resolve.intake import Changed


def without_lapsed_values(register: Register, changed: Changed) -> Register:
    """The register, with no learned value that only withdrawn or replaced records had."""
    people = register.people
    left = {
        name
        for name, ids in changed.items()
        if pc.any(pc.is_in(people["id"].filter(pc.equal(people["source"], name)), ids)).as_py()
    }
    comparisons = dict(register.comparisons)
    for names, comparison in register.comparisons.items():
        if comparison.job and left.intersection(names):
            files = [as_text_records(register.sources[name]) for name in names]
            comparisons[names] = replace(comparison, job=_still_borne(comparison.job, files))
    return replace(register, comparisons=comparisons)


def _still_borne(options: dict[str, Any], files: list[TextRecords]) -> dict[str, Any]:
    fields = {field.name: field for field in parse_job(Options(options)).on or ()}

    @cache
    def values(name: str) -> pa.Array:
        return encode(files[0], files[1], fields[name]).values

    def has_word(name: str, word: str) -> bool:
        return pc.index(pc.split_pattern(values(name), " ").flatten(), word).as_py() >= 0

    def has_value(name: str, value: str) -> bool:
        if name not in fields:
            return False
        return has_word(name, value[1:-1]) if value[0] == "*" else pc.index(values(name), value).as_py() >= 0

    kept = dict(options)
    if "placeholders" in options:
        kept["placeholders"] = [
            placeholder
            for placeholder in options["placeholders"]
            if all(has_value(name, value) for name, value in placeholder.items())
        ]
    if "short_forms" in options:
        names = [name for name, field in fields.items() if field.kind == "words"]
        kept["short_forms"] = [
            pair
            for pair in options["short_forms"]
            if all(any(has_word(name, word) for name in names) for word in pair)
        ]
    if "field" in options:
        kept["field"] = [_with_borne_codes(table, files) for table in options["field"]]
    return kept


def _with_borne_codes(table: dict[str, Any], files: list[TextRecords]) -> dict[str, Any]:
    """A [[field]] table with the codes that their file still has, and whose meaning the other has."""
    kept = dict(table)
    for side, key in enumerate(("codes_a", "codes_b")):
        if key in table:
            olds, news = (
                as_codes(files[file].source.distinct(table["ab"[file]])[0]) for file in (side, 1 - side)
            )
            codes, meanings = (
                as_codes(pa.array(list(texts), TEXT)) for texts in (table[key], table[key].values())
            )
            borne = pc.and_(pc.is_in(codes, olds), pc.or_(pc.is_in(meanings, news), pc.equal(meanings, "")))
            kept[key] = dict(
                entry
                for entry, is_borne in zip(table[key].items(), borne.to_pylist(), strict=True)
                if is_borne
            )
    return kept
