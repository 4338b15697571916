"""The most that a job may ask. Both limits are well above real use; far past them, a run seems to hang."""

import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.read.records import Records
from fastlink_kernels.jit import Array

MOST_FIELDS = 250
MOST_CHARACTERS = 50_000


def check_field_count(count: int) -> None:
    if count > MOST_FIELDS:
        raise InputError(
            f"the job has {count:,} fields to compare, and the limit is {MOST_FIELDS}. "
            "Name those that identify a record with --on."
        )


def check_lengths(values: pa.Array, places: Array, column: str, records: Records) -> None:
    """`places` gives each record's place among the distinct `values`."""
    lengths = pc.utf8_length(values).to_numpy()
    if lengths.max(initial=0) > MOST_CHARACTERS:
        record = records.ids[int(lengths[places][records.rows].argmax())]
        raise InputError(
            f"record {record} of {records.source.label} has {lengths.max():,} characters in column "
            f"{column!r}, and the "
            f"limit is {MOST_CHARACTERS:,}. Shorten the value, or leave the column out with --ignore."
        )
