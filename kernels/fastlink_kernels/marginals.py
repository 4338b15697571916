"""The probability of each pair when a matching is as likely as the product of its pairs' weights.

Belief propagation gives them all. It is exact on trees, but too sure of itself on short loops, such as
two twins against two. So small components are then summed over exactly.
"""

from typing import NamedTuple

import numpy as np

from fastlink_kernels.graph import components, group_by
from fastlink_kernels.jit import Array, Number, inlined, kernel

MOST_EXACT = 8  # records on the smaller side of a component that is summed exactly
_MOST_EXACT_ROWS = 64
_NEGLIGIBLE = 1e-4


class Messages(NamedTuple):
    """Kept between calls, so that the next one starts warm."""

    freedom: Array  # [pair]: the chance that its record of B is free, were this pair not there
    claims: Array  # [pair]
    sums: Array  # [record of B]: its largest claim, and the sum of the others


@kernel
def _find_contested(
    a: Array, b: Array, weights: Array, last: Array, best: Array, counts: Array, out: Array
) -> None:
    for pair in range(len(a)):
        best[0, a[pair]] = max(best[0, a[pair]], weights[pair])
        best[1, b[pair]] = max(best[1, b[pair]], weights[pair])
    for pair in range(len(a)):
        # A lighter pair still matters if its record's best one is likely to lose to a rival.
        near = weights[pair] ** 2 > _NEGLIGIBLE**2 * best[0, a[pair]] * best[1, b[pair]]
        out[0, pair] = heavy = near | (last[pair] > _NEGLIGIBLE)
        counts[0, a[pair]] += heavy
        counts[1, b[pair]] += heavy
    for pair in range(len(a)):
        out[1, pair] = out[0, pair] & (counts[0, a[pair]] + counts[1, b[pair]] > 2)


def find_contested(a: Array, b: Array, weights: Array, last: Array, records: int) -> tuple[Array, Array]:
    """Which pairs are heavy enough to matter to others, and the places of those that share a record.

    `last` is each pair's probability when it was last reckoned.
    """
    out = np.empty((2, len(a)), np.bool_)
    _find_contested(a, b, weights, last, np.ones((2, records)), np.zeros((2, records), np.int32), out)
    return out[0], np.flatnonzero(out[1])


@kernel
def settle_light(
    a: Array, b: Array, weights: Array, heavy: Array, alone: Array, probability: Array, freedom: Array
) -> None:
    """The other pairs get what the heavy ones leave of their records. `alone` is [side, record], all ones."""
    for pair in range(len(a)):
        alone[0, a[pair]] -= probability[pair] * heavy[pair]
        alone[1, b[pair]] -= probability[pair] * heavy[pair]
    for pair in range(len(a)):
        if not heavy[pair]:
            freedom[pair] = max(alone[0, a[pair]], 0.0) * max(alone[1, b[pair]], 0.0)
            probability[pair] = freedom[pair] * weights[pair] / (1 + freedom[pair] * weights[pair])


@inlined
def _without(term: Number, largest: Number, others: Number) -> Number:
    """One plus a sum less one term. Subtracting the term that dominates it would lose all precision."""
    return 1 + (others if term == largest else largest + (others - term))


@kernel
def propagate(a: Array, b: Array, weights: Array, messages: Messages, sweeps: int, out: Array) -> None:
    """Pairs are sorted by `a`. Stops early once no probability moves."""
    freedom, claims, sums = messages
    for _ in range(sweeps):
        for pair in range(len(b)):
            sums[b[pair], 0] = sums[b[pair], 1] = 0
        start, moved = 0, 0.0
        while start < len(a):
            stop, largest, others = start, 0.0, 0.0
            while stop < len(a) and a[stop] == a[start]:
                term = weights[stop] * freedom[stop]
                largest, others, stop = max(largest, term), others + min(largest, term), stop + 1
            for pair in range(start, stop):
                term, column = weights[pair] * freedom[pair], sums[b[pair]]
                claims[pair] = claim = weights[pair] / _without(term, largest, others)
                column[0], column[1] = max(column[0], claim), column[1] + min(column[0], claim)
            start = stop
        for pair in range(len(b)):
            largest, others = sums[b[pair], 0], sums[b[pair], 1]
            freedom[pair] = 1 / _without(claims[pair], largest, others)
            probability = claims[pair] / (1 + largest + others)
            moved, out[pair] = max(moved, abs(probability - out[pair])), probability
        if moved < 1e-7:
            return


@kernel
def _sum_exactly(
    sides: Array, weights: Array, starts: Array, places: Array, tables: Array, out: Array
) -> None:
    """A forward and a backward pass over the larger side's records, by subsets of the smaller side's."""
    forward, backward, earlier = tables[: _MOST_EXACT_ROWS + 1], tables[-2], tables[-1]
    for component in range(len(starts) - 1):
        first, stop = starts[component], starts[component + 1]
        count_a = count_b = 0
        for pair in range(first, stop):
            if places[0, sides[0, pair]] < 0:
                places[0, sides[0, pair]], count_a = count_a, count_a + 1
            if places[1, sides[1, pair]] < 0:
                places[1, sides[1, pair]], count_b = count_b, count_b + 1
        rows, small = max(count_a, count_b), int(count_b < count_a)
        if min(count_a, count_b) > MOST_EXACT or rows > _MOST_EXACT_ROWS:
            continue
        subsets = 1 << min(count_a, count_b)
        for subset in range(subsets):
            forward[0, subset], backward[subset] = subset == 0, 1
        for row in range(rows):
            for subset in range(subsets):
                forward[row + 1, subset] = forward[row, subset]
            for pair in range(first, stop):
                if places[1 - small, sides[1 - small, pair]] == row:
                    bit = 1 << places[small, sides[small, pair]]
                    for subset in range(subsets):
                        if not subset & bit:
                            forward[row + 1, subset | bit] += forward[row, subset] * weights[pair]
        total = 0.0
        for subset in range(subsets):
            total += forward[rows, subset]
        for row in range(rows - 1, -1, -1):
            for subset in range(subsets):
                earlier[subset] = backward[subset]
            for pair in range(first, stop):
                if places[1 - small, sides[1 - small, pair]] == row:
                    bit, through = 1 << places[small, sides[small, pair]], 0.0
                    for subset in range(subsets):
                        if not subset & bit:
                            earlier[subset] += weights[pair] * backward[subset | bit]
                            through += forward[row, subset] * backward[subset | bit]
                    out[pair] = min(through * weights[pair] / total, 1.0)
            for subset in range(subsets):
                backward[subset] = earlier[subset]


def sum_small_components(a: Array, b: Array, weights: Array, probabilities: Array) -> None:
    """Overwrite the propagated probabilities in small components. Weights above e^85 would overflow."""
    if not len(a):
        return
    roots, records = components(a, b), int(max(a.max(), b.max())) + 1
    live, starts = group_by(roots, records)
    exact = probabilities[live]
    places = np.full((2, records), -1, np.int64)
    tables = np.empty((_MOST_EXACT_ROWS + 3, 2**MOST_EXACT))
    _sum_exactly(
        np.array([a[live], b[live]], np.int64), weights[live], np.unique(starts), places, tables, exact
    )
    probabilities[live] = exact
