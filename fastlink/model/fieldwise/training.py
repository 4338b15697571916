"""The pairs that the classes are fitted on: few, weighted to stand for all, and of every pattern."""

from dataclasses import dataclass

import numpy as np

from fastlink.compare.rough import prepared
from fastlink.model.constants import BULK, TRAINING_MATCHES, TRAINING_PAIRS
from fastlink.model.fieldwise.classes import Model
from fastlink.model.fieldwise.expectation import Expectation
from fastlink.model.fieldwise.frequencies import Fields
from fastlink.model.fieldwise.search import other_pairs
from fastlink.model.method import Sample
from fastlink.pairs import Pairs
from fastlink.tasks.threads import side_by_side
from fastlink_kernels.counts import count_levels
from fastlink_kernels.evidence import ClassCounts, Observed, Standing, count_classes
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import MISSING


@dataclass(frozen=True)
class Training:
    """Weighted pairs, with what their records' other pairs say of each."""

    pairs: Pairs
    observed: Observed
    weights: Array
    probability: Array  # 0 for a pair that is no candidate
    odds: Array  # of being a match, before its own levels are seen
    taken: Array  # the chance that it cannot be one: it is no candidate, or a record has another partner
    decoys: Array  # the chance of the second alone
    exposure: Array  # see PartnerOdds.exposure
    verdicts: Array  # by which they multiply its odds of being one person
    matches: float  # the number at which those odds were reckoned
    usual: Array  # see Commonness

    def count(self, model: Model) -> ClassCounts:
        standing = Standing(
            self.weights, self.odds, self.taken * model.repeats, self.decoys, self.exposure, self.verdicts
        )
        return count_classes(self.observed, standing, model.classes.guarded, model.tables)


class Pool:
    """The candidates, then a sample of all other pairs. Each keeps its lot, so draws differ little."""

    def __init__(self, sample: Sample, fields: Fields) -> None:
        candidates, strata = sample.candidates, sample.strata
        others, grader = side_by_side(lambda: other_pairs(sample), lambda: prepared(sample.partition)[0])
        levels = np.concatenate([candidates.levels, grader.levels(others)])
        self._pairs = Pairs.joined([candidates, others])
        self.expected = Expectation(fields, candidates, strata, self._pairs, levels)
        sampled_share = strata.sizes[0].sum() / strata.totals[0].sum()
        self.weights = np.append(np.ones(len(candidates)), others.stands_for * sampled_share)
        self._chances = _thinning(levels, self.weights, self.probability > 0.5, fields)
        self._lots = np.random.default_rng(0).random(len(levels))

    @property
    def probability(self) -> Array:
        return np.pad(self.expected.probability, (0, len(self.weights) - len(self.expected.probability)))

    def draw(self, times: int = 1) -> Training:
        expected, probability = self.expected, self.probability
        chances = np.maximum(self._chances, probability * (TRAINING_MATCHES / expected.matches))
        chances = (chances * times).clip(max=1)
        rows = np.flatnonzero(self._lots < chances)
        pairs, listed = self._pairs[rows], int(np.searchsorted(rows, len(expected.pairs)))
        free = np.pad(expected.rivals.freedom[rows[:listed]], (0, len(rows) - listed))
        alone = np.ones(len(rows) - listed)
        for side in expected.strata.relation.exclusive:
            alone *= 1 - expected.partnered(side)[pairs.of(side)[listed:]]
        taken, observed = 1 - free.clip(max=1), Observed(*(own[rows] for own in expected.observed))
        return Training(
            pairs,
            observed,
            self.weights[rows] / chances[rows],
            probability[rows],
            np.exp(expected.log_odds(pairs, observed.cells)) * free,
            taken,
            np.append(taken[:listed], 1 - alone),
            expected.exposure(pairs),
            np.exp(np.pad(expected.verdicts.log_odds[rows[:listed]], (0, len(rows) - listed))),
            expected.matches,
            expected.commonness.usual,
        )


def _thinning(levels: Array, weights: Array, likely: Array, fields: Fields) -> Array:
    """Each pair's chance to be drawn. Every band of the evidence gets as many, `likely` matches apart."""
    if len(weights) <= TRAINING_PAIRS:
        return np.ones(len(weights))
    chance = count_levels(levels, weights * ~likely) + 1
    evidence = np.log(fields.start * chance[:, :MISSING].sum(axis=1, keepdims=True) / chance)
    evidence[:, MISSING] = 0
    scores = np.full(len(levels), 15, np.float32)
    for of_level, share, own in zip(evidence, fields.dependence.own_shares, levels.T, strict=True):
        scores += (share * of_level).astype(np.float32)[own]
    bands = 2 * scores.clip(0, 127).astype(np.intp) + likely
    pairs, totals = np.bincount(bands), np.bincount(bands, weights)
    places = 1 + BULK * totals / totals.sum()
    for _ in range(9):  # bands that have too few leave their places to the others
        places *= TRAINING_PAIRS / np.minimum(pairs, places).sum()
    return np.where((pairs <= places)[bands], 1, weights * (places / totals.clip(1e-9))[bands])
