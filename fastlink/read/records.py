"""Identified records in a fixed order, so that no later stage can depend on the order of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.job.settings import Field
from fastlink.read.source import Source
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class TextRecords:
    """From here on a record is its place in the order of the ids."""

    source: Source
    ids: pa.Array  # large_string, sorted; row numbers are sorted as numbers
    rows: Array  # each record's row in the source

    def __len__(self) -> int:
        return len(self.rows)

    def spaced(self, most: int) -> "TextRecords":
        """At most so many of them, evenly spaced."""
        if len(self) < most:
            return self
        return self.at(np.arange(0, len(self), len(self) // most + 1))

    def at(self, places: Array) -> "TextRecords":
        """The records in these places, in that order."""
        source = replace(self.source, table=self.source.table.take(self.rows[places]))
        return TextRecords(source, self.ids.take(places), np.arange(len(places)))


def id_columns(given: Field | None, sources: Sequence[Source]) -> list[str | None]:
    """Each file's id column: the one given, else one named id, else none."""
    return [(given.a, given.b)[side] if given else source.find("id") for side, source in enumerate(sources)]


def identify(source: Source, column: str | None, file_rows: Array | None = None) -> TextRecords:
    """If the table is only part of its file, `file_rows` says which rows it holds, in rising order."""
    file_rows = np.arange(len(source.table)) if file_rows is None else file_rows
    if column is None:
        return TextRecords(source, pa.array(file_rows + 1).cast(pa.large_string()), np.arange(len(file_rows)))
    ids = source.column(column)
    rows = pc.sort_indices(ids).to_numpy().astype(np.int64)
    ids = ids.take(rows)
    if len(ids) and not ids[0].as_py():
        raise InputError(
            f"record {file_rows[rows[0]] + 1} of {source.label} has no id in column {column!r}. "
            "Give it one, or name another column with --id."
        )
    repeated = np.flatnonzero(pc.equal(ids[1:], ids[:-1]).to_numpy(zero_copy_only=False))
    if len(repeated):
        at = int(repeated[0])
        raise InputError(
            f"{source.label} gives the id {ids[at].as_py()!r} to records {file_rows[rows[at]] + 1} and "
            f"{file_rows[rows[at + 1]] + 1} (column {column!r}; {len(repeated):,} repeated in all). "
            "Make the ids unique, or name another column with --id."
        )
    return TextRecords(source, ids, rows)
