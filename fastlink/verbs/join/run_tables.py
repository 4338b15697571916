"""A run's own tables, cut into pieces without being read whole."""

from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastlink.engine.scheduler import Scheduler, Stored
from fastlink.run.finished import Run
from fastlink.run.stored_tables import RunTable, table_pieces
from fastlink.run.tables import PRIOR

# Plain `weight` would be taken for a survey's own, and `reason` is as likely in an input.
_NAMES = {"weight": "match_weight", PRIOR: "prior_weight", "reason": "unlinked_reason"}


def find_table(run: Run, name: str) -> RunTable:
    """Its file, if it has one that is still there."""
    file = run._files.get(name)
    return file if file and file.path.exists() else run._table(name)


def cut(
    scheduler: Scheduler,
    table: RunTable,
    rows: int,
    evidence: RunTable | None = None,
    after: int = 0,
    **names: str,
) -> list[Stored[pa.Table]]:
    """In pieces of so many rows, and one at least. `names` renames columns.

    The run's `evidence` goes beside them, `after` so many rows: it has the links, then the candidates.
    """
    task = scheduler.call(
        "cut", _cut, table=table, evidence=evidence, after=after, rows=rows, names=_NAMES | names
    )
    return list(map(task.part, range(scheduler.get(task.part("count")))))


def _cut(
    table: RunTable, evidence: RunTable | None, after: int, rows: int, names: dict[str, str]
) -> Iterator[tuple[object, Any]]:
    parts = None if evidence is None else _pieces_after(evidence, after, rows)
    for number, piece in enumerate(table_pieces(table, rows)):
        piece = _with_evidence(piece, next(parts)[: len(piece)]) if parts else piece
        yield number, piece.rename_columns([names.get(name, name) for name in piece.column_names])
    yield "count", number + 1


def _with_evidence(links: pa.Table, parts: pa.Table) -> pa.Table:
    """Fields that agree together count for less than their sum, so the parts leave a rest."""
    rest = links["weight"]
    for name, cells in zip(parts.column_names, parts.columns, strict=True):
        links = links.append_column(name.replace("field ", "match_weight_", 1), cells)
        rest = pc.subtract(rest, cells.fill_null(0))
    return links.append_column("other_weight", rest.cast(pa.float32()))


def _pieces_after(table: RunTable, skipped: int, rows: int) -> Iterator[pa.Table]:
    whole, rest = divmod(skipped, rows)
    pieces = islice(table_pieces(table, rows), whole, None)
    blank = next(table_pieces(table, 1))[:0]
    for piece, following in pairwise(chain(pieces, [blank, blank])):
        yield pa.concat_tables([piece[rest:], following[:rest]])
