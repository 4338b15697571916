"""Value frequencies: agreement on a rare value is less likely by chance, and so counts for more."""

import numpy as np

from fastlink.compare.grading import Grader
from fastlink.compare.sweep import Pairs
from fastlink_kernels.commonness import SHRINK, Frequencies, pair_commonness
from fastlink_kernels.evidence import count_levels
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import LEVELS, SWAPPED


def neighbours(table: Array, counts: Array) -> Array:
    """[side, value, level]: the records of the other file that lie at this level from the value."""
    size = len(table)
    cells = np.arange(size)[:, None] * LEVELS
    return np.array(
        [
            np.bincount((cells + levels).ravel(), np.tile(other, size), size * LEVELS).reshape(size, LEVELS)
            for levels, other in ((table, counts[1]), (table.T, counts[0]))
        ]
    )


def commonness(
    grader: Grader, pairs: Pairs, levels: Array, probability: Array, weights: tuple[Array, Array]
) -> tuple[Array, Array]:
    """Each pair's commonness in each field, and each level's usual share of all non-matches, or 0 if unknown.

    `probability` is that of the first pairs, the candidates. `weights` are those of the records.
    """
    own = np.array([weights[0][pairs.a], weights[1][pairs.b]])
    matched = count_levels(levels, probability * own[:, : len(probability)].prod(axis=0))
    usual, fields = np.zeros(matched.shape), []
    for field, (column, table) in enumerate(zip(grader.values.columns, grader.tables, strict=True)):
        mass = np.array(
            [np.bincount(*side, len(column.values)) for side in zip(column.codes, weights, strict=True)]
        )
        present, near = mass[:, 1:].sum(axis=1), np.zeros(LEVELS, np.bool_)
        if table is None:
            around, meetings = np.zeros((0, 0, 0)), (mass[0, 1:] * mass[1, 1:]).sum(keepdims=True)
            near[list(grader.ladders[field].near)] = True
        else:
            around = neighbours(table, mass)
            meetings = (mass[0, :, None] * around[0]).sum(axis=0)[:SWAPPED]
        known = slice(len(meetings))
        usual[field, known] = ((meetings - matched[field, known]).clip(0) + SHRINK) / (present.prod() + 1)
        fields.append(Frequencies(mass, around, np.outer(present[::-1], usual[field]), near))
    codes = np.array(
        [
            side.take(records, axis=0)
            for side, records in zip(grader.values.codes, (pairs.a, pairs.b), strict=True)
        ]
    )
    return pair_commonness(fields, codes, own, levels, probability), usual
