"""An input's columns keep their types: what is learnt of them first, how they travel, and how they return."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.engine.scheduler import Scheduler
from fastlink.engine.stages.read import Streamed

_BYTES = (pa.binary(), pa.large_binary())


@dataclass(frozen=True)
class Contents:
    """What holds for all of an input's pieces, as each must give the output the same types."""

    size: int  # in bytes
    gaps: list[str]  # the columns that have some
    own_types: dict[str, str]  # those of the source that fit every cell
    categories: dict[str, pa.Array]  # of each dictionary column

    def packed(self, piece: pa.Table) -> pa.Table:
        """With codes for categories, since each part of a piece would carry the whole dictionary."""
        return pa.table({name: self._packed(name, piece[name]) for name in piece.column_names})

    def _packed(self, name: str, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        if name in self.own_types:
            return _typed(cells, self.own_types[name])
        if name not in self.categories:
            return _decoded(cells)
        known = self.categories[name]
        codes = (
            chunk.indices.cast(pa.int32())
            if chunk.dictionary.equals(known)
            else pc.index_in(chunk.dictionary, known).take(chunk.indices)
            for chunk in cells.chunks
        )
        return pa.chunked_array(codes, pa.int32())

    def unpacked(self, field: pa.Field, cells: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        """`field` is the input's."""
        if field.name not in self.categories:
            return cells
        known, index = self.categories[field.name], field.type.index_type
        index = index if len(known) <= np.iinfo(str(index)).max + 1 else pa.int32()
        codes = cells.combine_chunks().cast(index)
        return pa.DictionaryArray.from_arrays(codes, known, ordered=field.type.ordered)


def find_contents(file: Streamed, scheduler: Scheduler) -> Contents:
    # Impala and old Hive write text without the mark that says so.
    unmarked = {field.name: "string" for field in file.source.table.schema if field.type in _BYTES}
    seen = scheduler.map("contents", _contents, file.pieces, own_types=unmarked | file.source.own_types)
    return reduce(_both, scheduler.values(seen))


def _contents(piece: pa.Table, own_types: dict[str, str]) -> Contents:
    columns, fitting, categories = dict(zip(piece.column_names, piece.columns, strict=True)), {}, {}
    for name, kind in own_types.items():
        try:
            columns[name] = _typed(piece[name], kind)
        except pa.ArrowException:  # such as 99999999 among dates; as text, nothing is lost
            continue
        fitting[name] = kind
    for name, cells in columns.items():
        if pa.types.is_dictionary(cells.type):
            chunks = cells.chunks or [pa.nulls(0, cells.type)]
            categories[name] = reduce(_united, (chunk.dictionary for chunk in chunks))
    gaps = [name for name, cells in columns.items() if cells.null_count]
    return Contents(piece.nbytes, gaps, fitting, categories)


def _both(one: Contents, other: Contents) -> Contents:
    return Contents(
        one.size + other.size,
        sorted({*one.gaps, *other.gaps}),
        {name: kind for name, kind in one.own_types.items() if name in other.own_types},
        {name: _united(values, other.categories[name]) for name, values in one.categories.items()},
    )


def _united(one: pa.Array, other: pa.Array) -> pa.Array:
    """Each row group of a Parquet file may have categories of its own."""
    return one if one.equals(other) else pa.concat_arrays([one, other]).unique()


def _typed(cells: pa.ChunkedArray, kind: str) -> pa.ChunkedArray:
    if cells.type not in _BYTES:
        return pc.if_else(pc.equal(cells, ""), None, cells).cast(kind)
    if pc.any(pc.match_substring_regex(cells, r"[\x00-\x08\x0e-\x1f]")).as_py():
        raise pa.ArrowInvalid("these bytes are no text")
    return cells.cast(kind)


def _decoded(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    plain = _without_categories(cells.type)
    return cells if plain == cells.type else cells.cast(plain)


def _without_categories(kind: pa.DataType) -> pa.DataType:
    """Those within lists and structs may differ from piece to piece, which an Arrow file does not allow."""
    if pa.types.is_large_list(kind):
        return pa.large_list(_without_categories(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([part.with_type(_without_categories(part.type)) for part in kind])
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def hints_for_pandas(schema: pa.Schema, gaps: Collection[str]) -> dict[str, str]:
    """Without this metadata, pandas reads integers with gaps as floats, which round a long id."""
    nullable = {
        field.name: str(field.type).replace("uint", "UInt").replace("int", "Int").replace("bool", "boolean")
        for field in schema
        if field.name in gaps and (pa.types.is_integer(field.type) or pa.types.is_boolean(field.type))
    }
    columns = [
        {"name": name, "field_name": name, "pandas_type": str(schema.field(name).type), "numpy_type": kind}
        for name, kind in nullable.items()
    ]
    return {"pandas": json.dumps({"index_columns": [], "columns": columns})} if columns else {}
