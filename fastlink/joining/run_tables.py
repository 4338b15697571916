"""A run's own tables, cut into pieces without being read whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa

from fastlink.read.formats import refusing
from fastlink.read.source import pieces_of
from fastlink.results.folder import read_manifest
from fastlink.results.formats import open_stored
from fastlink.results.run import Run
from fastlink.results.tables import PRIOR
from fastlink.tasks.scheduler import Scheduler, Stored

# Plain `weight` would be taken for a survey's own, and `reason` is as likely in an input.
_NAMES = {"weight": "match_weight", PRIOR: "prior_weight", "reason": "unlinked_reason"}


@dataclass(frozen=True)
class TableFile:
    path: Path
    types: dict[str, str]


RunTable: TypeAlias = TableFile | pa.Table


def find_table(run: Run, folder: Path | None, name: str) -> RunTable:
    if folder is None:
        return run._table(name)
    listed = read_manifest(folder)["tables"][name]
    return TableFile(folder.absolute() / listed["file"], listed["columns"])


def cut(scheduler: Scheduler, tables: list[RunTable], rows: int, **names: str) -> list[Stored[pa.Table]]:
    """The first table in pieces of so many rows, with the same rows of any others beside them.

    There is one piece at least. `names` renames columns.
    """
    task = scheduler.call("cut", _cut, tables=tables, rows=rows, names=_NAMES | names)
    return list(map(task.part, range(scheduler.get(task.part("count")))))


def _cut(tables: list[RunTable], rows: int, names: dict[str, str]) -> Iterator[tuple[object, Any]]:
    count = 0
    for pieces in zip(*(_pieces(table, rows) for table in tables), strict=False):
        columns = {
            names.get(name, name.replace("field ", "match_weight_", 1)): piece[name][: len(pieces[0])]
            for piece in pieces
            for name in piece.column_names
        }
        yield count, pa.table(columns)
        count += 1
    yield "count", count


def _pieces(table: RunTable, rows: int) -> Iterator[pa.Table]:
    label = str(table.path) if isinstance(table, TableFile) else "the run"
    with refusing(label, "The run folder is damaged; run the job again."):
        reader = open_stored(table.path, table.types) if isinstance(table, TableFile) else table.to_reader()
        pieces = pieces_of(reader, rows)
        yield from chain([next(pieces, reader.schema.empty_table())], pieces)
