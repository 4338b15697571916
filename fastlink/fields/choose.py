"""Which fields a job compares."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from fastlink.errors import InputError, NoFieldsError, OptionError
from fastlink.fields.columns import Column
from fastlink.job.settings import Field, Job
from fastlink.read.records import id_columns
from fastlink.read.source import Source
from fastlink.read.stream import caseless

MOST_FIELDS = 250  # well above real use; far past it, a run seems to hang
_SAMPLE = 200
_LONGEST = 1000  # characters of a value that are looked at; a set of words is far larger than its text
_MOSTLY = 0.8
_FEWEST_VALUES = 10  # a part with fewer, such as a title or a state, is too little to stand for the whole


def check_ignored(job: Job, sources: Sequence[Source]) -> None:
    for name in job.ignore:
        if not (
            any(source.find(name) for source in sources) or name in {field.name for field in job.declared}
        ):
            which = "the file does not have" if job.relation.one_file else "neither file has"
            raise OptionError(f"--ignore names {name!r}, which {which}. Check its spelling.")


def default_fields(job: Job, sources: Sequence[Source]) -> list[Field]:
    """Every shared column and declared field, but the id and the ignored ones."""
    check_ignored(job, sources)
    a, b, left_out = sources[0], sources[-1], _left_out(job, sources)
    of_a = {
        part
        for field in job.declared
        for variant in (field, *field.crossings)
        for part in _found(a, variant.a)
    }
    of_b = {part for field in job.declared if field.also[1] for part in _found(b, field.also[1])}
    shared = [header for header in a.headers if header not in of_a and b.find(header) not in {None, *of_b}]
    return [
        field
        for field in (*(Field(header, header, header) for header in shared), *job.declared)
        if not _is_ignored(field, job, sources)
        and a.find(field.a) not in left_out[0]
        and b.find(field.b) not in left_out[-1]
    ]


def _is_ignored(field: Field, job: Job, sources: Sequence[Source]) -> bool:
    """Whether --ignore names it or its column, however that is spelt. A mere part of it is refused."""
    if field.name in job.ignore:
        return True
    for source, name in ((sources[0], field.a), (sources[-1], field.b)):
        parts = _found(source, name)
        ignored = parts & set(map(source.find, job.ignore))
        if ignored and ignored != parts:
            raise OptionError(
                f"--ignore names a part of the field {field.name}. Take it out of one of the two."
            )
        if ignored:
            return True
    return False


def _found(source: Source, name: str) -> set[str | None]:
    with suppress(InputError):
        return {*source.parts(name)}
    return {source.find(part.strip()) for part in name.split("+")} - {None}


def _left_out(job: Job, sources: Sequence[Source]) -> list[set[str | None]]:
    return [
        {source.find(name) for name in (*job.ignore, id_column, source.row_index) if name} - {None}
        for source, id_column in zip(sources, id_columns(job.id, sources), strict=True)
    ]


def unused_columns(job: Job, sources: Sequence[Source]) -> list[list[str]]:
    """Each file's headers that the other lacks, and that the job does not name."""
    unused = []
    for side, (source, taken) in enumerate(zip(sources, _left_out(job, sources), strict=True)):
        for field in (*job.declared, *job.named_fields):
            for variant in (field, *field.crossings):
                taken |= _found(source, (variant.a, variant.b)[side])
        other = {caseless(header) for header in sources[-1 - side].headers}
        unused.append(
            [header for header in source.headers if header not in taken and caseless(header) not in other]
        )
    return unused


