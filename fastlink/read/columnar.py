"""Parquet and Arrow, and tables in memory."""

from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from fastlink.errors import InputError
from fastlink.read.stream import Stream

_INT96_UNIT = "us"  # in nanoseconds, Spark's 9999-12-31 would wrap round to 1816


def open_parquet(path: Path) -> Stream:
    from pyarrow import parquet

    file = parquet.ParquetFile(path, coerce_int96_timestamp_unit=_INT96_UNIT)
    return Stream(file.schema_arrow, file.iter_batches(), "Parquet")


def folder_files(folder: Path) -> list[Path]:
    """Writers leave markers and checksums beside the parts, under names that start with _ or a dot."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(part[0] in "._" for part in path.relative_to(folder).parts)
    )


def open_parquet_folder(folder: Path) -> Stream:
    from pyarrow import dataset

    files = folder_files(folder)
    if not files:
        raise InputError(
            f"the folder {folder} holds no Parquet file. Name a file, or a folder of Parquet files."
        )
    # Left to itself, Arrow takes its columns from the first part alone and reads area=007 as a number.
    keys = {
        unquote(part.partition("=")[0])
        for path in files
        for part in path.relative_to(folder).parent.parts
        if "=" in part
    }
    parquet = dataset.ParquetFileFormat(coerce_int96_timestamp_unit=_INT96_UNIT)
    schemas = [part.physical_schema for part in dataset.dataset(files, format=parquet).get_fragments()]
    stored = pa.unify_schemas(schemas, promote_options="permissive")
    in_paths = pa.schema([(key, pa.string()) for key in sorted(keys - set(stored.names))])
    parts = dataset.dataset(
        files,
        pa.unify_schemas([stored, in_paths]),
        format=parquet,
        partitioning=dataset.partitioning(in_paths, flavor="hive"),
        partition_base_dir=str(folder),
    )
    return Stream(parts.schema, parts.to_batches(), f"Parquet in {len(files):,} files")


def open_arrow(path: Path) -> Stream:
    file = pa.OSFile(str(path))
    if file.read_at(6, 0) != b"ARROW1":
        stream = pa.ipc.open_stream(pa.OSFile(str(path)))
        return Stream(stream.schema, stream, "Arrow")
    reader = pa.ipc.open_file(file)
    return Stream(reader.schema, map(reader.get_batch, range(reader.num_record_batches)), "Arrow")


def open_table(table: Any) -> Stream:
    reader = pa.RecordBatchReader.from_stream(table)
    return Stream(reader.schema, reader, "in memory")
