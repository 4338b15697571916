"""What two aligned names say: how often matches give each word its fate, over how often chance does.

Each name is read as a copy of the other, and the two readings count half each. The words' own habits are
values of the records, so they are each partition's own, and no part of the model.
"""

from dataclasses import dataclass

import numpy as np

from fastlink.fields.pairs import Pairs, in_runs, runs_of
from fastlink.job.threads import parallel_map
from fastlink.model.constants import MOVED_WORDS, PRIOR_FATES, PRIOR_OF_WORD, STARTING_FATES, UNSEEN_WORDS
from fastlink.model.fieldwise.word_counts import SITUATIONS, WordCounts
from fastlink_kernels.alignment import DROPPED, EQUAL, JOINED, RESPELT, WEAK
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

_ALIGNED_RUN = 8192  # pairs, each with several words
_SEVERAL_AGREE = 8
LOOSE_LEVELS = slice(_SEVERAL_AGREE, WEAK)  # some words agree, and each name has others


@dataclass(frozen=True)
class Wording:
    """What a fit has learned of a field's words."""

    fates: Array  # [situation, outcome]: how often matches give a word each
    loose_scales: Array  # see AlignedField
    evidence: float = 0.0  # the nats that the words give an average match


def fate_shares(words: WordPairs, probability: Array) -> Array:
    """[situation, outcome]: the shares among the matches."""
    count_outcomes(words, probability, counts := np.zeros((SITUATIONS, OUTCOMES)))
    start = np.outer(STARTING_FATES, (1 - MOVED_WORDS, MOVED_WORDS)).ravel()
    overall = (counts.sum(axis=0) + PRIOR_FATES * start) / (counts.sum() + PRIOR_FATES)
    return (counts + PRIOR_FATES * overall) / (counts.sum(axis=1, keepdims=True) + PRIOR_FATES)


def learn_rates(words: WordPairs, probability: Array, distinct: int, fates: Array) -> FateRates:
    """These shares of the fates, with each word's own habit among the matches."""
    seen, due = np.zeros((2, 2 * distinct, len(WAYS)))
    usual = np.add.reduceat(fates, [2 * fate for fate in (EQUAL, RESPELT, JOINED, DROPPED)], axis=1)
    count_ways(words, probability, rates := FateRates(np.log(fates), usual, seen, due, PRIOR_OF_WORD))
    return rates


def _aligned(counts: WordCounts, pairs: Pairs) -> WordPairs:
    def of_run(run: slice) -> WordPairs:
        words = counts.aligned(pairs[run])[0]
        return words._replace(pair=words.pair + run.start)

    parts = parallel_map(of_run, runs_of(len(pairs), _ALIGNED_RUN))
    return WordPairs(*map(np.concatenate, zip(*parts, strict=True)))


class AlignedField:
    """One field's evidence on some pairs, as their commonness.

    That is scaled so that an average match gets the words' own likelihood ratio, whatever its level.
    Classes then depart from it by their shares of the levels. At the levels of relatives several words have
    changed at once, which the words' rates cannot foretell. There the scale comes from the non-matches.
    """

    def __init__(self, counts: WordCounts, pairs: Pairs, levels: Array) -> None:
        self._counts, self._rows, self._pairs = counts, np.flatnonzero(levels < WEAK), len(pairs)
        self._levels, self._words = levels[self._rows], _aligned(counts, pairs[self._rows])

    def narrow(self, is_kept: Array) -> None:
        """To the pairs of this mask."""
        stays = is_kept[self._rows]
        places = np.flatnonzero(stays[self._words.pair])
        words = WordPairs(*(array[places] for array in self._words))
        self._words = words._replace(pair=(np.cumsum(stays, dtype=np.int32) - 1)[words.pair])
        self._rows, self._levels = (np.cumsum(is_kept) - 1)[self._rows[stays]], self._levels[stays]
        self._pairs = int(is_kept.sum())

    def fit(self, probability: Array, stands_for: Array, level_ratios: Array) -> tuple[Wording, Array]:
        """The wording that these pairs teach, if each `stands_for` so many of all; and their commonness.

        It leaves in `foretold` the chance that strangers' names meet at each level, by the matches' words.
        """
        matched = self._matched(probability)
        fates = fate_shares(self._words, matched)
        ratios, others = self._learn_habits(matched, fates), stands_for[self._rows] * (1 - matched)
        total = np.bincount(self._levels, others * ratios, LEVELS) + level_ratios
        mean_ratios = total / (np.bincount(self._levels, others, LEVELS) + 1)
        self.foretold = np.bincount(self._levels, matched / ratios.clip(1), LEVELS) / (probability.sum() + 1)
        self.foretold[LOOSE_LEVELS] = 0
        wording = Wording(
            fates,
            UNSEEN_WORDS * mean_ratios[LOOSE_LEVELS],
            float((matched * np.log(ratios)).sum() / (probability.sum() + 1)),
        )
        return wording, self._commonness(ratios, wording, level_ratios)

    def weigh(self, probability: Array, wording: Wording, level_ratios: Array) -> Array:
        """The pairs' commonness. `probability` is that of the first, and `level_ratios` are the model's."""
        ratios = self._learn_habits(self._matched(probability), wording.fates)
        return self._commonness(ratios, wording, level_ratios)

    def plain_wording(self, probability: Array, level_ratios: Array) -> Wording:
        """The wording of a model that stored none."""
        return Wording(fate_shares(self._words, self._matched(probability)), level_ratios[LOOSE_LEVELS])

    def _matched(self, probability: Array) -> Array:
        return np.append(probability, 0)[self._rows.clip(max=len(probability))]

    def _learn_habits(self, matched: Array, fates: Array) -> Array:
        """Returns the pairs' likelihood ratios."""
        self.rates = learn_rates(self._words, matched, self._counts.distinct, fates)
        return self._likelihood_ratios(self._words, matched)

    def _commonness(self, ratios: Array, wording: Wording, level_ratios: Array) -> Array:
        self._scales = level_ratios.copy()
        self._scales[LOOSE_LEVELS] = wording.loose_scales
        # Where several words agree, the others were replaced, and the words' rates do foretell that.
        self._scales[_SEVERAL_AGREE] = min(self._scales[_SEVERAL_AGREE], level_ratios[_SEVERAL_AGREE])
        return self._scaled(ratios, self._levels, self._rows, self._pairs)

    def of(self, pairs: Pairs, levels: Array) -> Array:
        """The commonness of any other pairs."""
        rows = np.flatnonzero(levels < WEAK)
        ratios = self._likelihood_ratios(_aligned(self._counts, pairs[rows]), np.zeros(len(rows)))
        return self._scaled(ratios, levels[rows], rows, len(pairs))

    def _likelihood_ratios(self, words: WordPairs, probability: Array) -> Array:
        def of_run(run: slice) -> Array:
            return weigh_words(WordPairs(*(array[run] for array in words)), probability, self.rates)

        return np.exp(np.bincount(words.pair, in_runs(of_run, len(words.pair)), len(probability)))

    def _scaled(self, ratios: Array, levels: Array, rows: Array, pairs: int) -> Array:
        commonness = np.ones(pairs, np.float32)
        commonness[rows] = (self._scales[levels] / ratios).clip(1e-12, 1e12)
        return commonness
