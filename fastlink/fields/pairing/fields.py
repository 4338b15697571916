"""The fields of a job, once its columns have been paired; and what is said of those and of the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from fastlink.fields.choose import (
    check_fields,
    choose_fields,
    default_fields,
    headers,
    needed_fields,
    unused_columns,
)
from fastlink.fields.columns import Column
from fastlink.fields.pairing.columns import Paired, pair_columns
from fastlink.fields.pairing.coordinates import pair_coordinates
from fastlink.fields.pairing.names import pair_names
from fastlink.fields.pairing.numbers import is_serial, is_unique
from fastlink.fields.pairing.other_values import with_other_values
from fastlink.job.journal import Journal
from fastlink.job.settings import Always, Field, Job
from fastlink.job.threads import parallel_map
from fastlink.read.records import TextRecords, id_columns
from fastlink.read.source import Source
from fastlink.read.stream import caseless


@dataclass(frozen=True)
class Chosen:
    job: Job  # which now declares what was learned
    fields: list[Field]  # to compare
    reasons: list[dict[str, str]]  # see Paired


def pair_fields(
    job: Job, files: Sequence[TextRecords], read: Callable[[Field], Column], journal: Journal
) -> Chosen:
    """A job that states the kind of every field, as job.toml does, is taken as it stands."""
    sources = [file.source for file in files]
    stated = job.on and all(field.kind for field in job.on) and not job.model
    guessed = [] if job.on or not job.method.grades_fields else _by_headers_and_words(job, files)
    fields = choose_fields(job, sources, guessed)
    if stated or not job.method.grades_fields or job.relation.one_file:
        serials = [] if job.on or not job.relation.one_file else _serial_numbers(job, files[0], fields)
        fields = check_fields(job, sources, [field for field in fields if field not in serials])
        return Chosen(job, fields, [{field.a: "may be an id or a row number" for field in serials}] * 2)
    if fields or job.on:  # otherwise the values may yet pair some
        check_fields(job, sources, fields)
    needed = [
        field
        for field in needed_fields(job, sources, fields).values()
        if field.kind != "household" and not field.crosses
    ]
    keyed = {headers(key.field, sources) for rule in job.block or () for key in rule}
    keyed |= {headers(field, sources) for field in job.ruled_fields}
    named = [field for field in needed if job.on or field in job.declared or headers(field, sources) in keyed]
    free = unused_columns(replace(job, on=tuple(fields)), sources) if not job.on else [[], []]
    columns = parallel_map(
        lambda field: replace(read(field), field=field), needed, lambda field: sources[0].bytes_of(field.a)
    )
    paired = pair_columns(files, columns, named, free, [None, None] if job.on else _ids(job, sources))
    for field in (field for field in paired.fields if field.age_on and not paired.by_links):
        journal.warn(
            "age_day_guessed",
            f"too few links are sure to show on which day the ages of {field.name} were taken, so "
            "it was guessed from their median.",
            "State it as age_on in a [[field]] table.",
        )
    if unrelated := [field.name for field in paired.unrelated if field not in guessed]:
        journal.note(
            "unrelated_columns",
            f"linked records agree no more than any two do on {', '.join(unrelated)}, which was left out. "
            "If one numbers each file's households, give "
            f"--household {unrelated[0] if len(unrelated) == 1 else 'with its name'}.",
        )
    anew = {field.name: field for field in paired.fields}
    fields = [
        anew.get(field.name, field) for field in fields if field not in (*paired.dropped, *paired.unrelated)
    ]
    fields += [added for added in paired.fields if added.name not in [field.name for field in needed]]
    if not job.on:
        free = unused_columns(replace(job, on=tuple(fields)), sources)
        extended = with_other_values(files, [column for column in columns if column.field in fields], free)
        fields = [next((other for other in extended if other.name == field.name), field) for field in fields]
        paired = replace(paired, fields=[*paired.fields, *extended])
    return Chosen(_declaring(job, paired), check_fields(job, sources, fields), paired.reasons)


def _by_headers_and_words(job: Job, files: Sequence[TextRecords]) -> list[Field]:
    """The points and the names whose columns go together, as far as that shows without any links."""
    sources = [file.source for file in files]
    shared, unused = default_fields(job, sources), unused_columns(job, sources)
    plain = [field for field in shared if field not in job.declared]
    open_to_pairing = [
        [*(headers(field, sources)[side] for field in plain), *unused[side]] for side in range(len(files))
    ]
    return [*pair_coordinates(files, open_to_pairing), *pair_names(files, unused, shared)]


def _serial_numbers(job: Job, file: TextRecords, fields: Sequence[Field]) -> list[Field]:
    """Numbers of the rows, which would pass for personal numbers that no two records share."""
    undeclared = (field for field in fields if field not in job.declared and file.source.find(field.a))
    return [field for field in undeclared if is_unique(file, field.a) and is_serial(file, field.a)]


def _ids(job: Job, sources: Sequence[Source]) -> list[str | None]:
    """Each file's id column, unless --ignore names it."""
    return [
        name if name and source.find(name) not in map(source.find, job.ignore) else None
        for source, name in zip(sources, id_columns(job.id, sources), strict=True)
    ]


def _declaring(job: Job, paired: Paired) -> Job:
    """A block key or a rule is read as its field is."""
    converted = {
        field.name: field for field in paired.fields if any(field.codes) or field.age_on or any(field.also)
    }
    block = job.block and tuple(
        tuple(replace(key, field=converted.get(key.field.name, key.field)) for key in rule)
        for rule in job.block
    )
    return replace(
        job,
        declared=tuple(({field.name: field for field in job.declared} | converted).values()),
        block=block,
        always=tuple(
            Always(tuple(converted.get(field.name, field) for field in rule.fields)) for rule in job.always
        ),
        never=tuple(replace(rule, field=converted.get(rule.field.name, rule.field)) for rule in job.never),
    )


def describe_pairs(job: Job) -> list[dict[str, str]]:
    """The fields whose columns differ in more than the spelling of a header. It holds no values."""
    described = []
    keys = [
        key.field for rule in job.stated_passes for key in rule if any(key.field.codes) or key.field.age_on
    ]
    for field in {field.name: field for field in (*(job.on or ()), *keys)}.values():
        codes, ways = sum(map(len, field.codes)), []
        ways += [f"by a table of {codes:,} codes"] if codes else []
        ways += [f"as ages on {field.age_on}"] if field.age_on else []
        ways += [f"with other values in {column}" for column in dict.fromkeys(filter(None, field.also))]
        if ways or caseless(field.a) != caseless(field.b):
            described.append({"name": field.name, "a": field.a, "b": field.b, "how": ", ".join(ways)})
    return described


def left_unused(
    job: Job, sources: Sequence[Source], used: Sequence[Field], reasons: Sequence[dict[str, str]]
) -> dict[str, dict[str, str]]:
    """By file, each column that is neither its id nor in a `used` field, and why. `job` is the user's."""
    unused = {}
    for side, (source, id_column) in enumerate(zip(sources, id_columns(job.id, sources), strict=True)):
        names = [id_column, *((field.a, field.b)[side] for field in used)]
        taken = {part for name in names if name for part in source.parts(name)}
        ignored = dict.fromkeys(map(source.find, job.ignore), "ignored") | {source.row_index: "a row index"}
        lacking = "nothing in {} goes with it" if job.method.grades_fields else "{} has no such header"
        usual = "not named in --on" if job.on else lacking.format("BA"[side])
        known = reasons[side] | ignored
        unused["ab"[side]] = {
            header: known.get(header, usual) for header in source.headers if header not in taken
        }
    return unused
