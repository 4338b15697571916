"""Rows are fetched by id from a table of any size: a partitioned hash join that keeps the order of the ids.

The table is dealt into partitions by the hash of its ids. Each piece of ids asks each partition for its rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from fastlink.engine.scheduler import Scheduler, Stage, Stored
from fastlink.engine.stages.read import scatter
from fastlink.fields.text import hashed

ID = " id"  # no header starts with a space


@dataclass(frozen=True)
class Found:
    """The rows for one column of ids."""

    scheduler: Scheduler
    answers: Stage[pa.Table]  # of each partition, with a part for each piece

    def rows(self, piece: int, ids: pa.ChunkedArray) -> pa.Table:
        """One for each of this piece's ids. It is null where the table lacks the id."""
        table = pa.concat_tables(self.scheduler.values(self.answers.part(piece)))
        return table.take(pc.index_in(ids, table[ID]))


def deal(piece: pa.Table, column: str, count: int) -> Iterator[tuple[int, pa.Table]]:
    """A task's parts: the rows for each partition, with this column as their ID."""
    piece = piece.rename_columns([ID if name == column else name for name in piece.column_names])
    partitions = hashed(piece[ID].combine_chunks(), 0).view("u8") % count
    yield from enumerate(scatter(piece, partitions.astype("i8"), count))


def look_up(
    scheduler: Scheduler,
    pieces: Sequence[Stored[pa.Table]],
    column: str,
    dealt: Stage[pa.Table],
    count: int,
) -> Found:
    """The rows that `column` of the pieces names. `dealt` are tasks that `deal` a table's pieces."""
    asked = scheduler.map("ask", _ask, pieces, column=column, count=count)
    answers = scheduler.map("answer", _answer, dealt.dealt(count), asked.dealt(count))
    scheduler.run(answers)
    scheduler.discard([*dealt, *asked])
    return Found(scheduler, answers)


def _ask(piece: pa.Table, column: str, count: int) -> Iterator[tuple[int, pa.Table]]:
    """Each id once, so that a record with very many links does not swell its partition."""
    yield from deal(pa.table({ID: piece[column].drop_null().unique()}), ID, count)


def _answer(rows: list[pa.Table], asked: list[pa.Table]) -> Iterator[tuple[int, pa.Table]]:
    table, start = pa.concat_tables(rows).combine_chunks(), 0
    places = pc.index_in(pa.concat_tables(asked)[ID], table[ID])
    for piece, ids in enumerate(asked):
        yield piece, table.take(places.slice(start, len(ids)).drop_null())
        start += len(ids)
