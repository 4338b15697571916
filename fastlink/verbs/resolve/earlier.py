"""The tables of the register that is updated, as pieces that tasks can take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.engine.scheduler import Scheduler, Stored
from fastlink.read.source import PIECE_ROWS
from fastlink.read.stream import caseless
from fastlink.run.finished import Run
from fastlink.run.register import Catalogue, Sources
from fastlink.run.stored_tables import RunTable, table_pieces
from fastlink.verbs.resolve.departed import NOBODY
from fastlink_kernels.jit import Array

SERIAL = " serial"  # the column with the number in each record's person id; no header starts with a space
_RECORDS_SEEN = 10_000  # of a source, to see how much each column tells


@dataclass(frozen=True)
class Outline:
    """What the calling process knows of an earlier source."""

    headers: list[str]
    ignored: list[str]  # the columns that it had, and now loses
    last_ids: list[str]  # of each piece
    worths: list[float]  # how much each column but the id tells of a person


@dataclass(frozen=True)
class EarlierSource:
    pieces: list[Stored[pa.Table]]  # in the order of the ids, with the column SERIAL
    outline: Outline
    departed: Stored[pa.Table]


@dataclass(frozen=True)
class PairPieces:
    """A comparison's id_a, id_b, probability, weight, linked, and each field's part of the weight."""

    pieces: Sequence[Stored[pa.Table]]
    empty: pa.Table  # with their columns


@dataclass(frozen=True)
class Earlier:
    sources: dict[str, EarlierSource] = field(default_factory=dict)
    pairs: dict[Sources, PairPieces] = field(default_factory=dict)


def load_earlier(scheduler: Scheduler, run: Run, catalogue: Catalogue, ignore: Sequence[str]) -> Earlier:
    """Its tables, each checked and cut up by one task. The columns to `ignore` are left out."""

    def tables(kind: str, count: int) -> list[RunTable]:
        names = (f"{kind}_{number}" for number in range(1, count + 1))
        return [run._files[name] if run._files else run._table(name) for name in names]

    sizes = [source["records"] for source in run.summary["sources"].values()]
    serials = scheduler.call("serials", _serials, people=run._files.get("people") or run.people, sizes=sizes)
    of_sources = tables("records", len(sizes)), [serials.part(number) for number in range(len(sizes))]
    records = scheduler.map("load-records", _load_records, *of_sources, ignore=list(ignore), rows=PIECE_ROWS)
    pairs = scheduler.map(
        "load-pairs", _load_pairs, tables("pairs", len(catalogue.comparisons)), rows=PIECE_ROWS
    )
    scheduler.run([*records, *pairs])
    sources = {}
    for number, (name, task) in enumerate(zip(run.summary["sources"], records, strict=True), 1):
        outline = scheduler.get(task.part("outline"))
        # Their marks go by the places of the columns, and are traces of the ignored ones too.
        table = (
            None
            if outline.ignored
            else run._files.get(f"departed_{number}") or _held(run, f"departed_{number}")
        )
        departed = scheduler.call("load-departed", _load_departed, table=table)
        sources[name] = EarlierSource(
            [task.part(piece) for piece in range(len(outline.last_ids))], outline, departed
        )
    found = {
        key: pair_pieces(scheduler, task) for key, task in zip(catalogue.comparisons, pairs, strict=True)
    }
    return Earlier(sources, found)


def _held(run: Run, name: str) -> pa.Table | None:
    return run._table(name) if name in run._tables else None


def _load_departed(table: RunTable | None) -> pa.Table:
    return NOBODY if table is None else pa.concat_tables(table_pieces(table))


def pair_pieces(scheduler: Scheduler, task: Stored[Any]) -> PairPieces:
    """The pieces that a task has yielded through `as_parts`."""
    count, empty = scheduler.get(task.part("shape"))
    return PairPieces([task.part(piece) for piece in range(count)], empty)


def as_parts(pieces: Iterator[pa.Table]) -> Iterator[tuple[object, Any]]:
    """Each piece by its number, and then their count and columns. There must be one at least."""
    for number, piece in enumerate(pieces):
        yield number, piece
    yield "shape", (number + 1, piece.schema.empty_table())


def _serials(people: RunTable, sizes: list[int]) -> Iterator[tuple[int, Array]]:
    """For each source, the numbers in its records' person ids."""
    digits = (pc.utf8_slice_codeunits(piece["person"], 1) for piece in table_pieces(people))
    serials = np.concatenate([piece.cast(pa.int32()).to_numpy() for piece in digits])
    yield from enumerate(np.split(serials, np.cumsum(sizes)[:-1]))


def _load_records(
    records: RunTable, serials: Array, ignore: list[str], rows: int
) -> Iterator[tuple[object, Any]]:
    first_row, last_ids = 0, list[str]()
    for number, piece in enumerate(table_pieces(records, rows)):
        ignored = [header for header in piece.column_names[1:] if caseless(header) in map(caseless, ignore)]
        kept = piece.drop_columns(ignored)
        if number == 0:
            values = [pc.count_distinct(cells[:_RECORDS_SEEN]).as_py() for cells in kept.columns[1:]]
        yield number, kept.append_column(SERIAL, pa.array(serials[first_row : first_row + len(kept)]))
        first_row += len(kept)
        last_ids.append(kept["id"][-1].as_py() if len(kept) else "")
    yield "outline", Outline(kept.column_names, ignored, last_ids, np.log1p(values).tolist())


def _load_pairs(pairs: RunTable, rows: int) -> Iterator[tuple[object, Any]]:
    yield from as_parts(table_pieces(pairs, rows))
