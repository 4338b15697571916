"""Weighted counts of the levels of pairs."""

import numpy as np

from fastlink_kernels.jit import Array, kernel
from fastlink_kernels.levels import LEVELS


@kernel
def _count_levels(levels: Array, weights: Array, out: Array) -> None:
    for pair in range(len(weights)):
        for field in range(levels.shape[1]):
            out[field, levels[pair, field]] += weights[pair]


def count_levels(levels: Array, weights: Array, size: int = LEVELS) -> Array:
    """[field, level]: the summed weight of the pairs."""
    out = np.zeros((levels.shape[1], size))
    _count_levels(levels, weights, out)
    return out


@kernel
def _count_together(
    cells: Array, weights: Array, happens: Array, due: Array, work: Array, out: Array
) -> None:
    count, events, residuals = cells.shape[1], work[0], work[1]
    for pair in range(len(weights)):
        weight = weights[pair]
        for event in range(len(happens)):
            cell = cells[pair, event if event < count else event - count]
            events[event], residuals[event] = happens[event, cell], happens[event, cell] - due[event, cell]
        for one in range(count):
            for other in range(one + 1, len(happens)):
                out[2, one, other] += weight * residuals[one] * residuals[other]
            for other in range(one + 1, len(happens) if events[one] else 0):
                out[0, one, other] += weight * events[other]
                out[1, one, other] += weight * weight * events[other]


def count_together(cells: Array, weights: Array, happens: Array, due: Array) -> Array:
    """[3, field, later event]: the weights of the pairs that have both, their squares, and their excess.

    `happens` (0 or 1) and its chance `due` are [event, cell]. There is an event for each field, and then
    perhaps a second for each.
    """
    out = np.zeros((3, cells.shape[1], len(happens)))
    _count_together(cells, weights, happens, due, np.empty((2, len(happens))), out)
    return out
