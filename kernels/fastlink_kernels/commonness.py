"""How much likelier than two typical values a pair's own values are to meet, by chance, at their level."""

import math
from typing import NamedTuple

import numpy as np

from fastlink_kernels.jit import Array, kernel
from fastlink_kernels.levels import LEVELS, MISSING, SWAPPED

SHRINK = 0.5  # records' worth of pull on a value's count, towards the field's mean
_RIVALRY = 10.0  # how much more it matters that the rarer of two near values is a name in its own right


class Frequencies(NamedTuple):
    """One field's. Records are weighted by their chance of having a partner."""

    mass: Array  # [side, value]
    neighbours: Array  # [side, value, level]: the other side's mass at this level; empty without a table
    due: Array  # [side, level]: the same for a typical value
    near: Array  # [level]: whether two values at this level are mostly one, mistyped
    itself: float  # 1 if both sides are one file, so that a record is among those with its own value


@kernel
def _fill(
    field: int, frequencies: Frequencies, codes: Array, weights: Array, levels: Array, out: Array
) -> None:
    mass, neighbours, due, near, itself = frequencies
    for pair in range(len(out)):
        level, x, y = levels[pair, field], codes[0, pair, field], codes[1, pair, field]
        own_a, own_b = weights[0, pair], weights[1, pair]
        if level == 0 or not len(neighbours):
            own_a, own_b = own_a * (1 + itself), own_b * (1 + itself)
        if level == 0 or (level < SWAPPED and len(neighbours)):
            from_a = (neighbours[0, x, level] if len(neighbours) else mass[1, x]) - own_b
            from_b = (neighbours[1, y, level] if len(neighbours) else mass[0, y]) - own_a
            ratio = (max(from_a, 0) + SHRINK) * (max(from_b, 0) + SHRINK)
            out[pair, field] = math.sqrt(ratio / ((due[0, level] + SHRINK) * (due[1, level] + SHRINK)))
        elif near[level]:
            # A typo is as telling as the name that it came from, unless other people bear it too.
            others_x = max(mass[0, x] + mass[1, x] - own_a, 0)
            others_y = max(mass[0, y] + mass[1, y] - own_b, 0)
            floor = 1 + 0.1 * (due[0, 0] + due[1, 0])
            out[pair, field] = floor + max(others_x, others_y) + _RIVALRY * min(others_x, others_y)
        elif level >= SWAPPED and x > 0 and y > 0:
            # Of a value in its own field and one that has strayed there, the first is the commoner.
            others = max(mass[0, x] + mass[1, x], mass[0, y] + mass[1, y]) - own_a - own_b
            ratio = (max(others, 0) + 2 * SHRINK) / (due[0, 0] + due[1, 0] + 2 * SHRINK)
            if level != MISSING:
                out[pair, field] *= ratio
            else:  # the second field of a swap
                for first in range(field):
                    out[pair, first] *= ratio if levels[pair, first] == SWAPPED else 1


def raw_commonness(fields: list[Frequencies], codes: Array, weights: Array, levels: Array) -> Array:
    """[pair, field], from codes [side, pair, field] and the records' weights [side, pair]."""
    out = np.ones(levels.shape, np.float32)
    for field, frequencies in enumerate(fields):
        _fill(field, frequencies, codes, weights, levels, out)
    return out


@kernel
def _sum_by_level(levels: Array, probability: Array, raw: Array, sums: Array) -> None:
    for pair in range(len(raw)):
        for field in range(len(sums)):
            weight = (probability[pair] if pair < len(probability) else 0.0) + 1e-6
            sums[field, levels[pair, field], 0] += weight
            sums[field, levels[pair, field], 1] += weight * raw[pair, field]


def near_scales(fields: list[Frequencies], levels: Array, probability: Array, raw: Array) -> Array:
    """[field, level]. Near levels have no count of neighbours to scale by, so their mean over matches is 1.

    `probability` is that of the first pairs; the others count as non-matches.
    """
    sums = np.zeros((len(fields), LEVELS, 2))
    _sum_by_level(levels, probability, raw, sums)
    scaled = np.array([field.near for field in fields]) & (sums[..., 1] > 0)
    return np.divide(sums[..., 0], sums[..., 1], out=np.ones(scaled.shape), where=scaled)


@kernel
def rescale(raw: Array, levels: Array, scales: Array) -> None:
    for pair in range(len(raw)):
        for field in range(len(scales)):
            raw[pair, field] *= scales[field, levels[pair, field]]
