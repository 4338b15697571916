"""A sample of the records settles the spellings, the fields and their kinds."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import OptionError
from fastlink.fields.choose import find_composites, headers, needed_fields
from fastlink.fields.columns import Column, encode
from fastlink.fields.dependence import find_dependence
from fastlink.fields.diagnostics import describe_unused, review_columns
from fastlink.fields.evidence import evidence_columns
from fastlink.fields.households import MOST_MEMBERS
from fastlink.fields.lasting import BIRTH, OWN_NAME, find_traits
from fastlink.fields.pairing.fields import left_unused, pair_fields
from fastlink.fields.partition import Partition, Profile
from fastlink.fields.placeholders import named_placeholders, without_placeholders
from fastlink.fields.records import Records
from fastlink.fields.spelling.learning import learn_spelling
from fastlink.job.journal import Journal
from fastlink.job.settings import Field, Job
from fastlink.job.threads import parallel_map
from fastlink.read.records import TextRecords, id_columns
from fastlink.read.source import Source
from fastlink_kernels.jit import Array

_CROWDED = 0.15  # of the records; fewer than that live in barracks and homes
_FIRST_LOOK = 2000  # records


def profile_sample(job: Job, files: Sequence[TextRecords], journal: Journal) -> Partition:
    """These records, encoded, with the profile that they give."""
    sources = [file.source for file in files]
    read = cache(partial(_understood, job, files, [file.spaced(_FIRST_LOOK) for file in files]))
    chosen = pair_fields(asked := job, files, read, journal)
    job, fields = chosen.job.with_rule_passes().with_crossings(), chosen.fields
    needed = needed_fields(job, sources, fields)
    columns = _read_all(files, list(needed.values()), read)
    named = [
        *fields,
        *needed.values(),
        *(key.field for rule in job.block or () for key in rule),
        *filter(None, [job.household]),
        *job.ruled_fields,
    ]
    places = {(field.a, field.b): list(needed).index(headers(field, sources)) for field in named}
    spellings = tuple((column.field, column.readings, column.kind_name) for column in columns)
    if job.placeholders is None:
        job = replace(job, placeholders=tuple(named_placeholders(of_people(columns), len(files))))
    job = replace(job, placeholders=_still_used(job, columns, sources))
    profile = Profile(job, (sources[0].records, sources[-1].records), spellings, places)
    columns, counts = with_gaps(profile, columns)
    _note_placeholders(profile, counts / np.array([len(files[0]), len(files[-1])]).clip(1), journal)

    if job.household:
        _warn_of_crowds(columns[profile.place(job.household)], journal)
    compared, left_out = _worth_comparing(profile, fields, columns)
    job = _with_fields(job, compared)
    used = [field for field in needed.values() if field not in left_out or _is_key(profile, field)]
    job = _with_spelling(
        job, of_people([columns[profile.place(field)] for field in used if not field.crosses])
    )
    review_columns(of_people(columns), job, profile.totals, journal)
    reasons = [
        reasons
        | {part: why for field, why in left_out.items() for part in source.parts((field.a, field.b)[side])}
        for side, (source, reasons) in enumerate(zip(sources, chosen.reasons, strict=False))
    ]
    profile = replace(profile, job=job, unused=left_unused(asked, sources, used, reasons))
    describe_unused(id_columns(job.id, sources), profile.unused.values(), journal)
    sample = Partition.of(profile, Records.of(files, columns, job.relation, job.seed))
    evidence = evidence_columns(sample)
    dependence = find_dependence(evidence, len(files))
    traits = find_traits(evidence, dependence, max(map(len, files)))
    dependence = dependence.without_duplicates(np.where(traits.mask(OWN_NAME, BIRTH), traits.of_fields, ""))
    if job.model and "match_classes" in job.model.content:
        dependence = dependence.as_saved(
            [column.field.name for column in evidence], job.model.content["fields"]
        )
    if job.method.grades_fields:
        journal.say("comparing " + ", ".join(f"{field.name}:{field.kind}" for field in job.on or ()))
        lasting = zip(job.on or (), traits.lasting.tolist(), strict=False)
        job = replace(job, on=tuple(replace(field, lasting=lasts) for field, lasts in lasting))
        names = [column.field.name for column in evidence]
        if pairs := [
            f"{names[k]} with {names[parent]}" for k, parent in enumerate(dependence.parents) if parent >= 0
        ]:
            journal.say("these go together, and count once: " + ", ".join(pairs))
    return replace(sample, profile=replace(sample.profile, job=job, dependence=dependence, traits=traits))


def _read_all(
    files: Sequence[TextRecords], fields: list[Field], read: Callable[[Field], Column]
) -> list[Column]:
    """A field's other values are read as its own are."""
    plain = [field for field in fields if not field.crosses]
    columns = {
        column.field.name: column
        for column in parallel_map(read, plain, lambda field: files[0].source.bytes_of(field.a))
    }
    return [
        encode(files[0], files[-1], field, columns[field.crosses].readings, columns[field.crosses].kind_name)
        if field.crosses
        else columns[field.name]
        for field in fields
    ]


def _is_key(profile: Profile, field: Field) -> bool:
    """Whether a pass or a rule needs it."""
    job = profile.job
    needed = [*(key.field for rule in job.block or () for key in rule), *job.ruled_fields]
    return profile.place(field) in map(profile.place, needed)


def of_people(columns: Sequence[Column]) -> list[Column]:
    return [column for column in columns if column.kind.is_of_people]


