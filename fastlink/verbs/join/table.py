"""The joined table, a piece at a time: a row for each link, or after `dedupe` for each record."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from fastlink.engine.scheduler import Scheduler, Stored
from fastlink.read.partitions import count_partitions
from fastlink.run.finished import Pieces
from fastlink.verbs.join.column_types import hints_for_pandas
from fastlink.verbs.join.lookup import ID, Found, deal, look_up
from fastlink.verbs.join.names import column_names
from fastlink.verbs.join.records import Column, InputRecords
from fastlink.verbs.join.run_tables import RunTable, cut

_PIECE_BYTES = 100_000_000  # a task holds about three copies of its piece


def _count_partitions(inputs: Sequence[InputRecords]) -> int:
    """As for the run itself, in which one file counts twice; or more, if the records are wide."""
    records, size = sum(own.file.source.records for own in inputs), sum(own.contents.size for own in inputs)
    return max(count_partitions(records * 2 // len(inputs)), -(-size // _PIECE_BYTES))


def with_links(
    scheduler: Scheduler, inputs: Sequence[InputRecords], tables: Mapping[str, RunTable]
) -> Pieces:
    """The links, and then the rows of any tables of unlinked records."""
    count, rows = _count_partitions(inputs), _piece_rows(inputs)
    kinds = [cut(scheduler, tables["links"], rows, tables.get("evidence"))] + [
        cut(scheduler, tables[name], rows, id=f"id_{own.letter}")
        for own in inputs
        if (name := f"unlinked_{own.letter}") in tables
    ]
    blank = pa.unify_schemas([scheduler.get(own[0]).schema for own in kinds]).empty_table()
    pieces = scheduler.map("widen", _widened, [piece for own in kinds for piece in own], blank=blank)
    found = []
    for own in inputs:
        found.append(look_up(scheduler, pieces, f"id_{own.letter}", own.dealt(scheduler, count), count))
        scheduler.discard(own.file.pieces)
    scheduler.discard(own[0] for own in kinds)
    names = column_names(blank.column_names, {own.letter: own.headers(f"id_{own.letter}") for own in inputs})

    def joined(number: int) -> pa.Table:
        piece, ids, records, gaps = scheduler.get(pieces[number]), [], [], []
        for own, lookup in zip(inputs, found, strict=True):
            id_name = f"id_{own.letter}"
            fetched = lookup.rows(number, piece[id_name])
            ids.append(own.ids(fetched, piece[id_name], id_name))
            records += [own.column(fetched, *named) for named in names[own.letter].items()]
            gaps += [name for header, name in names[own.letter].items() if header in own.contents.gaps]
        columns = [*ids, *_columns(piece.drop_columns(["id_a", "id_b"])), *records]
        return _table(columns, [field.name for field, _ in columns] if len(kinds) > 1 else gaps)

    return [partial(joined, number) for number in range(len(pieces))]


def with_clusters(
    scheduler: Scheduler, inputs: Sequence[InputRecords], tables: Mapping[str, RunTable]
) -> Pieces:
    """Every record, so that leaving out the surplus gives the file without its duplicates."""
    [own], count, rows = inputs, _count_partitions(inputs), _piece_rows(inputs)
    pieces = cut(scheduler, tables["clusters"], rows)

    def by_record(of_run: list[Stored[pa.Table]], column: str) -> Found:
        return look_up(
            scheduler, pieces, "id", scheduler.map("deal", deal, of_run, column=column, count=count), count
        )

    records = look_up(scheduler, pieces, "id", own.dealt(scheduler, count), count)
    heads = look_up(scheduler, pieces, "cluster", own.dealt(scheduler, count, only_ids=True), count)
    scheduler.discard(own.file.pieces)
    merges = by_record(cut(scheduler, tables["links"], rows, tables.get("evidence")), "id_a")
    reasons = [by_record(cut(scheduler, tables["unlinked_a"], rows), "id")] if "unlinked_a" in tables else []

    def joined(number: int) -> pa.Table:
        ids, clusters = scheduler.get(pieces[number]).select(["id", "cluster"]).columns
        fetched, merged = records.rows(number, ids), merges.rows(number, ids).drop_columns([ID, "id_b"])
        columns = [
            own.ids(fetched, ids, "id"),
            own.ids(heads.rows(number, clusters), clusters, "cluster"),
            (pa.field("surplus", pa.bool_()), pc.not_equal(ids, clusters)),
            *_columns(merged),
            *(column for found in reasons for column in _columns(found.rows(number, ids).drop_columns(ID))),
        ]
        names = column_names([field.name for field, _ in columns], {"a": own.headers("id")})["a"]
        columns += [own.column(fetched, *named) for named in names.items()]
        return _table(
            columns, [*merged.column_names, *(names.get(header, "") for header in own.contents.gaps)]
        )

    return [partial(joined, number) for number in range(len(pieces))]


def _piece_rows(inputs: Sequence[InputRecords]) -> int:
    """As many as a partition has records, or fewer if two files' records would be too wide together."""
    width = sum(own.contents.size // max(own.file.source.records, 1) for own in inputs)
    most = max(own.file.source.records for own in inputs) // _count_partitions(inputs)
    return min(most, _PIECE_BYTES // max(width, 1)) + 1


def _widened(piece: pa.Table, blank: pa.Table) -> pa.Table:
    return pa.concat_tables([blank, piece], promote_options="default")


def _columns(table: pa.Table) -> list[Column]:
    return list(zip(table.schema, table.columns, strict=True))


def _table(columns: list[Column], gaps: Collection[str]) -> pa.Table:
    schema = pa.schema(field for field, _ in columns)
    return pa.table(
        [cells for _, cells in columns], schema=schema.with_metadata(hints_for_pandas(schema, gaps))
    )
