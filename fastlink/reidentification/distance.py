"""The paper's distance-based linkage: each record of A takes the nearest of B, taken or not (§2.1)."""

import numpy as np

from fastlink.reidentification.pairing import Pairing, tiles
from fastlink_kernels.jit import Array
from fastlink_kernels.points import lifted

_ROUNDING = 1e-12  # added to squared distances, so that two rivals at 0 are as near as each other


def link_nearest(a: Array, b: Array) -> Pairing:
    """Confidence is 1 less the ratio of the nearest distance to the next."""
    left, right = lifted(a, b)
    nearest, confidence = np.empty(len(a), np.int64), np.empty(len(a))
    for rows in tiles(len(a), len(b)):
        squares = left[rows] @ right
        nearest[rows] = squares.argmin(axis=1)
        first, second = np.partition(squares, 1, axis=1)[:, :2].T.clip(min=0) + _ROUNDING
        confidence[rows] = 1 - np.sqrt(first / second)
    return Pairing(np.arange(len(a)), nearest, confidence, {})
