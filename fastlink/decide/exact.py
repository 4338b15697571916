"""The one-to-one links of greatest total gain: the optimum of (33) under (34) and (35)."""

import numpy as np

from fastlink_kernels.assignment import best_matching
from fastlink_kernels.jit import Array


def solve_exactly(a: Array, b: Array, gains: Array) -> Array:
    """Which of the pairs (a, b) to link. A pair without a positive gain never is."""
    order = np.argsort(a, kind="stable")
    rows, columns = (np.unique(records[order], return_inverse=True)[1] for records in (a, b))
    chosen = np.empty(len(gains), np.bool_)
    chosen[order] = best_matching(rows, columns, gains[order])
    return chosen
