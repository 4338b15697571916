"""Records on their way from the homes to the shards."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from fastlink.fields.text import hashed
from fastlink.job.settings import Rule
from fastlink.linkage import Linkage
from fastlink.shards.homes import NUMBER, Parts, gather, scatter
from fastlink.shards.opening import Opened
from fastlink.shards.profile import Profile
from fastlink.work.store import Held
from fastlink.work.tasks import Desk, Work
from fastlink_kernels.jit import Array

Sides = tuple[Array, Array]
ANYWHERE, NOWHERE = 0, -1


@dataclass(frozen=True)
class Shard:
    parts: tuple[Parts, Parts]  # in the order of the records' numbers
    sizes: tuple[int, int]

    def tables(self) -> tuple[pa.Table, pa.Table]:
        a = gather(self.parts[0])
        return a, a if self.parts[1] is self.parts[0] else gather(self.parts[1])


def key_hashes(linkage: Linkage, rule: Rule) -> Sides:
    """Equal for equal keys in any part of either file; 0 where a record has none."""
    sides = [np.ones(len(records), np.uint64) for records in linkage.records]
    for column in map(linkage.key_column, rule):
        values = hashed(column.values, 0)
        for side, codes in enumerate(column.codes):
            mixed = (sides[side] * np.uint64(0x9E3779B97F4A7C15) + values[codes]) | np.uint64(1)
            sides[side] = np.where((sides[side] > 0) & (codes > 0), mixed, 0)
    return sides[0], sides[1]


def shard_of(hashes: Array, count: int) -> Array:
    return (hashes >> np.uint64(32)).astype(np.int64) % count


@dataclass(frozen=True)
class _Home:
    tables: Parts  # for each file
    starts: list[int]
    by_record: Held[list[dict[str, Array]]]  # the destinations are under ""


def _route(
    profile: Profile, rule: Rule | None, count: int, home: _Home, desk: Desk
) -> list[tuple[Parts, Array]]:
    tables = [table.get() for table in home.tables]
    if rule is not None:
        keyed = profile.encode(tables[0], tables[-1], desk.at_hand, [key.field for key in rule])
        hashes = key_hashes(keyed, rule)
    routed = []
    for side, (table, columns) in enumerate(zip(tables, home.by_record.get(), strict=True)):
        numbers, destinations = home.starts[side] + np.arange(len(table)), columns[""]
        if rule is not None:
            by_key = np.where(hashes[side] > 0, shard_of(hashes[side], count), numbers % count)
            destinations = np.where(destinations == NOWHERE, NOWHERE, by_key)
        for name, values in {NUMBER: numbers, **columns}.items():
            table = table.append_column(name, pa.array(values)) if name else table
        sizes = np.bincount(destinations[destinations >= 0], minlength=count)
        routed.append((scatter(table, destinations, count, desk), sizes))
    return routed


def route(
    opened: Opened,
    stage: str,
    destinations: Sides,
    work: Work,
    *,
    rule: Rule | None = None,
    count: int | None = None,
    columns: Mapping[str, Sides] | None = None,
) -> list[Shard]:
    """Send each record to its destination, or with a rule to that of its key, unless it goes NOWHERE.

    The records take `columns` with them.
    """
    count, homes, files = count or opened.shards, opened.homes, opened.profile.job.files
    sliced = [
        {
            name: homes[side].slices(sides[side])
            for name, sides in {"": destinations, **(columns or {})}.items()
        }
        for side in files
    ]
    by_record = work.hold(
        f"{stage}-in",
        [[{name: parts[k] for name, parts in side.items()} for side in sliced] for k in range(opened.shards)],
    )
    items = [
        _Home([homes[side].tables[k] for side in files], [homes[side].starts[k] for side in files], own)
        for k, own in enumerate(by_record)
    ]
    routed = work.map(stage, partial(_route, opened.profile, rule, count), items)
    sizes = [np.sum([home[side][1] for home in routed], axis=0) for side in files]
    parts = [[[home[side][0][k] for home in routed] for side in files] for k in range(count)]
    return [Shard((own[0], own[-1]), (sizes[0][k], sizes[-1][k])) for k, own in enumerate(parts)]
