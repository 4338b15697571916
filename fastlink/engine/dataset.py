"""A job's encoded records in ranges of their ids, and how a stage has them dealt into other partitions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastlink.engine.pieces import Piece, deal, join
from fastlink.engine.scheduler import Scheduler, Stored
from fastlink.fields.keys import key_hashes
from fastlink.fields.pairs import NO_PAIRS, Pairs, Sides
from fastlink.fields.partition import Partition, Profile, key_column
from fastlink.fields.records import Records
from fastlink.job.journal import Journal
from fastlink.job.settings import Job, Rule
from fastlink.model.beta.method import BETA
from fastlink.model.fieldwise.method import FIELDWISE
from fastlink.model.method import Method
from fastlink.search.retirement import staying, whole_share
from fastlink_kernels.jit import Array

NOWHERE = -1  # the destination of a record that is left out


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
    with_ids: bool = True  # whether the records take them along when they are dealt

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
        columns = self.partitions, self.slices(free), self.slices(destinations)
        sent = self.scheduler.map("split", _split, *columns, count=count, with_ids=self.with_ids)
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
            with_ids=self.with_ids,
        )
        return [[own.part(k) for own in sent] for k in range(count)]

    def join(self, pieces: Sequence[list[Stored[Piece]]]) -> list[Stored[Partition]]:
        return self.scheduler.map("join", _join, pieces, **self._common)

    def undivided(
        self, free: Sides, rule: Rule = (), retired: Sides | None = None
    ) -> list[Stored[Partition]]:
        """A job's only partition needs no dealing, and so keeps what was derived from its records."""
        return self.scheduler.map(
            "join", _undivided, self.partitions, free=free, rule=rule, retired=retired, **self._common
        )

    @property
    def _common(self) -> dict[str, Any]:
        return {"profile": self.profile, "forbidden": self.forbidden, "required": self.required}


def _hashes(records: Records, profile: Profile, rule: Rule) -> Sides:
    parts = [key_column(records, profile, key) for key in rule]
    return records.relation.sides(lambda side: key_hashes(parts, side, records.sizes[side]))


def _undivided(
    records: Records, free: Sides, rule: Rule, retired: Sides | None, profile: Profile, **ruled: Pairs
) -> Partition:
    if retired:
        free = staying(free, retired, _hashes(records, profile, rule), whole_share(profile, rule))
    return Partition.of(profile, records, free, **ruled)


def _split_by_key(
    records: Records,
    free: Sides,
    retired: Sides | None,
    profile: Profile,
    rule: Rule,
    count: int,
    with_ids: bool,
) -> Iterator[tuple[int, Piece]]:
    hashes = _hashes(records, profile, rule)
    if retired:
        free = staying(free, retired, hashes, whole_share(profile, rule))

    def destinations(side: int) -> Array:
        """Records that lack the key are spread evenly, and so still get their fates."""
        own = np.where(hashes[side] > 0, hashes[side] >> np.uint64(32), records.numbers[side])
        places = (own.astype(np.uint32) % count).astype(np.int32)
        return np.where(free[side], places, NOWHERE) if retired else places

    yield from _split(records, free, records.relation.sides(destinations), count, with_ids)


def _split(
    records: Records, free: Sides, destinations: Sides, count: int, with_ids: bool
) -> Iterator[tuple[int, Piece]]:
    yield from enumerate(deal(records, free, destinations, count, with_ids))


def _join(pieces: list[Piece], profile: Profile, forbidden: Pairs, required: Pairs) -> Partition:
    return Partition.of(profile, *join(pieces, profile), forbidden, required)
