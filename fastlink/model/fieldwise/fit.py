"""Expectation-maximisation over the candidates of all blocks and passes."""

import numpy as np

from fastlink.compare.grading import Grader
from fastlink.compare.sweep import Pairs
from fastlink.model.fieldwise.frequencies import commonness
from fastlink.model.fieldwise.matches import match_shares
from fastlink.model.fieldwise.nonmatches import NonMatches
from fastlink.model.fieldwise.one_to_one import OneToOne
from fastlink.model.fieldwise.partners import Strata, partner_odds
from fastlink.model.fieldwise.search import Search
from fastlink_kernels.evidence import Classes, Observed, count_levels, fill_log_ratios
from fastlink_kernels.jit import Array

_MOST_ROUNDS = 15  # in each of the two phases
_REFIT_EVERY = 3  # rounds between refits of what changes slowly
_SETTLED = 2e-4  # probability that moves in a round, as a share of all of it
_UNPARTNERED = 0.02  # the weight that a record without a partner keeps in the search for classes


class Fit:
    """First the fields of a non-match are taken as independent; then the classes that share some are added.

    A pair's log-weight is its log-likelihood ratio, plus its stratum's log prior, plus each record's own
    log-odds of a partner. `start` is [field, level]: the matches' shares, kept in the fields that are `fixed`.
    """

    def __init__(
        self, grader: Grader, found: Search, strata: Strata, start: Array, fixed: Array | bool = False
    ) -> None:
        self._grader, self._found, self._strata, self._start, self._fixed = (
            grader,
            found,
            strata,
            start,
            fixed,
        )
        pairs, passes = found.candidates, range(len(found.compared))
        self._stratum = strata.of[0][pairs.a]
        self._by_pass = [np.flatnonzero(pairs.found_by == number) for number in passes]
        self._sample_by_pass = [np.flatnonzero(found.sample.found_by == number) for number in passes]
        self._sampled_candidates = _places(found.sample, pairs)
        self._one_to_one = OneToOne(pairs)
        self._record_weights = np.ones(len(strata.of[0])), np.ones(len(strata.of[1]))
        self._log_odds = np.zeros(len(pairs))
        self._pass_offsets = np.zeros(len(passes))

        self.matches = start
        self.classes: list[Classes] = []  # for each pass
        self.log_weights = pairs.scores + strata.log_priors(strata.sizes.min(axis=0) / 2)[self._stratum]
        self.probability = self._one_to_one.probabilities(self.log_weights)
        self._count_values()
        self._iterate()
        self._find_classes()
        self.converged = self._iterate()
        self._expect(final=True)

    def _iterate(self) -> bool:
        for number in range(_MOST_ROUNDS):
            if number % _REFIT_EVERY == 0:
                if self.classes:
                    self._refit_partners()
                self._refit_non_matches()
            before = self.probability
            self._expect()
            counts = count_levels(self._found.candidates.levels, self.probability)
            fitted = match_shares(counts, self._start, self.plain_chance, self._grader.ladders)
            self.matches = np.where(np.reshape(self._fixed, (-1, 1)), self._start, fitted)
            moved = np.abs(self.probability - before).sum() / (self.probability.sum() + 100)
            if number and moved < _SETTLED:
                return True
        return bool(moved < 50 * _SETTLED)

    def _expect(self, final: bool = False) -> None:
        pairs = self._found.candidates
        observed, ratios = Observed(pairs.levels, self._commonness[: len(pairs)]), np.empty(len(pairs))
        for own, classes in zip(self._by_pass, self.classes, strict=True):
            fill_log_ratios(observed, own, self.matches, classes, ratios)
        priors = self._strata.log_priors(
            np.bincount(self._stratum, self.probability, self._strata.sizes.shape[1])
        )
        self.log_weights = (
            ratios + priors[self._stratum] + self._log_odds + self._pass_offsets[pairs.found_by]
        )
        self.probability = self._one_to_one.probabilities(self.log_weights, final)

    def partnered(self, side: int) -> Array:
        """Each record's chance of having a partner among its candidates."""
        pairs = self._found.candidates
        return np.bincount((pairs.a, pairs.b)[side], self.probability, len(self._strata.of[side])).clip(0, 1)

    def _count_values(self) -> None:
        pairs, sample = self._found.candidates, self._found.sample
        both, levels = Pairs.joined([pairs, sample]), np.concatenate([pairs.levels, sample.levels])
        self._commonness, self._usual = commonness(
            self._grader, both, levels, self.probability, self._record_weights
        )

    def _refit_partners(self) -> None:
        columns, pairs = self._grader.values.columns, self._found.candidates
        (odds_a, weights_a), (odds_b, weights_b) = (
            partner_odds(
                [column.codes[side] for column in columns], self.partnered(side), self._strata.of[side] >= 0
            )
            for side in (0, 1)
        )
        if odds_a.any() or odds_b.any() or self._log_odds.any():
            self._log_odds, self._record_weights = odds_a[pairs.a] + odds_b[pairs.b], (weights_a, weights_b)
            self._count_values()

    def _sample_probability(self) -> Array:
        return np.append(self.probability, 0)[self._sampled_candidates]

    def _non_matches(self, weights: Array) -> list[NonMatches]:
        sample, common = self._found.sample, self._commonness[len(self._found.candidates) :]
        return [
            NonMatches(
                Observed(sample.levels[own], common[own]),
                (weights * sample.stands_for)[own] + 1e-12,
                self._usual,
                float(sample.stands_for[own].max(initial=1)),
            )
            for own in self._sample_by_pass
        ]

    def _refit_non_matches(self) -> None:
        sharing = any(len(classes.sizes) > 1 for classes in self.classes)
        if not sharing:
            # With classes these weights are frozen: a class would otherwise grow by swallowing matches.
            self._apart = 1 - self._sample_probability()
        samples = self._non_matches(self._apart)
        plain = [sample.independent() for sample in samples]
        self.classes = [
            alone if len(before.sizes) == 1 else sample.thinned(self.matches).refit(before, self.matches)[0]
            for sample, alone, before in zip(samples, plain, self.classes or plain, strict=True)
        ]
        # A pass inflates the agreement on its key, so the least over the passes is nearest to all pairs'.
        self.plain_chance = np.min([alone.chance for alone in plain], axis=0)
        if not self._strata.are_blocks:
            # A pass's classes describe its own non-matches, which are this small a share of all.
            self._pass_offsets = np.log(
                self._strata.sizes.prod() / np.array([1 + s.weights.sum() for s in samples])
            )

    def _find_classes(self) -> None:
        """On pairs whose records both have other partners: these are no matches, however alike they look."""
        sample, own = self._found.sample, self._sample_probability()
        weights = 1 - own
        for side, records in enumerate((sample.a, sample.b)):
            weights *= ((self.partnered(side)[records] - own) / (1 - own + 1e-9)).clip(_UNPARTNERED, 1)
        self._apart = 1 - own
        self.classes = [
            taken.thinned(self.matches).grow(self.matches) for taken in self._non_matches(weights)
        ]


def _places(wanted: Pairs, among: Pairs) -> Array:
    """Where each wanted pair stands among the others, or -1."""
    numbers, known = (pairs.a.astype(np.int64) << 32 | pairs.b for pairs in (wanted, among))
    order = np.argsort(known, kind="stable")
    places = np.append(order, -1)[np.searchsorted(known[order], numbers)]
    return np.where(np.append(known, -1)[places] == numbers, places, -1)
