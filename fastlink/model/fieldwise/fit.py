"""Expectation-maximisation over the candidates of all blocks and passes."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from fastlink.blocking.pairs import Pairs
from fastlink.compare.grading import Grader
from fastlink.model.fieldwise.frequencies import count_values
from fastlink.model.fieldwise.matches import match_shares
from fastlink.model.fieldwise.nonmatches import NonMatches
from fastlink.model.fieldwise.partners import Strata, partner_odds
from fastlink.model.fieldwise.rivals import ManyToOne, OneToOne
from fastlink.model.fieldwise.search import Sampled, Search
from fastlink_kernels.evidence import Classes, Observed, count_levels, log_ratios
from fastlink_kernels.jit import Array

_MOST_ROUNDS = 15  # in each of the two phases
_REFIT_EVERY = 3  # rounds between refits of what changes slowly
_SETTLED = 2e-4  # probability that moves in a round, as a share of all of it
_UNPARTNERED = 0.02  # the weight that a record without a partner keeps in the search for classes
_LEAST_PAIRS = 4  # for each possible match, that the non-matches are fitted on
_STRANGERS = 20_000
_WORSE_THAN_BEST = 3.0  # times the errors of a record's best match, that its other matches may have


class Fitted(Protocol):
    """A fit between two files or within one. Arrays over pairs follow the candidates."""

    matches: Array  # [field, level]
    plain_chance: Array
    classes: Classes  # of non-matches
    log_weights: Array
    probability: Array
    converged: bool


class Fit:
    """First the fields of a non-match are taken as independent; then classes that share some are added.

    A pair's log-weight is its log-likelihood ratio, plus its stratum's log prior, plus each record's own
    log-odds of a partner. `start` is [field, level]: the matches' shares, kept in the `fixed` fields.
    """

    def __init__(
        self, grader: Grader, found: Search, strata: Strata, start: Array, fixed: Array | bool = False
    ) -> None:
        self._ceiling = _ceiling(grader, found, strata, start, fixed)
        found = _with_strangers(found, grader, strata)
        self._grader, self._found, self._strata = grader, found, strata
        self._start, self._fixed = start, fixed
        pairs = found.candidates
        self._stratum = strata.of[0][pairs.a]
        self._sampled_candidates = found.sample.places_among(pairs)
        self._rivals = ManyToOne(pairs) if strata.many_to_one else OneToOne(pairs)
        self._record_weights = np.ones(len(strata.of[0])), np.ones(len(strata.of[1]))
        self._log_odds = np.zeros(len(pairs))
        self._priors = strata.log_priors(strata.sizes.min(axis=0) / 2)

        self._frozen: Array | None = None  # the sample's weights, once there are classes

        self.matches = start
        self.log_weights = pairs.scores + self._priors[self._stratum]
        self.probability = self._rivals.probabilities(self.log_weights)
        self._count_values()
        self._refit_chance()
        self._iterate()
        self._find_classes()
        self.converged = self._iterate()
        self._expect(final=True)

    def _iterate(self) -> bool:
        for number in range(_MOST_ROUNDS):
            before = self.probability
            self._expect()
            counts = count_levels(self._found.candidates.levels, self.probability)
            counts = np.minimum(counts, self._ceiling * (counts[:, :1] + 1))
            fitted = match_shares(counts, self._start, self.plain_chance, self._grader.ladders)
            self.matches = np.where(np.reshape(self._fixed, (-1, 1)), self._start, fitted)
            self._priors = self._strata.log_priors(
                np.bincount(self._stratum, self.probability, len(self._priors))
            )
            moved = np.abs(self.probability - before).sum() / (self.probability.sum() + 100)
            if number > 1 and moved < _SETTLED:
                return True
            if number % _REFIT_EVERY == 1:
                self._refit_partners()
                self._refit_chance()
        return bool(moved < 50 * _SETTLED)

    def _expect(self, final: bool = False) -> None:
        pairs = self._found.candidates
        ratios = log_ratios(
            Observed(pairs.levels, self._commonness[: len(pairs)]), self.matches, self.classes
        )
        self.log_weights = ratios + self._priors[self._stratum] + self._log_odds
        self.probability = self._rivals.probabilities(self.log_weights, final)

    def partnered(self, side: int) -> Array:
        """Each record's chance of having a partner among its candidates."""
        pairs = self._found.candidates
        return np.bincount(pairs.of(side), self.probability, len(self._strata.of[side])).clip(0, 1)

    def _count_values(self) -> None:
        pairs, sample = self._found.candidates, self._found.sample
        both, levels = Pairs.joined([pairs, sample]), np.concatenate([pairs.levels, sample.levels])
        counted, self._commonness = count_values(
            self._grader, both, levels, self.probability, self._record_weights
        )
        self._usual = counted.usual

    def _refit_partners(self) -> None:
        columns, pairs = self._grader.values.columns, self._found.candidates
        (odds_a, weights_a), (odds_b, weights_b) = (
            partner_odds(
                [column.codes[side] for column in columns], self.partnered(side), self._strata.of[side] >= 0
            )
            if side in self._strata.exclusive
            else (np.zeros(len(self._strata.of[side])), self._record_weights[side])
            for side in (0, 1)
        )
        if odds_a.any() or odds_b.any() or self._log_odds.any():
            self._log_odds, self._record_weights = odds_a[pairs.a] + odds_b[pairs.b], (weights_a, weights_b)
            self._count_values()

    def _sample_probability(self) -> Array:
        return np.append(self.probability, 0)[self._sampled_candidates]

    def _non_matches(self, weights: Array) -> NonMatches:
        sample, common = self._found.sample, self._commonness[len(self._found.candidates) :]
        unit = float(sample.stands_for.max(initial=1))
        return NonMatches(
            Observed(sample.levels, common), weights * sample.stands_for + 1e-12, self._usual, unit
        )

    def _refit_chance(self) -> None:
        if self._frozen is None:
            self.classes = self._non_matches(1 - self._sample_probability()).independent()
            self.plain_chance = self.classes.chance
        else:
            self.classes = (
                self._non_matches(self._frozen).thinned(self.matches).refit(self.classes, self.matches)[0]
            )

    def _find_classes(self) -> None:
        """On pairs whose records both have other partners: these are no matches, however alike they look."""
        sample, own = self._found.sample, self._sample_probability()
        weights = 1 - own
        for side in self._strata.exclusive:
            weights *= ((self.partnered(side)[sample.of(side)] - own) / (1 - own + 1e-9)).clip(
                _UNPARTNERED, 1
            )
        grown = self._non_matches(weights).thinned(self.matches).grow(self.matches)
        if len(grown.sizes) > 1:
            # Were these weights to follow the fit, a class could grow by swallowing matches.
            self.classes, self._frozen = grown, 1 - own
            self._refit_chance()


