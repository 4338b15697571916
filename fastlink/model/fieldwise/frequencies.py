"""Value frequencies: agreement on a rare value is less likely by chance, and so counts for more."""

from dataclasses import dataclass

import numpy as np

from fastlink.blocking.pairs import Pairs
from fastlink.compare.grading import Grader
from fastlink_kernels.commonness import SHRINK, Frequencies, near_scales, raw_commonness, rescale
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


@dataclass(frozen=True)
class Commonness:
    """How much likelier than usual a pair's own values are to meet by chance, in each field."""

    grader: Grader
    fields: list[Frequencies]
    weights: tuple[Array, Array]  # of the records
    usual: Array  # [field, level]: the share of all non-matches, or 0 if the counts do not tell it
    scales: Array

    def of(self, pairs: Pairs, levels: Array) -> Array:
        raw = _raw(self.grader, self.fields, self.weights, pairs, levels)
        rescale(raw, levels, self.scales)
        return raw


def _raw(
    grader: Grader, fields: list[Frequencies], own: tuple[Array, Array], pairs: Pairs, levels: Array
) -> Array:
    sides = list(enumerate((pairs.a, pairs.b)))
    codes = np.array([grader.values.codes[side].take(records, axis=0) for side, records in sides])
    return raw_commonness(fields, codes, np.array([own[side][records] for side, records in sides]), levels)


def count_values(
    grader: Grader,
    pairs: Pairs,
    levels: Array,
    probability: Array,
    weights: tuple[Array, Array],
    within: bool = False,
) -> tuple[Commonness, Array]:
    """The commonness of any pair, and that of these.

    `probability` is that of the first pairs, the candidates. `weights` are those of the records. `within` one
    file, each pair is met from both ends, and each record meets itself.
    """
    listed = pairs[: len(probability)]
    matched = count_levels(levels, (1 + within) * probability * (weights[0][listed.a] * weights[1][listed.b]))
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
        if within:
            meetings[0] -= (weights[0][column.codes[0] > 0] ** 2).sum()
        known = slice(len(meetings))
        usual[field, known] = ((meetings - matched[field, known]).clip(0) + SHRINK) / (present.prod() + 1)
        fields.append(Frequencies(mass, around, np.outer(present[::-1], usual[field]), near, float(within)))
    raw = _raw(grader, fields, weights, pairs, levels)
    scales = near_scales(fields, levels, probability, raw)
    rescale(raw, levels, scales)
    return Commonness(grader, fields, weights, usual, scales), raw
