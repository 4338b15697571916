"""Records that are repeated whole so often that comparing them all would teach nothing, and take hours."""

from collections.abc import Iterable

import numpy as np

from fastlink.fields.columns import Column, row_digests
from fastlink_kernels.jit import Array

MOST_COPIES = 5  # of one record, that are compared


def later_copies(columns: Iterable[Column], eligible: Array) -> Array:
    """For each eligible record past the first few of its kind, the first of them; else -1."""
    records = np.flatnonzero(eligible)
    digests, firsts = row_digests(columns, 0)[records], np.full(len(eligible), -1)
    ordered = np.sort(digests)
    heaped = np.isin(digests, ordered[MOST_COPIES:][ordered[MOST_COPIES:] == ordered[:-MOST_COPIES]])
    order = np.argsort(digests[heaped], kind="stable")
    records, digests = records[heaped][order], digests[heaped][order]
    first = np.searchsorted(digests, digests)
    late = np.arange(len(records)) - first >= MOST_COPIES
    firsts[records[late]] = records[first[late]]
    return firsts
