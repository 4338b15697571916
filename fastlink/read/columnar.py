"""Parquet and Arrow, and tables in memory."""

import sys
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastlink.read.stream import WHOLE, Share, Stream

_INT96_UNIT = "us"  # in nanoseconds, Spark's 9999-12-31 would wrap round to 1816


def open_parquet(path: Path, share: Share = WHOLE) -> Stream:
    from pyarrow import parquet

    file = parquet.ParquetFile(path, coerce_int96_timestamp_unit=_INT96_UNIT)
    start, stop = (file.num_row_groups * k // share.count for k in (share.number, share.number + 1))
    return Stream(file.schema_arrow, file.iter_batches(row_groups=range(start, stop)), "Parquet")


def open_arrow(path: Path) -> Stream:
    file = pa.OSFile(str(path))
    if file.read_at(6, 0) != b"ARROW1":
        stream = pa.ipc.open_stream(pa.OSFile(str(path)))
        return Stream(stream.schema, stream, "Arrow")
    reader = pa.ipc.open_file(file)
    return Stream(reader.schema, map(reader.get_batch, range(reader.num_record_batches)), "Arrow")


def is_lazy_frame(table: object) -> bool:
    polars = sys.modules.get("polars")  # whoever has one has imported it
    return polars is not None and isinstance(table, polars.LazyFrame)


def open_table(table: Any) -> Stream:
    if is_lazy_frame(table):
        table = table.collect()
    reader = pa.RecordBatchReader.from_stream(table)
    return Stream(reader.schema, reader, "in memory")
