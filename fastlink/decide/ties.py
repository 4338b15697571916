"""Candidates that the evidence cannot tell apart."""

from collections.abc import Sequence

import numpy as np

from fastlink.model.method import Candidates
from fastlink_kernels.jit import Array

_IN_THE_RUNNING = (
    0.1  # of the likeliest tied pair's probability; below it, a pair's record is taken elsewhere
)


def pool_ties(candidates: Candidates, sides: Sequence[int]) -> tuple[Array, Array]:
    """Which pairs share their weight and their record of a side with another, and each such set's sum."""
    tied, pooled = np.zeros(len(candidates), np.bool_), candidates.probability.copy()
    for records in map(candidates.of, sides):
        rivals = np.flatnonzero(np.bincount(records)[records] > 1)
        if not len(rivals):
            continue
        rivals = rivals[np.lexsort((candidates.weight[rivals], records[rivals]))]
        weights, probability = candidates.weight[rivals], candidates.probability[rivals]
        first = np.concatenate([[True], (np.diff(records[rivals]) != 0) | (np.diff(weights) > 1e-9)])
        sets = np.cumsum(first) - 1
        running = (
            probability >= _IN_THE_RUNNING * np.maximum.reduceat(probability, np.flatnonzero(first))[sets]
        )
        shared = running & (np.bincount(sets, running)[sets] > 1)
        tied[rivals[shared]] = True
        summed = np.bincount(sets, probability * running)[sets].clip(max=1)
        pooled[rivals[shared]] = np.maximum(pooled[rivals], summed)[shared]
    return tied, pooled
