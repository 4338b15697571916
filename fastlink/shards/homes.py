"""Each file in the order of its ids, cut into ranges called homes. A record's number is its place there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.text import hashed
from fastlink.read.cells import TEXT
from fastlink.read.records import Records, identify
from fastlink.read.source import Source
from fastlink.shards.ingest import Ingested
from fastlink.work.store import Held
from fastlink.work.tasks import Desk, Work
from fastlink_kernels.graph import group_by
from fastlink_kernels.jit import Array

# No header starts with a space, so these cannot be a user's columns.
ID, ROW, NUMBER = " id", " row", " number"
_IDS_PER_PIECE = 256  # sampled to find the ranges' bounds

Parts = list[Held[pa.Table]]


@dataclass(frozen=True)
class Homes:
    tables: Parts
    ids: list[Held[pa.Array]]
    starts: Array  # the first record's number in each home, and the count of all

    def slices(self, by_record: Array) -> list[Array]:
        return np.split(by_record, self.starts[1:-1])

    def of(self, numbers: Array) -> Array:
        return np.searchsorted(self.starts, numbers, "right") - 1


def scatter(table: pa.Table, destinations: Array, count: int, desk: Desk) -> Parts:
    """A part for each destination, in the table's order. A row whose destination is -1 is in none."""
    if count == 1 and not destinations.any():
        return [desk.hold(table)]
    order, starts = group_by(destinations, count)
    table = table.combine_chunks()
    return [desk.hold(table.take(order[starts[k] : starts[k + 1]])) for k in range(count)]


def gather(parts: Sequence[Held[pa.Table]]) -> pa.Table:
    return pa.concat_tables(part.get() for part in parts)


def as_records(head: Source, table: pa.Table) -> Records:
    """Rows of the homes, which are in order already."""
    return Records(replace(head, table=table), table[ID].combine_chunks(), np.arange(len(table)))


@dataclass(frozen=True)
class _Ordering:
    head: Source
    id_column: str | None
    count: int

    def ids(self, piece: pa.Table) -> pa.Array:
        return replace(self.head, table=piece).column(self.id_column or "")


def _some_ids(ordering: _Ordering, piece: Held[pa.Table], desk: Desk) -> Held[pa.Array]:
    table = piece.get()
    return desk.hold(ordering.ids(table.take(np.linspace(0, len(table) - 1, _IDS_PER_PIECE).astype(int))))


def _count_below(bounds: pa.Array, ids: pa.Array) -> Array:
    """np.searchsorted, which would make a Python string of every id and hold the GIL."""
    counts = np.zeros(len(ids), np.int64)
    for bit in reversed(range(len(bounds).bit_length())):
        tried = np.minimum(counts + (1 << bit), len(bounds))
        counts = np.where(pc.less(bounds.take(tried - 1), ids), tried, counts)
    return counts


def _send_home(
    ordering: _Ordering,
    columns: list[str],
    bounds: Held[pa.Array],
    item: tuple[Held[pa.Table], int],
    desk: Desk,
) -> Parts:
    table = item[0].get()
    rows = item[1] + np.arange(len(table))
    if ordering.id_column is None:
        homes = rows * ordering.count // max(ordering.head.records, 1)
    else:
        homes = _count_below(bounds.get(), ordering.ids(table))
    return scatter(table.select(columns).append_column(ROW, pa.array(rows)), homes, ordering.count, desk)


def _settle(
    ordering: _Ordering, share: float, side: int, parts: Parts, desk: Desk
) -> tuple[int, Parts, Held[pa.Array]]:
    table = gather(parts).combine_chunks()
    records = identify(replace(ordering.head, table=table), ordering.id_column, table[ROW].to_numpy())
    table = table.take(records.rows).drop_columns(ROW).append_column(ID, records.ids)
    sample = table.filter(hashed(records.ids, -1 - side) < min(share, 1) * 2.0**64)
    return len(table), [desk.hold(table), desk.hold(sample)], desk.hold(records.ids)


def order_by_id(
    given: Ingested, side: int, id_column: str | None, columns: list[str], count: int, sample: int, work: Work
) -> tuple[Homes, Parts]:
    """The homes, with only these columns, and about `sample` records drawn by the hashes of their ids."""
    ordering, name = _Ordering(given.source, id_column, count), f"order-{'ab'[side]}"
    pieces = given.pieces or work.hold(f"{name}-empty", [given.source.table])
    some = work.map(f"{name}-ids", partial(_some_ids, ordering), given.pieces if id_column else [])
    ids = pa.concat_arrays([pa.array([""], TEXT), *(held.get() for held in some)]).sort()
    [bounds] = work.hold(f"{name}-bounds", [ids.take(np.arange(1, count) * len(ids) // count)])
    numbered = list(zip(pieces, np.cumsum([0, *given.sizes]).tolist(), strict=False))
    sent = work.map(f"{name}-send", partial(_send_home, ordering, columns, bounds), numbered)
    settle = partial(_settle, ordering, sample / max(given.source.records, 1), side)
    sizes, tables, held_ids = zip(
        *work.map(name, settle, list(map(list, zip(*sent, strict=True)))), strict=True
    )
    return Homes([own[0] for own in tables], list(held_ids), np.cumsum([0, *sizes])), [
        own[1] for own in tables
    ]
