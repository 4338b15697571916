"""The shards' outcomes as the run's tables, in order and a piece at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.results.tables import PAIR_COLUMNS, Fate, labels
from fastlink.shards.homes import Parts, gather
from fastlink.shards.linking import CLUSTER, LINKED, PAIR, LinkedShard
from fastlink.shards.opening import Opened
from fastlink.shards.placement import KEY, SweptShard
from fastlink.shards.routing import Sides
from fastlink.work.store import Held
from fastlink.work.tasks import Desk, Work
from fastlink_kernels.jit import Array

Piece = Callable[[], pa.Table]


@dataclass(frozen=True)
class _Home:
    pairs: Parts
    ids: list[Held[pa.Array]]
    fates: Held[Sides]


def _collect(within: bool, home: _Home, desk: Desk) -> dict[str, Held[pa.Table]]:
    pairs = gather(home.pairs)
    numbers, linked = pairs[PAIR].to_numpy(), pairs[LINKED].to_numpy()
    order = np.argsort(numbers, kind="stable")
    # The beta method can meet one pair in two passes, and only its last word counts.
    order = order[np.diff(numbers[order], append=-1) != 0]
    links, rivals = order[linked[order]], order[~linked[order]]
    shown = pairs.select(PAIR_COLUMNS.names).combine_chunks()
    tables = {"links": shown.take(links), "candidates": shown.drop_columns("decided_by").take(rivals)}
    ids, fates = [own.get() for own in home.ids], list(home.fates.get())
    if within:
        surplus = fates[0] == Fate.linked
        heads = pairs[CLUSTER].take(links).combine_chunks()
        tables["clusters"] = pa.table({"id": ids[0], "cluster": pc.replace_with_mask(ids[0], surplus, heads)})
        tables["surplus"] = pa.table({"id": ids[0].filter(surplus)})
        fates = [np.maximum(*fates)]
    for side, own, fate in zip("ab", ids, fates, strict=False):
        left = np.flatnonzero(fate != Fate.linked)
        reasons = labels([reason.name for reason in Fate], fate[left])
        tables[f"unlinked_{side}"] = pa.table({"id": own.take(left), "reason": reasons})
    return {name: desk.hold(table) for name, table in tables.items()}


def collect_records(
    opened: Opened, outcomes: Sequence[LinkedShard], clerks: pa.Table, fates: Sides, work: Work
) -> dict[str, list[Piece]]:
    homes, within = opened.homes, opened.profile.job.within
    home_of = homes[0].of(clerks[PAIR].to_numpy() >> 32)
    ruled = work.hold("collect-clerks", [clerks.filter(home_of == k) for k in range(len(homes[0].ids))])
    sliced = work.hold(
        "collect-fates", list(zip(homes[0].slices(fates[0]), homes[1].slices(fates[1]), strict=True))
    )
    items = [
        _Home(
            [*(outcome.pairs[k] for outcome in outcomes), *([] if within else [ruled[k]])],
            [side.ids[k] for side in homes],
            sliced[k],
        )
        for k in range(len(ruled))
    ]
    collected = work.map("collect", partial(_collect, within), items)
    return {name: [tables[name].get for tables in collected] for name in collected[0]}


def _add_links(item: tuple[Held[pa.Table], Parts], desk: Desk) -> Held[pa.Table]:
    blocks, fragments = item[0].get(), gather(item[1])
    places = pc.index_in(fragments[KEY], blocks[KEY].combine_chunks()).to_numpy().astype(np.intp)

    def total(column: str) -> Array:
        return np.bincount(places, fragments[column].to_numpy(), len(blocks))

    blocks = blocks.drop_columns(KEY).append_column("links", pa.array(total("links"), pa.int64()))
    blocks = blocks.append_column("expected_matches", pa.array(total("expected_matches"), pa.float64()))
    return desk.hold(blocks.append_column("flag", pa.repeat("fitted", len(blocks))))


def placed_blocks(swept: list[list[SweptShard]], outcomes: Sequence[LinkedShard], work: Work) -> list[Parts]:
    """For each pass, the blocks as they were swept, with the links that the placed shards found in them."""
    return [
        work.map(
            f"blocks-{number}",
            _add_links,
            [
                (shard.blocks, [outcome.blocks[number][k] for outcome in outcomes])
                for k, shard in enumerate(own)
            ],
        )
        for number, own in enumerate(swept)
    ]


def numbered_blocks(by_pass: Sequence[Parts]) -> list[Piece]:
    """Each shard numbered its blocks from 1. A pass's numbers run on through its shards."""
    pieces: list[Piece] = []
    for parts in by_pass:
        before = 0
        for part in parts:
            if size := len(part.get()):
                pieces.append(partial(_renumbered, part, before))
                before += size
    return pieces or [by_pass[0][0].get]


def _renumbered(part: Held[pa.Table], before: int) -> pa.Table:
    table = part.get()
    return table.set_column(table.column_names.index("block"), "block", pc.add(table["block"], before))
