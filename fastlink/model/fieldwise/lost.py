"""The matches that no pass reached: a sample of A's unlinked records is searched for among all of B's."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fastlink.blocking.passes import Pass, make_pass
from fastlink.model.fieldwise.fit import Fit
from fastlink.model.fieldwise.partners import Strata
from fastlink.model.fieldwise.search import Searcher
from fastlink.model.method import Lost
from fastlink_kernels.jit import Array

_FEWEST_PROBED, MOST_PROBED = 200, 1000
_SAMPLE = 20_000


def probe(
    searcher: Searcher,
    matches: Array,
    passes: Sequence[Pass],
    unlinked: tuple[Array, Array],
    many_to_one: bool,
    most_pairs: float,
    plausible: Callable[[Array], Array],
) -> Lost:
    """Lost matches have more errors than found ones, so the fitted rates are blurred with the starting ones.

    Only their share is fitted afresh: free rates would drift to describe namesakes. `plausible` says
    by their levels which pairs may be matches at all.
    """
    grader, keys_a = searcher.grader, searcher.keys[0]
    probed = int(np.clip(most_pairs / max(unlinked[1].sum(), 1), _FEWEST_PROBED, MOST_PROBED))
    free_a, all_a = unlinked[0].copy(), np.flatnonzero(unlinked[0])
    free_a[all_a[np.argsort(keys_a[all_a])[probed:]]] = False
    everywhere = make_pass((), [], (free_a, unlinked[1]))
    strata = Strata(everywhere.blocks, everywhere.sizes, are_blocks=True, many_to_one=many_to_one)
    searcher = replace(searcher, reach=replace(searcher.reach, least=0.0))
    found = searcher.search([everywhere], strata, passes, _SAMPLE)
    found = replace(found, candidates=found.candidates[plausible(found.candidates.levels)])
    if not len(found.candidates):
        return Lost(0.0, found.candidates)
    start = (matches + np.array([ladder.start for ladder in grader.ladders])) / 2
    again = Fit(grader, found, strata, start, fixed=True)
    return Lost(
        again.probability.sum() * len(all_a) / free_a.sum(), found.candidates[again.probability > 0.5]
    )
