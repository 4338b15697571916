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
    shared: Array  # [class, field]
    present: Array  # [class, field]: members in which the field is not missing
    by_chance: Array  # [field, level]
    log_density: Array  # [pair], up to a term that no parameter changes


@kernel
def _count_classes(
    observed: Observed, weights: Array, matches: Array, classes: Classes, work: Array, out: ClassCounts
) -> None:
    fields, parts, match, chance = len(matches), work[0], work[1], work[2]
    for pair in range(len(weights)):
        levels, total = observed.levels[pair], 1e-300
        for field in range(fields):
            match[field] = matches[field, levels[field]]
            chance[field] = classes.chance[field, levels[field]] * observed.commonness[pair, field]
        for k in range(len(classes.sizes)):
            product = classes.sizes[k]
            for field in range(fields):
                product *= chance[field] + classes.sharing[k, field] * (match[field] - chance[field])
            parts[k] = product
            total += product
        out.log_density[pair] = math.log(total)
        for field in range(fields):
            out.by_chance[field, levels[field]] += weights[pair]
        for k in range(len(classes.sizes)):
            member = weights[pair] * parts[k] / total
            out.members[k] += member
            for field in range(fields if k else 0):
                if levels[field] != MISSING:
                    shared = classes.sharing[k, field] * match[field]
                    shared *= member / (shared + (1 - classes.sharing[k, field]) * chance[field])
                    out.shared[k, field] += shared
                    out.present[k, field] += member
                    out.by_chance[field, levels[field]] -= shared


def count_classes(observed: Observed, weights: Array, matches: Array, classes: Classes) -> ClassCounts:
    """The expectation step over a weighted sample of non-matches."""
    shape = classes.sharing.shape
    out = ClassCounts(
        np.zeros(shape[0]), np.zeros(shape), np.zeros(shape), np.zeros(matches.shape), np.empty(len(weights))
    )
    _count_classes(observed, weights, matches, classes, np.empty((3, max(shape))), out)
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
