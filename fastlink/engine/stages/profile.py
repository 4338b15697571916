"""The second stage: a sample settles the spellings, fields, kinds and passes, and all text becomes codes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from fastlink.engine.dataset import Dataset, Setting
from fastlink.engine.scheduler import Scheduler, Stored
from fastlink.engine.stages.read import Ranges, in_order
from fastlink.fields.columns import encode
from fastlink.fields.households import check_homes
from fastlink.fields.partition import Profile
from fastlink.fields.profiling import of_people, profile_sample, with_gaps
from fastlink.fields.records import Records
from fastlink.job.journal import Journal
from fastlink.job.settings import Job
from fastlink.job.threads import parallel_map
from fastlink.read.source import Source
from fastlink.search.automatic import with_passes


def profile_files(job: Job, files: Sequence[Ranges], scheduler: Scheduler, journal: Journal) -> Dataset:
    sources, starts = [file.source for file in files], (files[0].starts, files[-1].starts)
    profiled = scheduler.call(
        "profile", _profile, job=job, sources=sources, rows=[file.sample for file in files]
    )
    rows = [list(of_files) for of_files in zip(*(file.partitions for file in files), strict=True)]
    partitions: Sequence[Stored[Records]] = [profiled.part("records")]  # a small job is its own sample
    if len(rows) > 1:
        journal.say(f"the job has {len(rows):,} partitions; what follows on the fields was seen in a sample")
        firsts = zip(starts[0][:-1], starts[1][:-1], strict=True)
        partitions = scheduler.map(
            "encode", _encode, rows, firsts, sources=sources, profile=profiled.part("profile")
        )
    journal.repeat(scheduler.get(profiled.part("said")))
    scheduler.run(partitions)
    scheduler.discard(piece for file in files for piece in file.sample)
    return Dataset.of(
        Setting(scheduler.get(profiled.part("profile")), starts), partitions, scheduler, journal
    )


def with_offsets(dataset: Dataset, offsets: dict[str, int]) -> Dataset:
    for name, offset in offsets.items():
        dataset.journal.note(
            "offset",
            f"field {name} is {abs(offset):,} {'higher' if offset > 0 else 'lower'} in B than in A. "
            "It was compared with that offset taken off.",
        )
    return dataset.changed(profile=replace(dataset.profile, offsets=offsets))


def _profile(job: Job, sources: list[Source], rows: list[list[pa.Table]]) -> Iterator[tuple[str, Any]]:
    partition = profile_sample(job, in_order(job, sources, rows), journal := Journal(heard=False))
    if job.household:
        lasts = {partition.profile.place(field) for field in partition.job.on or () if field.lasting}
        columns = list(enumerate(partition.records.columns))
        changing = of_people([column for place, column in columns if place not in lasts])
        lasting = [column for place, column in columns if place in lasts]
        check_homes(partition.column(job.household), changing, lasting, len(sources))
    partition = with_passes(partition)
    yield from (("profile", partition.profile), ("records", partition.records), ("said", journal.said))


def _encode(
    rows: list[list[pa.Table]], firsts: Sequence[int], sources: list[Source], profile: Profile
) -> Records:
    files = in_order(profile.job, sources, rows)
    columns = parallel_map(lambda spelling: encode(files[0], files[-1], *spelling), profile.spellings)
    return Records.of(files, with_gaps(profile, columns)[0], profile.job.relation, profile.job.seed, firsts)
