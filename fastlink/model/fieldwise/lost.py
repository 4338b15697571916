"""The matches that no pass reached: a sample of A's unlinked records is searched for among all of B's."""

from collections.abc import Sequence

import numpy as np

from fastlink.blocking.passes import Pass, make_pass
from fastlink.compare.grading import Grader
from fastlink.model.fieldwise.fit import Fit
from fastlink.model.fieldwise.partners import Strata
from fastlink.model.fieldwise.search import Searcher
from fastlink.model.method import Lost
from fastlink_kernels.jit import Array

MOST_PROBED = 1000
_SAMPLE = 20_000


def probe(
    grader: Grader,
    searcher: Searcher,
    matches: Array,
    passes: Sequence[Pass],
    unlinked: tuple[Array, Array],
    keys_a: Array,
) -> Lost:
    """Lost matches have more errors than found ones, so the fitted rates are blurred with the starting ones.

    Only their share is fitted afresh: free rates would drift to describe namesakes.
    """
    free_a, all_a = unlinked[0].copy(), np.flatnonzero(unlinked[0])
    free_a[all_a[np.argsort(keys_a[all_a])[MOST_PROBED:]]] = False
    everywhere = make_pass((), [], (free_a, unlinked[1]))
    strata = Strata(everywhere.blocks, everywhere.sizes, are_blocks=True)
    found = searcher.search([everywhere], strata, passes, _SAMPLE, least=0.0)
    if not len(found.candidates):
        return Lost(0.0, found.candidates)
    start = (matches + np.array([ladder.start for ladder in grader.ladders])) / 2
    again = Fit(grader, found, strata, start, fixed=True)
    return Lost(
        again.probability.sum() * len(all_a) / free_a.sum(), found.candidates[again.probability > 0.5]
    )