def choose_fields(job: Job, sources: Sequence[Source], paired: Sequence[Field] = ()) -> list[Field]:
    """Those of --on; else the default ones, with those that were `paired` by their values."""
    check_ignored(job, sources)
    a, b = sources[0], sources[-1]
    if job.on is not None:
        fields = [field for field in job.on if not _is_ignored(field, job, sources)]
    else:
        taken = {part for field in paired for part in a.parts(field.a)}
        fields = [*paired, *(field for field in default_fields(job, sources) if field.a not in taken)]
        for field in job.ruled_fields:  # a rule may pair columns whose headers differ
            is_free = not any(_found(a, field.a) & _found(a, other.a) for other in fields)
            if (
                is_free
                and not _is_ignored(field, job, sources)
                and a.find(field.a) not in _left_out(job, sources)[0]
            ):
                fields.append(field)
    if job.household:  # of `area+number`, the area is a field like any other
        numbers = a.parts(job.household.a)[-1], b.parts(job.household.b)[-1]
        fields = [field for field in fields if headers(field, sources) != numbers]
    return fields


def check_fields(job: Job, sources: Sequence[Source], fields: list[Field]) -> list[Field]:
    a, b = sources[0], sources[-1]
    if not fields and job.relation.one_file:
        raise NoFieldsError(
            f"{a.label} has no column to compare but its id and the ignored ones. Check --ignore."
        )
    if not fields:
        raise NoFieldsError(
            f"{a.label} and {b.label} share no column to compare, by header or by values. Pair their "
            "columns with --on column_in_a=column_in_b, or use `fastlink reidentify` for numeric files with "
            "no column in common. "
            f"Their headers start {a.headers[:5]} and {b.headers[:5]}."
        )
    if len(fields) > MOST_FIELDS:
        raise InputError(
            f"the job has {len(fields):,} fields to compare, and the limit is {MOST_FIELDS}. "
            "Name those that identify a record with --on."
        )
    seen = set()
    for field in fields:
        columns = headers(field, sources)
        if columns in seen:
            raise OptionError(
                f"the field {field.name} is named twice, so it would count twice. Name it once."
            )
        seen.add(columns)
    return fields


def headers(field: Field, sources: Sequence[Source]) -> tuple[str, str]:
    return sources[0].find(field.a) or field.a, sources[-1].find(field.b) or field.b


def needed_fields(
    job: Job, sources: Sequence[Source], compared: Sequence[Field]
) -> dict[tuple[str, str], Field]:
    """The fields of keys and rules, those to compare, their crossings and the household's, by headers."""
    fields = [*(key.field for rule in job.stated_passes for key in rule), *job.ruled_fields, *compared]
    fields += [crossing for field in fields for crossing in job.crossings(field)]
    needed: dict[tuple[str, str], Field] = {}
    for field in (*fields, *filter(None, [job.household])):
        if not field.crosses or headers(field, sources) not in needed:
            needed[headers(field, sources)] = field
    return needed


def find_composites(columns: Sequence[Column]) -> dict[str, list[str]]:
    """For each field whose words are mostly those of two or more others, their names."""
    texts = [column for column in columns if column.form == "text" and len(column.values) > _FEWEST_VALUES]
    words = [_sampled_words(column) for column in texts]
    found: dict[str, list[str]] = {}
    for whole, whole_words in zip(texts, words, strict=True):
        filled = [record for record, is_whole in enumerate(whole_words) if is_whole]
        parts = [
            (part.field.name, part_words)
            for part, part_words in zip(texts, words, strict=True)
            if sum(set() < part_words[k] < whole_words[k] for k in filled) > _MOSTLY * len(filled)
        ]
        covered = sum(len(set().union(*(cells[k] for _, cells in parts)) & whole_words[k]) for k in filled)
        if len(parts) > 1 and 2 * covered > sum(map(len, whole_words)):
            found[whole.field.name] = [name for name, _ in parts]
    return {whole: [part for part in parts if part not in found] for whole, parts in found.items()}


def _sampled_words(column: Column) -> list[set[str]]:
    """Of evenly spaced records of both files."""
    codes = np.concatenate([side[:: -(-len(side) // _SAMPLE) or 1] for side in column.codes])
    return [set(value[:_LONGEST].split()) for value in column.values.take(codes).to_pylist()]
