"""Likelihood ratios of pairs from their levels, and the counts that refit them.

Non-matches are a mixture of classes. In class k, field f is shared with chance s[k, f], as a household
shares its address, and then agrees as it does in a match. Otherwise it agrees by chance alone. Class 0
shares nothing. With r[f] the field's own ratio of match to chance, a pair's likelihood ratio is

    1 / Σ_k size[k] Π_f (s[k, f] + (1 - s[k, f]) / r[f]).
"""

import math
from typing import NamedTuple

import numpy as np

from fastlink_kernels.jit import Array, kernel
from fastlink_kernels.levels import LEVELS, MISSING

_NEGLIGIBLE = 1e-12  # a pair's chance of being in a class


class Observed(NamedTuple):
    levels: Array  # uint8 [pair, field]
    commonness: Array  # float32 [pair, field]: how much likelier than usual these values meet at this level


class Classes(NamedTuple):
    sizes: Array  # [class]
    sharing: Array  # [class, field]
    chance: Array  # [field, level]: the levels of a field that is not shared; 1 for missing


@kernel
def _log_ratios(observed: Observed, classes: Classes, odds: Array, inverse: Array, out: Array) -> None:
    for pair in range(len(out)):
        for field in range(len(inverse)):
            inverse[field] = odds[field, observed.levels[pair, field]] * observed.commonness[pair, field]
        total = 1e-300
        for k in range(len(classes.sizes)):
            product = classes.sizes[k]
            for field in range(len(inverse)):
                product *= inverse[field] + classes.sharing[k, field] * (1 - inverse[field])
            total += product
        out[pair] = -math.log(min(total, 1e300))


def log_ratios(observed: Observed, matches: Array, classes: Classes) -> Array:
    """`matches` is [field, level], with 1 for missing."""
    out = np.empty(len(observed.levels))
    _log_ratios(observed, classes, classes.chance / matches, np.empty(len(matches)), out)
    return out


class ClassCounts(NamedTuple):
    members: Array  # [class]
    shared: Array  # [class, field, level]
    present: Array  # [class, field]: members in which the field is not missing
    by_chance: Array  # [field, level]
    log_density: Array  # [pair], up to a term that no parameter changes


@kernel
def _count_classes(
    observed: Observed, weights: Array, if_shared: Array, classes: Classes, work: Array, out: ClassCounts
) -> None:
    fields, parts, chance = len(classes.chance), work[0], work[1]
    for pair in range(len(weights)):
        levels, total = observed.levels[pair], 1e-300
        for field in range(fields):
            chance[field] = classes.chance[field, levels[field]] * observed.commonness[pair, field]
        for k in range(len(classes.sizes)):
            product = classes.sizes[k]
            for field in range(fields):
                product *= chance[field] + classes.sharing[k, field] * (
                    if_shared[k, field, levels[field]] - chance[field]
                )
            parts[k] = product
            total += product
        out.log_density[pair] = math.log(total)
        for field in range(fields):
            out.by_chance[field, levels[field]] += weights[pair]
        for k in range(len(classes.sizes)):
            member = weights[pair] * parts[k] / total
            out.members[k] += member
            for field in range(fields if member > _NEGLIGIBLE * weights[pair] else 0):
                if levels[field] != MISSING:
                    shared = classes.sharing[k, field] * if_shared[k, field, levels[field]]
                    shared *= member / (shared + (1 - classes.sharing[k, field]) * chance[field])
                    out.shared[k, field, levels[field]] += shared
                    out.present[k, field] += member
                    out.by_chance[field, levels[field]] -= shared


def count_classes(observed: Observed, weights: Array, matches: Array, classes: Classes) -> ClassCounts:
    """The expectation step over a weighted sample of pairs. Each class may have `matches` of its own."""
    shape = classes.sharing.shape
    if_shared = np.broadcast_to(matches, (*shape, LEVELS)).copy()
    out = ClassCounts(
        np.zeros(shape[0]),
        np.zeros((*shape, LEVELS)),
        np.zeros(shape),
        np.zeros(classes.chance.shape),
        np.empty(len(weights)),
    )
    _count_classes(observed, weights, if_shared, classes, np.empty((2, max(shape))), out)
    return out


@kernel
def _count_levels(levels: Array, weights: Array, out: Array) -> None:
    for pair in range(len(weights)):
        for field in range(levels.shape[1]):
            out[field, levels[pair, field]] += weights[pair]


def count_levels(levels: Array, weights: Array) -> Array:
    """[field, level]: the summed weight of the pairs."""
    out = np.zeros((levels.shape[1], LEVELS))
    _count_levels(levels, weights, out)
    return out
