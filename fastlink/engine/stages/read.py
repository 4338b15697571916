"""The first stage: each input is streamed into pieces, and then cut into ranges of its ids."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.engine.resources import Size
from fastlink.engine.scheduler import Scheduler, Stage, Stored
from fastlink.errors import InputError
from fastlink.fields.choose import check_fields, choose_fields, default_fields, needed_fields, unused_columns
from fastlink.fields.records import in_sample
from fastlink.job.settings import Job
from fastlink.job.threads import parallel_map
from fastlink.read.cells import TEXT
from fastlink.read.files import Files, Section
from fastlink.read.partitions import count_partitions, ids_of, sample_share
from fastlink.read.records import TextRecords, id_columns, identify
from fastlink.read.rows import Skipped
from fastlink.read.sections import rough_rows, sections_of, unpacked_bytes
from fastlink.read.source import Source, pieces_of, stream_files, stream_section
from fastlink.read.union import Union, unite
from fastlink_kernels.graph import group_by
from fastlink_kernels.jit import Array

_READER_BYTES = 250_000_000  # of memory, for a task that reads
_ROW = " row"  # no header starts with a space
_SAMPLED_IDS = 2000  # for each range, to find its bounds


@dataclass(frozen=True)
class Streamed:
    source: Source  # with no rows in its table
    pieces: list[Stored[pa.Table]]
    sizes: list[int]
    is_lent: bool = False  # whether its pieces are still needed once they are cut by id

    @property
    def first_rows(self) -> Array:
        return np.cumsum([0, *self.sizes[:-1]])

    def followed_by(self, other: "Streamed") -> "Streamed":
        source = replace(self.source, records=self.source.records + other.source.records)
        return replace(self, source=source, pieces=self.pieces + other.pieces, sizes=self.sizes + other.sizes)


@dataclass(frozen=True)
class Ranges:
    """A file cut into ranges of its ids. `in_order` makes records of any of these lists of rows."""

    source: Source
    partitions: list[Stage[pa.Table]]
    starts: Array  # the first record's number in each partition, and the count of all
    sample: Stage[pa.Table]  # drawn by the hashes of the ids


def rough_size(inputs: Sequence[Files | Source]) -> Size:
    """About what they come to, before they are read. One file alone stands on both sides."""
    paths = [path for given in inputs if isinstance(given, Files) for path in given.parts]
    tables = [given.table for given in inputs if isinstance(given, Source)]
    records = sum(map(rough_rows, paths)) + sum(map(len, tables))
    size = sum(map(unpacked_bytes, paths)) + sum(table.nbytes for table in tables)
    return Size(size, records * 2 // len(inputs))


def stream(
    inputs: Sequence[Files | Source], scheduler: Scheduler, budget: Callable[[], float] | None = None
) -> list[Streamed]:
    """A task reads each section of each input, and as many run together as the `budget` of bytes allows."""
    unions = parallel_map(lambda given: unite(given) if isinstance(given, Files) else None, inputs)
    sections: list[list[Section]] = [
        sections_of(given) if isinstance(given, Files) else [[]] for given in inputs
    ]
    rows = [
        (given, union, one) for given, union, cut in zip(inputs, unions, sections, strict=True) for one in cut
    ]
    tasks = iter(scheduler.map("read", _stream, *zip(*rows, strict=True)))
    read = [[next(tasks) for _ in cut] for cut in sections]
    # Copied, so that they outlast the pieces.
    heads = scheduler.map("head", tuple, [[task.part("head") for task in of_input] for of_input in read])
    at_once = scheduler.at_once
    if budget and len(rows) > len(inputs):
        scheduler.at_once = min(at_once, max(int(budget() // _READER_BYTES), 1))
    try:
        scheduler.run(heads)
    except InputError:
        # Only a reading from the top knows which fault comes first, and on which line.
        for given, cut in zip(inputs, sections, strict=True):
            if isinstance(given, Files) and len(cut) > 1:
                deque(stream_files(given), 0)
        raise
    scheduler.at_once = at_once
    return list(map(_joined, read, scheduler.values(heads)))


def _joined(tasks: list[Stored[Any]], heads: Sequence[tuple[Source, list[int]]]) -> Streamed:
    sources, sizes = zip(*heads, strict=True)
    records = sum(source.records for source in sources)
    skipped = reduce(Skipped.plus, (source.skipped for source in sources))
    pieces = {
        task.part(k): size
        for task, of_task in zip(tasks, sizes, strict=True)
        for k, size in enumerate(of_task)
    } or {tasks[0].part("empty"): 0}
    return Streamed(
        replace(sources[0], records=records, skipped=skipped), list(pieces), list(pieces.values())
    )


def _stream(given: Files | Source, union: Union | None, section: Section) -> Iterator[tuple[object, Any]]:
    """Yields each piece by its number, and then an empty one and the head."""
    if isinstance(given, Files):
        parts = stream_section(given, union, section)
    else:
        parts = iter([*pieces_of(given.table.to_batches()), given])
    sizes: list[int] = []
    for part in parts:
        if isinstance(part, Source):
            head = replace(part, table=pa.Table.from_batches([], part.table.schema))
            yield from (("empty", head.table), ("head", (head, sizes)))
        else:
            yield len(sizes), part
            sizes.append(len(part))


def cut_by_id(job: Job, files: Sequence[Streamed], scheduler: Scheduler) -> list[Ranges]:
    """Only the columns that the job needs are kept."""
    sources = [file.source for file in files]
    count, unused = count_partitions(sources[0].records + sources[-1].records), unused_columns(job, sources)
    # Columns that have no namesake may yet be paired by their values.
    pairable = not job.on and len(sources) > 1 and any(unused)
    fields = (
        default_fields(job, sources) if pairable else check_fields(job, sources, choose_fields(job, sources))
    )
    needed = needed_fields(job, sources, fields)
    dealt = []
    for side, (file, id_column) in enumerate(zip(files, id_columns(job.id, sources), strict=True)):
        names = [
            *filter(None, [id_column]),
            *(headers[side] for headers in needed),
            *(unused[side] if pairable else ()),
        ]
        columns = list(dict.fromkeys(part for name in names for part in file.source.parts(name)))
        bounds, share = id_bounds(scheduler, file, id_column, count), sample_share(file.source.records)
        dealt.append(deal_by_id(scheduler, file, id_column, bounds, columns, side, share))
    starts = scheduler.get(scheduler.call("starts", _starts, sizes=[sent.part("sizes") for sent in dealt]))
    scheduler.discard(piece for file in files if not file.is_lent for piece in file.pieces)
    return [
        Ranges(source, sent.dealt(count), of_file, sent.part("sample"))
        for source, sent, of_file in zip(sources, dealt, starts, strict=True)
    ]


def id_bounds(scheduler: Scheduler, file: Streamed, id_column: str | None, count: int) -> Stored[pa.Array]:
    """The highest id of each of `count` ranges but the last."""
    sampled = file.pieces if count > 1 and id_column else []
    ids = scheduler.map("some-ids", _some_ids, sampled, count=count, source=file.source, id_column=id_column)
    return scheduler.call("bounds", _bounds, ids=ids, count=count)


def deal_by_id(
    scheduler: Scheduler,
    file: Streamed,
    id_column: str | None,
    bounds: Stored[pa.Array] | pa.Array,
    columns: list[str],
    side: int = 0,
    share: float = 0.0,
) -> Stage[Any]:
    """Tasks with these columns' rows for each range, their "sizes", and a `share` of them as a "sample"."""
    shared = {"source": file.source, "id_column": id_column, "side": side, "share": share}
    return scheduler.map(
        "send", _send, file.pieces, file.first_rows, bounds=bounds, columns=columns, **shared
    )


