"""How many partitions a job has, and what of an input each task needs to know."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from fastlink.job.options import Input
from fastlink.job.settings import TextForm
from fastlink.job.threads import parallel_map
from fastlink.read.cells import TEXT
from fastlink.read.files import Files, Map, find_files, on_disk
from fastlink.read.source import Source, read_source

# Results depend on how a job is cut, so this follows from nothing but the number of records.
PARTITION_RECORDS = 500_000


def count_partitions(records: int) -> int:
    return max(-(-records // PARTITION_RECORDS), 1)


def locate(given: Input, role: str, form: TextForm, each: Map = parallel_map) -> Files | Source:
    """Files are left for a task to read. A table is in memory already."""
    return find_files(given, form, each) if on_disk(given) else read_source(given, role)


def sample_share(records: int) -> float:
    """Of a file of so many records: those that the profile is made from."""
    return min(PARTITION_RECORDS / 2 / max(records, 1), 1)


def ids_of(piece: pa.Table, first_row: int, source: Source, id_column: str | None) -> pa.Array:
    """As the run's tables spell them."""
    if id_column is None:
        return pa.array(first_row + 1 + np.arange(len(piece))).cast(TEXT)
    return replace(source, table=piece).column(id_column)
