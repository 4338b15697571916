"""Expectation-maximisation between two files."""

from dataclasses import dataclass, replace

import numpy as np

from fastlink.compare.rough import prepared
from fastlink.job.settings import ONE_TO_ONE
from fastlink.model.constants import (
    LEAST_PAIRS,
    MOST_ROUNDS,
    REFIT_EVERY,
    SETTLED,
    STRANGERS,
    UNPARTNERED,
    WORSE_THAN_BEST,
)
from fastlink.model.fieldwise.frequencies import Fields, count_values
from fastlink.model.fieldwise.matches import match_shares
from fastlink.model.fieldwise.nonmatches import NonMatches
from fastlink.model.fieldwise.partners import Rivals, log_priors, partner_odds, room_for_matches
from fastlink.model.fieldwise.saved import Model
from fastlink.model.fieldwise.search import pairs_within_strata, random_pairs, standing_for
from fastlink.model.method import Candidates, Sample, Sampled, Strata
from fastlink.pairs import NO_PAIRS, Pairs
from fastlink_kernels.evidence import Classes, Observed, count_levels, log_ratios
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class Priors:
    """For each candidate, what its own partition says of it. None of this is part of the model."""

    commonness: Array  # [pair, field]
    log_odds: Array  # by its stratum's overlap, and by its records' odds of a partner
    freedom: Array  # the messages from which belief propagation starts


class Expectation:
    """The candidates' probabilities, with the overlaps, partner odds and value counts that follow from them.

    `others` are further pairs whose commonness is wanted, with their levels.
    """

    def __init__(
        self,
        fields: Fields,
        pairs: Candidates,
        strata: Strata,
        others: Pairs = NO_PAIRS,
        levels: Array | None = None,
    ) -> None:
        self.fields, self.pairs, self.strata = fields, pairs, strata
        self._both = Pairs.joined([pairs, others])
        self._levels = pairs.levels if levels is None else np.concatenate([pairs.levels, levels])
        self._stratum, self._rivals = strata.of[0][pairs.a], Rivals(pairs, strata.relation)
        self._record_weights = np.ones(len(strata.of[0])), np.ones(len(strata.of[1]))
        self._log_odds = np.zeros(len(pairs))
        self._log_priors = log_priors(strata, strata.sizes.min(axis=0) / 2)
        self.probability = self._rivals.probabilities(pairs.scores + self._log_priors[self._stratum])
        self._count_values()

    @property
    def priors(self) -> Priors:
        log_odds = self._log_priors[self._stratum] + self._log_odds
        return Priors(self.commonness[: len(self.pairs)], log_odds, self._rivals.messages.freedom)

    def step(self, matches: Array, classes: Classes) -> float:
        """Returns the probability that moved, as a share of all of it."""
        before, priors = self.probability, self.priors
        ratios = log_ratios(Observed(self.pairs.levels, priors.commonness), matches, classes)
        self.probability = self._rivals.probabilities(ratios + priors.log_odds)
        self._log_priors = log_priors(
            self.strata, np.bincount(self._stratum, self.probability, len(self._log_priors))
        )
        return float(np.abs(self.probability - before).sum() / (self.probability.sum() + 100))

    def partnered(self, side: int) -> Array:
        """Each record's chance of having a partner among its candidates."""
        return np.bincount(self.pairs.of(side), self.probability, len(self.strata.of[side])).clip(0, 1)

    def refit_partners(self) -> None:
        columns, strata = self.fields.columns, self.strata
        (odds_a, weights_a), (odds_b, weights_b) = (
            partner_odds(
                [column.codes[side] for column in columns], self.partnered(side), strata.of[side] >= 0
            )
            if side in strata.relation.exclusive
            else (np.zeros(len(strata.of[side])), self._record_weights[side])
            for side in (0, 1)
        )
        if odds_a.any() or odds_b.any() or self._log_odds.any():
            self._log_odds = odds_a[self.pairs.a] + odds_b[self.pairs.b]
            self._record_weights = weights_a, weights_b
            self._count_values()

    def _count_values(self) -> None:
        counted, self.commonness = count_values(
            self.fields, self._both, self._levels, self.probability, self._record_weights
        )
        self.usual = counted.usual


def fit_priors(model: Model, fields: Fields, pairs: Candidates, strata: Strata) -> Priors:
    """Those of a partition that the model was not fitted on."""
    expected = Expectation(fields, pairs, strata)
    for number in range(MOST_ROUNDS):
        if expected.step(model.matches, model.classes) < SETTLED and number > 1:
            break
        if number % REFIT_EVERY == 1:
            expected.refit_partners()
    return expected.priors


