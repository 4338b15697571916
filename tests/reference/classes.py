"""The mixture of classes, by listing every class and every set of fields that a pair might share."""

from itertools import product
from math import prod

from fastlink_kernels.evidence import STRANGER


def explanations(cells, commonness, tables):
    """Each class and choice of shared fields, with its joint density."""
    sizes, roles = tables.sizes.copy(), tables.roles
    alike = [k for k, role in enumerate(roles) if role != STRANGER]
    # The gaps say which of the matches' and impostors' classes it is, and leave their sum as it was.
    given_gaps = [sizes[k] * prod(tables.gaps[k, f, cell] for f, cell in enumerate(cells)) for k in alike]
    sizes[alike] = [sizes[alike].sum() * own / sum(given_gaps) for own in given_gaps]
    for k, shared in product(range(len(sizes)), product([False, True], repeat=len(cells))):
        factors = [
            tables.if_shared[k, f, cell] if shared[f] else tables.if_not[k, f, cell] * float(commonness[f])
            for f, cell in enumerate(cells)
        ]
        yield k, shared, sizes[k] * prod(factors)
