"""The odds that two groups of records are one person, from all the pairs between them.

Each field gives each class its mean likelihood ratio over the pairs in which it is not missing. So a record
that lacks a field cannot hide that the others disagree on it.
"""

import math

import numpy as np

from fastlink_kernels.evidence import Classes, Observed
from fastlink_kernels.jit import Array, kernel
from fastlink_kernels.levels import MISSING


@kernel
def _weigh(
    observed: Observed,
    starts: Array,
    classes: Classes,
    if_shared: Array,
    work: Array,
    out: Array,
    evidence: Array,
) -> None:
    count, sums, products = len(classes.sizes), work[0], work[1]
    for group in range(len(out)):
        for k in range(count):
            products[k] = classes.sizes[k] / classes.sizes[0]
        for field in range(len(classes.chance)):
            known = 0
            for k in range(count):
                sums[k] = 0
            for pair in range(starts[group], starts[group + 1]):
                level = observed.levels[pair, field]
                if level != MISSING:
                    known += 1
                    rarity = 1 / observed.commonness[pair, field]
                    for k in range(count):
                        sums[k] += if_shared[field, level, k] * rarity + (1 - classes.sharing[k, field])
            for k in range(count if known else 0):
                products[k] *= sums[k] / sums[0]
            evidence[group, field] = math.log(sums[0] / known) if known else 0
        total = 1e-300
        for k in range(1, count):
            total += products[k]
        out[group] = -math.log(min(total, 1e300))


def group_log_odds(observed: Observed, starts: Array, shared: Array, classes: Classes) -> tuple[Array, Array]:
    """For each run of pairs from `starts` on, the log-odds of the first class against all others.

    Also gives [run, part]: that class's log-likelihood ratio in each field, then its prior log-odds.
    `shared` is [class, field, level]: how a field agrees where that class shares it.
    """
    if_shared = (classes.sharing[:, :, None] * shared / classes.chance).transpose(1, 2, 0).copy()
    out, ends = np.empty(len(starts)), np.append(starts, len(observed.levels)).astype(np.int64)
    prior = np.log(classes.sizes[0] / classes.sizes[1:].sum())
    evidence = np.full((len(starts), len(classes.chance) + 1), prior, np.float32)
    _weigh(observed, ends, classes, if_shared, np.empty((2, len(shared))), out, evidence)
    return out, evidence
