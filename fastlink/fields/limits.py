"""The most that a job may ask. Both limits are well above real use; far past them, a run seems to hang."""

import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError

MOST_FIELDS = 250
MOST_CHARACTERS = 50_000


def check_field_count(count: int) -> None:
    if count > MOST_FIELDS:
        raise InputError(
            f"the job has {count:,} fields to compare, and the limit is {MOST_FIELDS}. "
            "Name those that identify a record with --on."
        )


def check_lengths(cells: pa.Array, column: str, label: str) -> pa.Array:
    """The cells, if none is too long."""
    too_long = pc.greater(pc.utf8_length(cells), MOST_CHARACTERS)
    if too_long.true_count:
        row = pc.indices_nonzero(too_long)[0].as_py()
        raise InputError(
            f"record {row + 1:,} of {label} has {len(cells[row].as_py()):,} characters in column {column!r}, "
            f"and the limit is {MOST_CHARACTERS:,}. Shorten the value, or leave the column out with --ignore."
        )
    return cells
