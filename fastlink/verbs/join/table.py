"""The joined table, a piece at a time: a row for each link, or after `dedupe` for each record."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from fastlink.engine.scheduler import Scheduler, Stored
from fastlink.quality.link_weights import LinkWeights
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
    records, size = (
        sum(records.file.source.records for records in inputs),
        sum(records.contents.size for records in inputs),
    )
    return max(count_partitions(records * 2 // len(inputs)), -(-size // _PIECE_BYTES))


def with_links(
    scheduler: Scheduler,
    inputs: Sequence[InputRecords],
    tables: Mapping[str, RunTable],
    links: int,
    weights: LinkWeights | None,
) -> Pieces:
    """So many links, and then the rows of any tables of candidates and of unlinked records."""
    count, rows = _count_partitions(inputs), _piece_rows(inputs)
    kinds = [cut(scheduler, tables["links"], rows, tables.get("evidence"))]
    if "candidates" in tables:
        kinds.append(cut(scheduler, tables["candidates"], rows, tables.get("evidence"), after=links))
    for of_input in inputs:
        if (name := f"unlinked_{of_input.letter}") in tables:
            kinds.append(cut(scheduler, tables[name], rows, id=f"id_{of_input.letter}"))

    def completed(piece: pa.Table) -> pa.Table:
        if "candidates" in tables:
            piece = piece.append_column("linked", piece["decided_by"].is_valid())
        return weights.added_to(piece) if weights else piece

    blank = pa.unify_schemas([scheduler.get(of_kind[0]).schema for of_kind in kinds]).empty_table()
    pieces = scheduler.map("widen", _widened, [piece for of_kind in kinds for piece in of_kind], blank=blank)
    found = []
    for of_input in inputs:
        found.append(
            look_up(scheduler, pieces, f"id_{of_input.letter}", of_input.dealt(scheduler, count), count)
        )
        scheduler.discard(of_input.file.pieces)
    scheduler.discard(of_kind[0] for of_kind in kinds)
    names = column_names(
        completed(blank).column_names,
        {records.letter: records.headers(f"id_{records.letter}") for records in inputs},
    )

    def joined(number: int) -> pa.Table:
        piece, ids, records, gaps = completed(scheduler.get(pieces[number])), [], [], []
        for of_input, lookup in zip(inputs, found, strict=True):
            id_name = f"id_{of_input.letter}"
            fetched = lookup.rows(number, piece[id_name])
            ids.append(of_input.ids(fetched, piece[id_name], id_name))
            records += [of_input.column(fetched, *named) for named in names[of_input.letter].items()]
            gaps += [
                name for header, name in names[of_input.letter].items() if header in of_input.contents.gaps
            ]
        columns = [*ids, *_columns(piece.drop_columns(["id_a", "id_b"])), *records]
        return _table(columns, [field.name for field, _ in columns] if len(kinds) > 1 else gaps)

    return [partial(joined, number) for number in range(len(pieces))]


def with_clusters(
    scheduler: Scheduler, inputs: Sequence[InputRecords], tables: Mapping[str, RunTable]
) -> Pieces:
    """Every record, so that leaving out the surplus gives the file without its duplicates."""
    [only_input], count, rows = inputs, _count_partitions(inputs), _piece_rows(inputs)
    pieces = cut(scheduler, tables["clusters"], rows)

    def by_record(of_run: list[Stored[pa.Table]], column: str) -> Found:
        return look_up(
            scheduler, pieces, "id", scheduler.map("deal", deal, of_run, column=column, count=count), count
        )

    records = look_up(scheduler, pieces, "id", only_input.dealt(scheduler, count), count)
    heads = look_up(scheduler, pieces, "cluster", only_input.dealt(scheduler, count, only_ids=True), count)
    scheduler.discard(only_input.file.pieces)
    merges = by_record(cut(scheduler, tables["links"], rows, tables.get("evidence")), "id_a")
    reasons = [by_record(cut(scheduler, tables["unlinked_a"], rows), "id")] if "unlinked_a" in tables else []

    def joined(number: int) -> pa.Table:
        ids, clusters = scheduler.get(pieces[number]).select(["id", "cluster"]).columns
        fetched, merged = records.rows(number, ids), merges.rows(number, ids).drop_columns([ID, "id_b"])
        columns = [
            only_input.ids(fetched, ids, "id"),
            only_input.ids(heads.rows(number, clusters), clusters, "cluster"),
            (pa.field("surplus", pa.bool_()), pc.not_equal(ids, clusters)),
            *_columns(merged),
            *(column for found in reasons for column in _columns(found.rows(number, ids).drop_columns(ID))),
        ]
        names = column_names([field.name for field, _ in columns], {"a": only_input.headers("id")})["a"]
        columns += [only_input.column(fetched, *named) for named in names.items()]
        return _table(
            columns, [*merged.column_names, *(names.get(header, "") for header in only_input.contents.gaps)]
        )

    return [partial(joined, number) for number in range(len(pieces))]


def _piece_rows(inputs: Sequence[InputRecords]) -> int:
    """As many as a partition has records, or fewer if two files' records would be too wide together."""
    width = sum(records.contents.size // max(records.file.source.records, 1) for records in inputs)
    most = max(records.file.source.records for records in inputs) // _count_partitions(inputs)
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