def _ceiling(grader: Grader, found: Search, strata: Strata, start: Array, fixed: Array | bool) -> Array:
    """[field, level]: the most matches that there may be for each one that is equal.

    Many to one, nothing else would keep a record's whole household, and then its street, from becoming its
    matches. So they are held near each record's best match, which the one-to-one fit finds.
    """
    if not strata.many_to_one:
        return np.full(start.shape, np.inf)
    best = Fit(grader, found, replace(strata, many_to_one=False), start, fixed).matches
    return np.maximum(start / start[:, :1], _WORSE_THAN_BEST * best / best[:, :1])


def _with_strangers(found: Search, grader: Grader, strata: Strata) -> Search:
    """Blocks so strict that they hold few non-matches borrow some: random pairs from different blocks.

    Else the matches, being all there is to fit on, would be taken for how non-matches look.
    """
    lacking = _LEAST_PAIRS * strata.room.sum() - strata.sizes.prod(axis=0).sum()
    if lacking <= 0:
        return found
    rng = np.random.default_rng(0)
    drawn = Pairs(
        *(rng.choice(np.flatnonzero(side >= 0), _STRANGERS).astype(np.uint32) for side in strata.of)
    )
    drawn = drawn[strata.of[0][drawn.a] != strata.of[1][drawn.b]]
    strangers = Sampled(drawn.a, drawn.b, grader.levels(drawn), np.full(len(drawn), lacking / _STRANGERS))
    return replace(found, sample=Sampled.joined([found.sample, strangers]))
