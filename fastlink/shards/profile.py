"""What all shards of a job share, settled once on a sample of its records: on all, if they are few."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pyarrow as pa

from fastlink.fields.columns import Column, encode
from fastlink.fields.reading import Reading
from fastlink.job.settings import Field, Job
from fastlink.linkage import Headers, Linkage, headers
from fastlink.read.records import Records
from fastlink.read.source import Source
from fastlink.scheduler import Scheduler
from fastlink.shards.homes import as_records


@dataclass(frozen=True)
class Profile:
    job: Job  # with every automatic choice resolved
    heads: tuple[Source, Source]  # without their rows
    readings: dict[Headers, tuple[Field, tuple[Reading, ...]]]

    def encode(self, a: pa.Table, b: pa.Table, scheduler: Scheduler, only: Collection[Field] = ()) -> Linkage:
        """Rows of the homes as a linkage. With `only`, it has just these fields, and compares none."""
        records = as_sides(self.job, self.heads, (a, b))
        wanted = list(dict.fromkeys(headers(field, *self.heads) for field in only) or self.readings)

        def column(name: Headers) -> Column:
            return encode(*records, *self.readings[name])

        encoded = dict(zip(wanted, scheduler.map(column, wanted), strict=True))
        compared = () if only else tuple(encoded[headers(field, *self.heads)] for field in self.job.on or ())
        return Linkage(self.job, records, compared, encoded)


def as_sides(job: Job, heads: Sequence[Source], tables: Sequence[pa.Table]) -> tuple[Records, Records]:
    records = [as_records(heads[side], tables[side]) for side in job.files]
    return records[0], records[-1]
