"""The mixture of classes, by listing every class and every set of fields that a pair might share."""

from itertools import product
from math import prod

from fastlink_kernels.levels import LEVELS, MISSING


def explanations(cells, commonness, tables):
    """Each role, class and choice of shared fields, with its density times the class's size in that role."""
    gaps = sum(cell % LEVELS == MISSING for cell in cells)
    sizes = tables.sizes[min(gaps, len(tables.sizes) - 1)]
    for role, k in zip(*sizes.nonzero(), strict=True):
        for shared in product([False, True], repeat=len(cells)):
            factors = [
                tables.if_shared[k, f, cell]
                if shared[f]
                else tables.if_not[k, f, cell] * float(commonness[f])
                for f, cell in enumerate(cells)
            ]
            yield role, k, shared, sizes[role, k] * prod(factors)
