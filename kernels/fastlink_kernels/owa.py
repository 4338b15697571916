"""Ordered weighted averages (Nin and Torra's Definition 2): a sort and a BLAS product for each tile."""

import numpy as np

from fastlink_kernels.jit import Array

_TILE_ROWS = 4096


def owa(values: Array, weights: Array) -> Array:
    """[record, operator], from values[record, column] and weights[rank, operator]. Rank 0 is the largest."""
    out = np.empty((len(values), weights.shape[1]))
    ascending = np.ascontiguousarray(weights[::-1])
    for start in range(0, len(values), _TILE_ROWS):
        rows = slice(start, start + _TILE_ROWS)
        np.matmul(np.sort(values[rows], axis=1), ascending, out=out[rows])
    return out
