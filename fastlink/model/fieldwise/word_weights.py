"""What two aligned names say: how often matches give each word its fate, over how often chance does.

Each name is read as a copy of the other, and the two readings count half each. The rates hold words of the
records, so they are each partition's own, and no part of the model.
"""

import numpy as np

from fastlink.model.constants import MOVED_WORDS, PRIOR_FATES, PRIOR_OF_WORD, STARTING_FATES
from fastlink.model.fieldwise.word_counts import SITUATIONS, WordCounts
from fastlink.pairs import Pairs
from fastlink_kernels.alignment import WEAK
from fastlink_kernels.fates import (
    OUTCOMES,
    WAYS,
    FateRates,
    WordPairs,
    count_outcomes,
    count_ways,
    weigh_words,
)
from fastlink_kernels.jit import Array


def learn_rates(words: WordPairs, probability: Array, distinct: int) -> FateRates:
    count_outcomes(words, probability, counts := np.zeros((SITUATIONS, OUTCOMES)))
    start = np.outer(STARTING_FATES, (1 - MOVED_WORDS, MOVED_WORDS)).ravel()
    overall = (counts.sum(axis=0) + PRIOR_FATES * start) / (counts.sum() + PRIOR_FATES)
    shares = (counts + PRIOR_FATES * overall) / (counts.sum(axis=1, keepdims=True) + PRIOR_FATES)
    seen, due = np.zeros((2, 2 * distinct, len(WAYS)))
    usual = np.add.reduceat(shares, [0, 2, OUTCOMES - 2], axis=1)
    count_ways(words, probability, rates := FateRates(np.log(shares), usual, seen, due, PRIOR_OF_WORD))
    return rates


class AlignedField:
    """One field's evidence on some pairs, as their commonness.

    That is scaled so that an average match gets the words' own likelihood ratio, whatever its level. Classes
    then depart from it by their shares of the levels.
    """

    def __init__(self, counts: WordCounts, pairs: Pairs, levels: Array) -> None:
        self._counts, self._rows, self._pairs = counts, np.flatnonzero(levels < WEAK), len(pairs)
        self._levels, self._words = levels[self._rows], counts.aligned(pairs[self._rows])[0]

    def learn(self, probability: Array, ratios: Array) -> Array:
        """`probability` is that of the first pairs, and `ratios` has the model's for each level."""
        own = np.append(probability, 0)[self._rows.clip(max=len(probability))]
        self.rates = learn_rates(self._words, own, self._counts.distinct)
        self._scales = ratios
        return self._commonness(self._words, own, self._levels, self._rows, self._pairs)

    def of(self, pairs: Pairs, levels: Array) -> Array:
        """For any other pairs."""
        rows = np.flatnonzero(levels < WEAK)
        words = self._counts.aligned(pairs[rows])[0]
        return self._commonness(words, np.zeros(len(rows)), levels[rows], rows, len(pairs))

    def _commonness(self, words: WordPairs, own: Array, levels: Array, rows: Array, pairs: int) -> Array:
        weights = np.bincount(words.pair, weigh_words(words, own, self.rates), len(rows))
        commonness = np.ones(pairs, np.float32)
        commonness[rows] = (np.exp(-weights) * self._scales[levels]).clip(1e-12, 1e12)
        return commonness