def fit_model(sample: Sample, fields: Fields, start: Array, fixed: Array | bool) -> tuple[Model, Expectation]:
    """First the fields of a non-match are taken as independent; then classes that share some are added.

    `start` is [field, level]: the matches' shares, kept in the `fixed` fields.
    """
    ceiling = np.full(start.shape, np.inf)  # the most matches at a level for each one that is equal
    if sample.strata.relation != ONE_TO_ONE:
        # Nothing else would keep a record's whole household, and then its street, from becoming its matches.
        # So they are held near each record's best match, which the one-to-one fit finds.
        best = fit_model(
            replace(sample, strata=replace(sample.strata, relation=ONE_TO_ONE)), fields, start, fixed
        )[0].matches
        ceiling = np.maximum(start / start[:, :1], WORSE_THAN_BEST * best / best[:, :1])
    others = _with_strangers(pairs_within_strata(sample), sample)
    levels, places = prepared(sample.partition)[0].levels(others), others.places_among(sample.candidates)
    expected = Expectation(fields, sample.candidates, sample.strata, others, levels)

    def unmatched() -> Array:
        return 1 - np.append(expected.probability, 0)[places]

    def non_matches(weights: Array) -> NonMatches:
        observed = Observed(levels, expected.commonness[len(sample.candidates) :])
        unit = float(others.stands_for.max(initial=1))
        return NonMatches(observed, weights * others.stands_for + 1e-12, expected.usual, unit)

    def refit_chance(model: Model, frozen: Array | None) -> Model:
        if frozen is None:
            classes = non_matches(unmatched()).independent()
            return replace(model, classes=classes, plain_chance=classes.chance)
        return replace(
            model, classes=non_matches(frozen).thinned(model.matches).refit(model.classes, model.matches)[0]
        )

    def iterate(model: Model, frozen: Array | None) -> Model:
        for number in range(MOST_ROUNDS):
            moved = expected.step(model.matches, model.classes)
            counts = count_levels(sample.candidates.levels, expected.probability)
            counts = np.minimum(counts, ceiling * (counts[:, :1] + 1))
            fitted = match_shares(counts, start, model.plain_chance, fields.kinds)
            model = replace(model, matches=np.where(np.reshape(fixed, (-1, 1)), start, fitted))
            if number > 1 and moved < SETTLED:
                break
            if number % REFIT_EVERY == 1:
                expected.refit_partners()
                model = refit_chance(model, frozen)
        return replace(model, converged=moved < 50 * SETTLED)

    plain = non_matches(unmatched()).independent()
    model, frozen = iterate(Model(start, plain.chance, plain, False), None), None
    grown = (
        non_matches(_surely_unmatched(expected, others, 1 - unmatched()))
        .thinned(model.matches)
        .grow(model.matches)
    )
    if len(grown.sizes) > 1:
        frozen = unmatched()  # were these weights to follow the fit, a class could grow by swallowing matches
        model = refit_chance(replace(model, classes=grown), frozen)
    return iterate(model, frozen), expected


def _surely_unmatched(expected: Expectation, pairs: Pairs, probability: Array) -> Array:
    """Pairs whose records both have other partners are no matches, however alike they look."""
    weights = 1 - probability
    for side in expected.strata.relation.exclusive:
        partnered, inside = expected.partnered(side), expected.strata.of[side] >= 0
        # A record that came with a sampled pair has its candidates elsewhere.
        partnered = np.where(inside, partnered, partnered[inside].mean())[pairs.of(side)]
        weights *= ((partnered - probability) / (1 - probability + 1e-9)).clip(UNPARTNERED, 1)
    return weights


def _with_strangers(pairs: Sampled, sample: Sample) -> Sampled:
    """Blocks so strict that they hold few non-matches borrow some: random pairs from different blocks."""
    strata = sample.strata
    lacking = (
        LEAST_PAIRS * room_for_matches(strata.totals, strata.relation).sum()
        - strata.totals.prod(axis=0).sum()
    )
    if lacking <= 0:
        return pairs
    drawn = random_pairs(sample, STRANGERS, 0)
    drawn = drawn[strata.of[0][drawn.a] != strata.of[1][drawn.b]]
    return Sampled.joined([pairs, standing_for(drawn, lacking / STRANGERS)])
