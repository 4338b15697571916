"""Which fields a job compares."""

from collections.abc import Sequence

import numpy as np

from fastlink.errors import InputError, OptionError
from fastlink.fields.columns import Column, check_field_count
from fastlink.job.settings import Field, Job
from fastlink.read.source import Source

_SAMPLE = 200
_MOSTLY = 0.8
_FEWEST_VALUES = 10  # a part with fewer, such as a title or a state, is too little to stand for the whole


def check_ignored(job: Job, sources: Sequence[Source]) -> None:
    for name in job.ignore:
        if not (
            any(source.find(name) for source in sources) or name in {field.name for field in job.declared}
        ):
            which = "the file does not have" if job.within else "neither file has"
            raise OptionError(f"--ignore names {name!r}, which {which}. Check its spelling.")


def choose_fields(job: Job, a: Source, b: Source, id_columns: Sequence[str | None]) -> list[Field]:
    """Those of --on; else every shared column and declared field, but the id and the ignored ones."""
    check_ignored(job, (a, b))
    if job.on is not None:
        fields = [field for field in job.on if field.name not in job.ignore]
    else:
        declared = {a.find(field.a) for field in job.declared}
        shared = [header for header in a.headers if b.find(header) and header not in declared]
        left_out = [
            {source.find(name) for name in (*job.ignore, id_column) if name} - {None}
            for source, id_column in zip((a, b), id_columns, strict=True)
        ]
        fields = [
            field
            for field in (*(Field(header, header, header) for header in shared), *job.declared)
            if field.name not in job.ignore
            and a.find(field.a) not in left_out[0]
            and b.find(field.b) not in left_out[1]
        ]
    if not fields and job.within:
        raise InputError(
            f"{a.label} has no column to compare but its id and the ignored ones. Check --ignore."
        )
    if not fields:
        raise InputError(
            f"{a.label} and {b.label} share no column to compare. Pair their columns with --on column_in_a="
            "column_in_b, or use `fastlink reidentify` for numeric files with no column in common. "
            f"Their headers start {a.headers[:5]} and {b.headers[:5]}."
        )
    check_field_count(len(fields))
    seen = set()
    for field in fields:
        columns = (a.find(field.a) or field.a, b.find(field.b) or field.b)
        if columns in seen:
            raise OptionError(
                f"the field {field.name} is named twice, so it would count twice. Name it once."
            )
        seen.add(columns)
    return fields


def find_composites(columns: Sequence[Column]) -> dict[str, list[str]]:
    """For each field whose words are mostly those of two or more others, their names."""
    texts = [column for column in columns if column.form == "text" and len(column.values) > _FEWEST_VALUES]
    words = [_sampled_words(column) for column in texts]
    found: dict[str, list[str]] = {}
    for whole, whole_words in zip(texts, words, strict=True):
        filled = [record for record, own in enumerate(whole_words) if own]
        parts = [
            (part.field.name, part_words)
            for part, part_words in zip(texts, words, strict=True)
            if sum(set() < part_words[k] < whole_words[k] for k in filled) > _MOSTLY * len(filled)
        ]
        covered = sum(len(set().union(*(own[k] for _, own in parts)) & whole_words[k]) for k in filled)
        if len(parts) > 1 and 2 * covered > sum(map(len, whole_words)):
            found[whole.field.name] = [name for name, _ in parts]
    return {whole: [part for part in parts if part not in found] for whole, parts in found.items()}


def _sampled_words(column: Column) -> list[set[str]]:
    """Of evenly spaced records of both files."""
    codes = np.concatenate([side[:: -(-len(side) // _SAMPLE) or 1] for side in column.codes])
    return [set(value.split()) for value in column.values.take(codes).to_pylist()]