def in_order(job: Job, sources: Sequence[Source], rows: Sequence[list[pa.Table]]) -> list[TextRecords]:
    """For each file, these rows in the order of their ids."""
    files = zip(sources, id_columns(job.id, sources), rows, strict=True)
    return parallel_map(lambda file: identify_rows(*file), list(files))


def identify_rows(source: Source, id_column: str | None, rows: list[pa.Table]) -> TextRecords:
    """Rows that were dealt by id, in the order of their ids. Repeated ids are refused."""
    table = pa.concat_tables(rows)
    return identify(replace(source, table=table), id_column, table[_ROW].to_numpy())


def _some_ids(piece: pa.Table, count: int, source: Source, id_column: str) -> pa.Array:
    """Drawn by their hashes, so the ranges depend neither on the order of the rows nor on the format."""
    ids = replace(source, table=piece).column(id_column)
    return ids.filter(in_sample(ids, 0, count * _SAMPLED_IDS / max(source.records, 1)))


def _bounds(ids: list[pa.Array], count: int) -> pa.Array:
    ordered = pa.concat_arrays([pa.array([""], TEXT), *ids]).sort()
    return ordered.take(np.arange(1, count) * len(ordered) // count)


def _send(
    piece: pa.Table,
    first_row: int,
    bounds: pa.Array,
    columns: list[str],
    source: Source,
    id_column: str | None,
    side: int,
    share: float,
) -> Iterator[tuple[object, Any]]:
    rows, count = first_row + np.arange(len(piece)), len(bounds) + 1
    table = sample = piece.select(columns).append_column(_ROW, pa.array(rows))
    ranges = rows * count // max(source.records, 1)
    if count > 1:
        ids = ids_of(piece, first_row, source, id_column)
        ranges = count_below(bounds, ids) if id_column else ranges
        sample = table.filter(in_sample(ids, side, share))
    yield from (("sample", sample), ("sizes", np.bincount(ranges, minlength=count)))
    yield from enumerate(scatter(table, ranges, count))


def _starts(sizes: list[list[Array]]) -> list[Array]:
    return [np.cumsum([0, *np.sum(of_file, axis=0)]) for of_file in sizes]


def count_below(bounds: pa.Array, ids: pa.Array) -> Array:
    """np.searchsorted, which would make a Python string of every id and hold the GIL."""
    counts = np.zeros(len(ids), np.int64)
    for bit in reversed(range(len(bounds).bit_length())):
        tried = np.minimum(counts + (1 << bit), len(bounds))
        counts = np.where(pc.less(bounds.take(tried - 1), ids), tried, counts)
    return counts


def scatter(table: pa.Table, destinations: Array, count: int) -> Iterator[pa.Table]:
    """A part for each destination, in the table's order."""
    if count == 1:
        return iter([table])
    order, starts = group_by(destinations, count)
    table = table.combine_chunks()
    return (table.take(order[starts[k] : starts[k + 1]]) for k in range(count))
