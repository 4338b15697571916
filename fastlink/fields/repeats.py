"""A warning for a file that seems to hold duplicates, where only one of each can be linked."""

from collections.abc import Collection

import numpy as np

from fastlink.fields.columns import Column, row_digests
from fastlink.job.settings import Job
from fastlink.journal import Journal
from fastlink_kernels.jit import Array

_CHANCE = 0.001  # of having a double, below which a record is distinctive


def warn_of_repeats(
    columns: Collection[Column], present: tuple[Array, Array], job: Job, journal: Journal
) -> None:
    # A record's copy competes with it only for a partner that can take no second one.
    for side in sorted(1 - other for other in job.exclusive):
        if repeats := _suspect_repeats(columns, side, present[side]):
            journal.warn(
                f"{'AB'[side]} seems to hold duplicates: {repeats:,} of its records repeat another in every "
                "field, and only one of each can be linked. Find them with `fastlink dedupe`, and give its "
                f"surplus to --exclude-{'ab'[side]}."
            )


def _suspect_repeats(columns: Collection[Column], side: int, present: Array) -> int:
    """How many distinctive records equal an earlier one, or 0 if chance could explain that many."""
    size, digests = len(present), row_digests(columns, side)

    def repeats(records: Array) -> int:
        count = int(np.count_nonzero(np.diff(np.sort(records)) == 0))
        return count if count > _CHANCE * size else 0

    if not repeats(digests[present]):
        return 0
    doubles = np.full(size, float(size))  # that each record would have, were the fields independent
    for column in columns:
        shares = column.counts[side] / size
        shares[0] = 1  # a shared gap is no sign of one person
        doubles *= shares[column.codes[side]]
    return repeats(digests[present & (doubles < _CHANCE)])
