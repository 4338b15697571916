"""SAS, SPSS and Stata files. A labelled value is read as its code, and a declared missing value as a gap."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path

import pyarrow as pa

from fastlink.errors import InputError
from fastlink.read.cells import TEXT, as_text
from fastlink.read.stream import Stream, optional_reader

PACKAGES = {
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS transport", "read_xport"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".dta": ("Stata", "read_dta"),
}
_BATCH_ROWS = 500_000


def open_statistical(path: Path, encoding: str) -> Stream:
    package, function = PACKAGES[path.suffix.lower()]
    read = partial(
        getattr(optional_reader("pyreadstat", "stats", path), function), path, output_format="dict"
    )
    if function == "read_xport":  # which records neither its encoding nor its number of rows
        read = partial(read, encoding=encoding)
        if path.stat().st_size % 80:
            raise InputError(f"{path} stops in the middle of an 80-byte record. Check that it is whole.")
    described = read(metadataonly=True)[1]
    schema = pa.schema([(name, TEXT) for name in described.column_names])
    # Widened to a double, Stata's float 793.35 would be 793.3499755859375.
    types = [
        pa.float32() if described.readstat_variable_types[name] == "float" else None for name in schema.names
    ]

    def batches() -> Iterator[pa.RecordBatch]:
        for start in count(0, _BATCH_ROWS):
            columns, _ = read(row_offset=start, row_limit=_BATCH_ROWS)
            # As text, since a batch in which a column is empty does not show its type.
            batch = pa.record_batch(
                [
                    as_text(pa.array(cells, kind, from_pandas=True))
                    for cells, kind in zip(columns.values(), types, strict=True)
                ],
                schema,
            )
            yield batch
            if len(batch) < _BATCH_ROWS:
                return

    return Stream(schema, batches(), package)