def _warn_of_crowds(households: Column, journal: Journal) -> None:
    sizes = households.counts[:, 1:]
    if (share := (sizes[sizes > MOST_MEMBERS].sum() / max(sizes.sum(), 1))) > _CROWDED:
        journal.warn(
            "large_households",
            f"{share:.0%} of the records are in households of over {MOST_MEMBERS}.",
            "If the numbers start again in each area, join the two columns, as in --household area+number.",
        )


def _with_fields(job: Job, compared: Sequence[Column]) -> Job:
    job = replace(
        job, on=tuple(column.field for column in compared), ignore=(), automatic_passes=job.block is None
    )
    if not job.method.grades_fields:
        return job
    return replace(job, on=tuple(replace(column.field, kind=column.kind_name) for column in compared))


def _with_spelling(job: Job, columns: Sequence[Column]) -> Job:
    """With what these columns show of their spelling, unless the job states that."""
    if job.respellings is not None or not job.method.grades_fields:
        return job
    learned = learn_spelling(columns, len(job.relation.files))
    short_forms = tuple(sorted({*job.short_forms, *learned.short_forms}))
    return replace(job, respellings=learned.respellings, short_forms=short_forms)


def _still_used(job: Job, columns: Sequence[Column], sources: Sequence[Source]) -> tuple[dict[str, str], ...]:
    """A run's job file may be replayed on fewer fields."""
    used = [column.field.name for column in columns]
    for name in {name for values in job.placeholders or () for name in values}.difference(used):
        if not sources[0].find(re.split("[=+]", name)[0]) and name not in [
            field.name for field in job.declared
        ]:
            raise OptionError(
                f"a placeholder names {name!r}, and the fields are {', '.join(used)}. Correct it, or "
                "remove it."
            )
    return tuple(values for values in job.placeholders or () if set(values) <= set(used))


def with_gaps(profile: Profile, columns: Sequence[Column]) -> tuple[list[Column], Array]:
    """A placeholder may be spelt as the run spells it, or as either file does."""
    places, placeholders = {column.field.name: place for place, column in enumerate(columns)}, []
    for values in profile.job.placeholders or ():
        placeholders.append(
            {
                places[name]: [
                    value,
                    *(
                        reading.apply(pa.array([value]))[0].as_py()
                        for reading in profile.spellings[places[name]][1]
                    ),
                ]
                for name, value in values.items()
            }
        )
    return without_placeholders(columns, placeholders)


def _note_placeholders(profile: Profile, shares: Array, journal: Journal) -> None:
    job = profile.job
    by_fields: dict[tuple[str, ...], Array] = {}
    keys = {profile.spellings[profile.place(key.field)][0].name for rule in job.block or () for key in rule}
    for values, of_files in zip(job.placeholders or (), shares * profile.totals, strict=True):
        by_fields[tuple(values)] = by_fields.get(tuple(values), 0) + of_files
    for names, counts in by_fields.items():
        holders = " and ".join(
            f"{count:,.0f} of {file}" for file, count in zip(job.relation.files.upper(), counts, strict=False)
        )
        blocked = " They are in no block of a pass on it." if keys.intersection(names) else ""
        if counts.any():
            journal.note(
                "placeholder",
                f"a placeholder in {', '.join(names)} was taken for a gap, in these records: "
                f"{holders}.{blocked} `fastlink plan` shows it.",
            )


def _understood(job: Job, files: Sequence[TextRecords], few: Sequence[TextRecords], field: Field) -> Column:
    """Some kinds decide how values are spelt, so they are read as a replay, which states them, will."""
    undecided = job.method.grades_fields and not field.kind
    # Whole names are many and long, and a look at a few spares reading them twice.
    spaced = undecided and pc.match_substring(few[0].source.column(field.a), " ").true_count
    if 2 * spaced > len(few[0]) > 0 and encode(few[0], few[-1], field).kind_name == "words":
        return encode(files[0], files[-1], replace(field, kind="words"))
    column = encode(files[0], files[-1], field)
    joined = column.kind_name == "date" and "+" in field.a + field.b
    if not undecided or not (joined or column.kind.decides_spelling):
        return column
    banded = any(
        key.transform == "band" and key.field.a == field.a for rule in job.block or () for key in rule
    )
    again = encode(files[0], files[-1], replace(field, kind="number" if banded else column.kind_name))
    return again if joined else replace(again, doubts=(*column.doubts, *again.doubts))


def _worth_comparing(
    profile: Profile, fields: Sequence[Field], columns: Sequence[Column]
) -> tuple[list[Column], dict[Field, str]]:
    """Those that repeat no others and can tell two compared pairs apart; if none can, they all stay.

    Also gives the reason for each of the rest.
    """
    job, places = profile.job, list(map(profile.place, fields))
    composites = {} if job.on else find_composites([columns[place] for place in places])
    left_out = {
        field: f"repeats {' and '.join(composites[field.name])}"
        for field in fields
        if field.name in composites
    }
    places = [place for place in places if columns[place].field.name not in composites]
    whole_keys = [
        {profile.place(key.field) for key in rule if not key.transform} for rule in job.block or [()]
    ]
    telling = [
        place
        for place in places
        if len(columns[place].values) > 2
        and columns[place].counts[:, 1:].any(axis=1).all()
        and not all(place in keys for keys in whole_keys)
    ]
    idle = {columns[place].field: "empty or constant" for place in places if telling and place not in telling}
    return [columns[place] for place in telling or places], left_out | idle
