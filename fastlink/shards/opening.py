"""From inputs to a job that is ready to be linked, whole or in shards."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fastlink.blocking.advice import heaped_blocks
from fastlink.job.settings import Job, spell
from fastlink.journal import Journal
from fastlink.linkage import Linkage, examine, headers, needed_fields
from fastlink.read.records import id_field, identify
from fastlink.read.source import Source
from fastlink.shards.homes import Homes, Parts, gather, order_by_id
from fastlink.shards.ingest import Ingested
from fastlink.shards.profile import Profile, as_sides
from fastlink.work.journalled import journalled
from fastlink.work.store import Held
from fastlink.work.tasks import Desk, Work

# Results depend on how a job is cut, so this follows from nothing but the number of records.
SHARD_RECORDS = 500_000


@dataclass(frozen=True)
class Opened:
    """A job that is ready to be linked."""

    profile: Profile
    homes: tuple[Homes, Homes]
    whole: Held[Linkage] | None  # the job itself, if it is one shard

    @property
    def shards(self) -> int:
        return len(self.homes[0].ids)


def count_shards(records: int) -> int:
    return max(-(-records // SHARD_RECORDS), 1)


def open_job(job: Job, ingested: list[Ingested], work: Work, journal: Journal) -> Opened:
    heads = ingested[0].source, ingested[-1].source
    count = count_shards(heads[0].records + heads[1].records)
    if count == 1:
        return journalled(work, "examine", partial(_open_whole, job), ingested, journal)

    def ordered(side: int) -> tuple[Homes, Parts]:
        id_column = id_field(job.id, *heads)[side]
        names = [*filter(None, [id_column]), *(pair[side] for pair in needed_fields(job, *heads)[1])]
        columns = list(dict.fromkeys(map(heads[side].header, names)))
        return order_by_id(ingested[side], side, id_column, columns, count, SHARD_RECORDS // 2, work)

    with journal.stage("order"):
        homes, samples = zip(*work.once("homes", lambda: list(map(ordered, job.files))), strict=True)
        work.discard("read", "table-", "order-a-send", "order-b-send")
    journal.say(f"the job has {count:,} shards; what follows on the fields was seen in a sample")
    with journal.stage("sample"):
        profile = journalled(work, "examine", partial(_open_sample, job, heads), samples, journal.aside())
    return Opened(profile, (homes[0], homes[-1]), None)


def _profile(linkage: Linkage, heads: tuple[Source, Source]) -> Profile:
    kinded = {headers(field, *heads): field for field in linkage.job.on or ()}
    readings = {
        name: (kinded.get(name, column.field), column.readings) for name, column in linkage.encoded.items()
    }
    return Profile(linkage.job, heads, readings)


def _open_whole(job: Job, ingested: list[Ingested], desk: Desk, journal: Journal) -> Opened:
    heads = ingested[0].source, ingested[-1].source
    sides = list(zip(ingested, id_field(job.id, *heads), strict=False))
    with journal.stage("read"):
        records = desk.at_hand.map(lambda side: identify(side[0].whole(), side[1]), sides)
    linkage = examine(job, (records[0], records[-1]), desk.at_hand, journal)
    homes = [Homes([], [desk.hold(side.ids)], np.array([0, len(side)])) for side in records]
    return Opened(_profile(linkage, heads), (homes[0], homes[-1]), desk.hold(linkage))


def _open_sample(
    job: Job, heads: tuple[Source, Source], samples: Sequence[Parts], desk: Desk, journal: Journal
) -> Profile:
    a, b = as_sides(job, heads, list(map(gather, samples)))
    linkage = examine(job, (a, b), desk.at_hand, journal)
    scale = np.array([[head.records / max(len(side), 1)] for head, side in zip(heads, (a, b), strict=True)])
    for rule in linkage.job.block or ():
        blocking = linkage.blocked(rule)
        blocking = replace(blocking, sizes=(blocking.sizes * scale).astype(np.int64))
        journal.say(f"pass {spell(rule)}: about {blocking.pairs:,} pairs")
        if job.block and (heaps := heaped_blocks(blocking)).size:
            size_a, size_b = blocking.sizes[:, heaps[blocking.block_pairs[heaps].argmax()]]
            journal.warn(
                f"pass {spell(rule)}: one block holds about {size_a:,} × {size_b:,} records, far more than "
                "the others. If its key means unknown, list it under `missing` in a [[field]] table."
            )
    return _profile(linkage, heads)
