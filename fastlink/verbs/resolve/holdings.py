"""A register's records while it is updated: each source in ranges of its ids, which only tasks hold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.engine.scheduler import Scheduler, Stage, Stored
from fastlink.engine.stages.read import Streamed
from fastlink.read.cells import TEXT, joined
from fastlink.read.source import Source
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class Standing:
    """What decides the person ids of one range's records."""

    serials: Array  # the number in the id that each had; 0 if it is new
    is_changed: Array  # whether it is new, or replaces another
    is_stranger: Array  # whether it replaces what looks like somebody else
    hashes: Array  # of the records' names


@dataclass(frozen=True)
class HeldSource:
    """The task of each range has these parts.

    records: its cells as text, in the order of `id`
    index: each record's `id`, whether it `is_stranger`, and as `filled` a bit for each column with a value
    standing: see Standing
    changed: the ids of the records that are new, replaced or withdrawn
    withdrawn: the `id` and the earlier SERIAL of those that are gone
    left, back: the rows to add to those who have departed, and the keys to take off
    """

    ranges: Stage[Any]
    bounds: pa.Array  # the highest id that each range but the last may have
    headers: list[str]
    sizes: list[int]  # of the ranges
    is_changed: bool
    departed: Stored[pa.Table]  # see departed.py
    has_lost_values: bool  # whether an earlier record was replaced or withdrawn

    def as_input(self, letter: str) -> Streamed:
        empty = pa.schema(dict.fromkeys(self.headers, TEXT)).empty_table()
        source = Source(f"table {letter}", empty, self.headers, sum(self.sizes), None, "")
        return Streamed(source, list(self.ranges.part("records")), self.sizes, is_lent=True)


@dataclass(frozen=True)
class Holdings:
    """Across sources a record is named `source:id`, and numbered in the order of both."""

    sources: dict[str, HeldSource]  # in the order of their names
    scheduler: Scheduler

    @cached_property
    def range_sources(self) -> list[str]:
        """The source of each range, through all sources."""
        return [name for name, source in self.sources.items() for _ in source.sizes]

    @cached_property
    def range_starts(self) -> Array:
        """The first record's number in each range, and the count of all."""
        return np.cumsum([0, *(size for source in self.sources.values() for size in source.sizes)])

    @cached_property
    def source_starts(self) -> Array:
        return np.cumsum([0, *(sum(source.sizes) for source in self.sources.values())])

    def ranges_of(self, source: str) -> range:
        first = self.range_sources.index(source)
        return range(first, first + len(self.sources[source].sizes))

    def part(self, name: str) -> list[Stored[Any]]:
        """That part of every range."""
        return [task for source in self.sources.values() for task in source.ranges.part(name)]

    def find(self, names: pa.ChunkedArray) -> pa.Table:
        """For each of a few names, its record's `number` and row of the index; nulls if there is none."""
        ranges = self.part("index"), self.range_sources, self.range_starts[:-1]
        tasks = self.scheduler.map("find", _find, *ranges, names=names.combine_chunks())
        found = pa.concat_tables(self.scheduler.values(tasks))
        return found.take(pc.index_in(names, found["name"].combine_chunks()))


def _find(index: pa.Table, source: str, first: int, names: pa.Array) -> pa.Table:
    rows = np.zeros(0, np.int64)
    if len(names):
        rows = np.flatnonzero(pc.is_in(joined(source, ":", index["id"].combine_chunks()), names))
    found = index.take(rows).append_column("number", [first + rows])
    return found.append_column("name", joined(source, ":", found["id"].combine_chunks()))
