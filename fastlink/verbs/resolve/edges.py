"""The pairs of all comparisons, with their records' numbers, in partitions that part no connected records."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.engine.scheduler import Loaders, OneByOne, Stage, Stored
from fastlink.engine.shuffle import NOWHERE
from fastlink.engine.stages.read import count_below, scatter
from fastlink.fields.pairs import Pairs
from fastlink.fields.rules import NO_RULE
from fastlink.read.cells import joined
from fastlink.read.partitions import count_partitions
from fastlink.run.register import Sources
from fastlink.run.tables import RULE
from fastlink.verbs.resolve.holdings import Holdings
from fastlink_kernels.graph import join_up_to, roots
from fastlink_kernels.jit import Array

_LINKED = 0.501  # a link that was drawn among equal rivals counts as more likely than not


def connected_edges(
    holdings: Holdings,
    pairs: Mapping[Sources, Sequence[Stored[pa.Table]]],
    verdicts: pa.Table,
    with_records: bool,
) -> tuple[list[Stage[pa.Table]], list[Stored[pa.Table]], Sequence[Any]]:
    """For each partition, the pieces of its edges, its verdicts, and perhaps each range's records in those.

    An edge has a `probability`, the `rule` that asks for it, and the other columns of `verdicts_in_force`.
    """
    scheduler, count = holdings.scheduler, count_partitions(int(holdings.range_starts[-1]))
    numbered = {sources: _numbered(holdings, sources, pieces) for sources, pieces in pairs.items()}
    ends = OneByOne([stage.part("ends") for stage in numbered.values()])
    groups = scheduler.call(
        "connect", _connect, ends=ends, verdicts=verdicts, starts=holdings.range_starts, count=count
    )
    homes = [home for _, source_b in numbered for home in holdings.ranges_of(source_b)]
    edges = [task for stage in numbered.values() for task in stage.part("edges")]
    columns = edges, [groups.part(home) for home in homes], holdings.range_starts[homes]
    sent = scheduler.map("send-edges", _send, *columns, count=count)
    records: Sequence[Any] = [[] for _ in range(count)]
    if with_records:
        destinations = [groups.part(home) for home in range(len(holdings.range_sources))]
        dealt = scheduler.map(
            "send-records", _send_records, holdings.part("records"), destinations, count=count
        )
        records = dealt.dealt(count)
    return sent.dealt(count), [groups.part(f"verdicts {partition}") for partition in range(count)], records


def _numbered(holdings: Holdings, sources: Sources, pieces: Sequence[Stored[pa.Table]]) -> Stage[Any]:
    """A task for each range of the second source. A pair visits the ranges of both its records."""
    scheduler, (a, b) = holdings.scheduler, (holdings.sources[name] for name in sources)
    firsts_a, firsts_b = (holdings.range_starts[holdings.ranges_of(name)] for name in sources)
    sent = scheduler.map("to-a", _to_range_of_a, pieces, bounds=a.bounds)
    columns = sent.dealt(len(firsts_a)), a.ranges.part("index"), firsts_a
    sent = scheduler.map("at-a", _at_range_of_a, *columns, source=sources[0], bounds=b.bounds)
    columns = sent.dealt(len(firsts_b)), b.ranges.part("index"), firsts_b
    return scheduler.map("at-b", _at_range_of_b, *columns, source=sources[1])


def _by_range(edges: pa.Table, column: str, bounds: pa.Array) -> Iterator[tuple[int, pa.Table]]:
    return enumerate(scatter(edges, count_below(bounds, edges[column].combine_chunks()), len(bounds) + 1))


def _to_range_of_a(pairs: pa.Table, bounds: pa.Array) -> Iterator[tuple[int, pa.Table]]:
    rule = (
        pairs[RULE].fill_null(NO_RULE).to_numpy()
        if RULE in pairs.column_names
        else np.full(len(pairs), NO_RULE)
    )
    least = np.where(pairs["linked"].to_numpy() & (rule == NO_RULE), _LINKED, 0)
    probability = np.maximum(pairs["probability"].to_numpy(), least)
    edges = pairs.select(["id_a", "id_b"]).append_column("probability", [probability])
    yield from _by_range(edges.append_column(RULE, [rule.astype(np.int16)]), "id_a", bounds)


def _at_range_of_a(
    parts: list[pa.Table], index: pa.Table, first: int, source: str, bounds: pa.Array
) -> Iterator[tuple[int, pa.Table]]:
    yield from _by_range(_with_end(pa.concat_tables(parts), "a", index, first, source), "id_b", bounds)


def _at_range_of_b(
    parts: list[pa.Table], index: pa.Table, first: int, source: str
) -> Iterator[tuple[str, Any]]:
    edges = _with_end(pa.concat_tables(parts), "b", index, first, source)
    yield "edges", edges
    yield "ends", _ends(edges)


def _with_end(edges: pa.Table, end: str, index: pa.Table, first: int, source: str) -> pa.Table:
    """The edges with the name, the number and the bits of their record at this end."""
    ids = edges[f"id_{end}"].combine_chunks()
    rows = pc.index_in(ids, index["id"].combine_chunks()).to_numpy().astype(np.int64)
    named = edges.drop_columns(f"id_{end}").append_column(f"id_{end}", joined(source, ":", ids))
    return named.append_column(end, [first + rows]).append_column(f"filled_{end}", index["filled"].take(rows))


def _ends(edges: pa.Table) -> Pairs:
    return Pairs(edges["a"].to_numpy().astype(np.uint32), edges["b"].to_numpy().astype(np.uint32))


def _connect(
    ends: Loaders[Pairs], verdicts: pa.Table, starts: Array, count: int
) -> Iterator[tuple[object, Any]]:
    """For each range, the partitions of its records; and each partition's verdicts."""
    forest = np.full(starts[-1], -1, np.int32)
    for load in (*ends, lambda: _ends(verdicts)):
        pairs = load()
        join_up_to(forest, pairs.a, pairs.b, len(forest))
    destinations = np.where(forest == -1, NOWHERE, roots(forest) % count).astype(np.int16)
    for home, (start, stop) in enumerate(pairwise(starts)):
        yield home, destinations[start:stop]
    for partition, table in enumerate(scatter(verdicts, destinations[_ends(verdicts).a], count)):
        yield f"verdicts {partition}", table


def _send(edges: pa.Table, destinations: Array, first: int, count: int) -> Iterator[tuple[int, pa.Table]]:
    yield from enumerate(scatter(edges, destinations[edges["b"].to_numpy() - first], count))


def _send_records(records: pa.Table, destinations: Array, count: int) -> Iterator[tuple[int, pa.Table]]:
    is_sent = destinations != NOWHERE
    yield from enumerate(scatter(records.filter(is_sent), destinations[is_sent], count))
