"""The mixture of non-matches, by listing every class and every set of fields that a pair might share."""

from itertools import product
from math import prod


def explanations(levels, commonness, matches, sizes, sharing, chance):
    """Each class and choice of shared fields, with its joint density."""
    for k, shared in product(range(len(sizes)), product([False, True], repeat=len(levels))):
        factors = [
            sharing[k][f] * matches[f][level]
            if shared[f]
            else (1 - sharing[k][f]) * chance[f][level] * commonness[f]
            for f, level in enumerate(levels)
        ]
        yield k, shared, sizes[k] * prod(factors)
