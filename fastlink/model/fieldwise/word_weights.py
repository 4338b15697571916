"""What two aligned names say: how often matches give each word its fate, over how often chance does.

Each name is read as a copy of the other, and the two readings count half each. The rates hold words of the
records, so they are each partition's own, and no part of the model.
"""

import numpy as np

from fastlink.model.constants import MOVED_WORDS, PRIOR_FATES, PRIOR_OF_WORD, STARTING_FATES, UNSEEN_WORDS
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
from fastlink_kernels.levels import LEVELS

LOOSE_LEVELS = slice(8, WEAK)  # some words agree, and each name has others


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
    then depart from it by their shares of the levels. At the levels of relatives several words have changed at
    once, which the words' rates cannot foretell. There the scale comes from the pairs that are no matches.
    """

    def __init__(self, counts: WordCounts, pairs: Pairs, levels: Array) -> None:
        self._counts, self._rows, self._pairs = counts, np.flatnonzero(levels < WEAK), len(pairs)
        self._levels, self._words = levels[self._rows], counts.aligned(pairs[self._rows])[0]

    def learn(self, probability: Array) -> None:
        """Learn the words' rates. `probability` is that of the first pairs."""
        self._probability = np.append(probability, 0)[self._rows.clip(max=len(probability))]
        self.rates = learn_rates(self._words, self._probability, self._counts.distinct)
        self._ratios = self._likelihood_ratios(self._words, self._probability)

    def loose_scales(self, stands_for: Array, level_ratios: Array) -> Array:
        """The scale of each level of relatives: the mean likelihood ratio of the non-matches that lie at it."""
        others = stands_for[self._rows] * (1 - self._probability)
        total = np.bincount(self._levels, others * self._ratios, LEVELS) + level_ratios
        return (UNSEEN_WORDS * total / (np.bincount(self._levels, others, LEVELS) + 1))[LOOSE_LEVELS]

    def commonness(self, level_ratios: Array, loose_scales: Array | None) -> Array:
        """The commonness of the pairs, given the model's likelihood ratio for each level."""
        self._scales = level_ratios.copy()
        if loose_scales is not None:
            self._scales[LOOSE_LEVELS] = loose_scales
        return self._scaled(self._ratios, self._levels, self._rows, self._pairs)

    def of(self, pairs: Pairs, levels: Array) -> Array:
        """The same for any other pairs."""
        rows = np.flatnonzero(levels < WEAK)
        ratios = self._likelihood_ratios(self._counts.aligned(pairs[rows])[0], np.zeros(len(rows)))
        return self._scaled(ratios, levels[rows], rows, len(pairs))

    def _likelihood_ratios(self, words: WordPairs, probability: Array) -> Array:
        return np.exp(np.bincount(words.pair, weigh_words(words, probability, self.rates), len(probability)))

    def _scaled(self, ratios: Array, levels: Array, rows: Array, pairs: int) -> Array:
        commonness = np.ones(pairs, np.float32)
        commonness[rows] = (self._scales[levels] / ratios).clip(1e-12, 1e12)
        return commonness
