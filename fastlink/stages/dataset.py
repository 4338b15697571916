"""A job's encoded records in ranges of their ids, and how a stage has them dealt into other partitions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fastlink.blocking.passes import key_hashes
from fastlink.compare.retirement import whole_share
from fastlink.job.settings import Job, Rule
from fastlink.journal import Journal
from fastlink.model.beta.method import BETA
from fastlink.model.fieldwise.method import FIELDWISE
from fastlink.model.method import Method
from fastlink.pairs import NO_PAIRS, Pairs, Sides
from fastlink.partition import Partition, Profile, key_column
from fastlink.records import Records
from fastlink.tasks.scheduler import Scheduler, Stored
from fastlink_kernels.graph import group_by
from fastlink_kernels.jit import Array

NOWHERE = -1
Piece = tuple[Records, Sides]  # and which of them are still to be linked


def method_of(job: Job) -> Method:
    return BETA if job.method == "beta" else FIELDWISE


@dataclass(frozen=True)
class Dataset:
    profile: Profile
    partitions: list[Stored[Records]]
    starts: Sides  # the first record's number in each partition, and the count of all
    scheduler: Scheduler
    journal: Journal
    forbidden: Pairs = NO_PAIRS  # see Partition
    required: Pairs = NO_PAIRS

    @property
    def job(self) -> Job:
        return self.profile.job

    def by_record(self, value: object, dtype: type) -> Sides:
        return np.full(self.starts[0][-1], value, dtype), np.full(self.starts[1][-1], value, dtype)

    def slices(self, by_record: Sides) -> list[Sides]:
        a, b = (np.split(by_record[side], self.starts[side][1:-1]) for side in (0, 1))
        return list(zip(a, b, strict=True))

    def split(self, free: Sides, destinations: Sides, count: int) -> list[list[Stored[Piece]]]:
        """The pieces of each of `count` new partitions. A record may also go NOWHERE."""
        sent = self.scheduler.map(
            "split", _split, self.partitions, self.slices(free), self.slices(destinations), count=count
        )
        return [[own.part(k) for own in sent] for k in range(count)]

    def split_by_key(self, free: Sides, rule: Rule, retired: Sides | None) -> list[list[Stored[Piece]]]:
        """The pieces of new partitions, none of which parts a block. The `retired` are in few blocks."""
        share, count = whole_share(self.profile, rule), len(self.partitions)
        if retired:
            leaving = (1 - share) * sum(map(np.count_nonzero, retired)) / sum(map(len, retired))
            count = max(math.ceil(count * (1 - leaving)), 1)
        sent = self.scheduler.map(
            "split",
            _split_by_key,
            self.partitions,
            self.slices(free),
            self.slices(retired) if retired else [None] * len(self.partitions),
            profile=self.profile,
            rule=rule,
            count=count,
        )
        return [[own.part(k) for own in sent] for k in range(count)]

    def join(self, pieces: Sequence[list[Stored[Piece]]]) -> list[Stored[Partition]]:
        shared = {"profile": self.profile, "forbidden": self.forbidden, "required": self.required}
        return self.scheduler.map("join", _join, pieces, **shared)


def _split_by_key(
    records: Records, free: Sides, retired: Sides | None, profile: Profile, rule: Rule, count: int
) -> Iterator[tuple[int, Piece]]:
    whole_job = count == 1 and records.sizes == profile.totals  # and keeps what was derived from it
    parts = [key_column(records, profile, key) for key in rule if retired or not whole_job]
    hashes = records.relation.sides(lambda side: key_hashes(parts, side, records.sizes[side]))
    if retired:
        limit = np.uint64(whole_share(profile, rule) * 2**24)
        a, b = (free[side] & (~retired[side] | (hashes[side] >> np.uint64(40) < limit)) for side in (0, 1))
        free = a, b

    def destinations(side: int) -> Array:
        own = np.where(hashes[side] > 0, hashes[side] >> np.uint64(32), records.numbers[side])
        places = (own.astype(np.uint32) % count).astype(np.int32)
        return np.where(free[side], places, NOWHERE) if retired else places

    if whole_job:
        yield 0, (records, free)
    else:
        yield from _split(records, free, records.relation.sides(destinations), count)


def _split(records: Records, free: Sides, destinations: Sides, count: int) -> Iterator[tuple[int, Piece]]:
    groups = records.relation.sides(lambda side: group_by(destinations[side], count))
    for k in range(count):
        a, b = (order[starts[k] : starts[k + 1]] for order, starts in groups)
        yield k, (records.take((a, b)), (free[0][a], free[1][b]))


def _join(pieces: list[Piece], profile: Profile, forbidden: Pairs, required: Pairs) -> Partition:
    a, b = (np.concatenate([free[side] for _, free in pieces]) for side in (0, 1))
    return Partition.of(
        profile, Records.joined([records for records, _ in pieces]), (a, b), forbidden, required
    )
