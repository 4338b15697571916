"""The pairs that the classes are fitted on: few, weighted to stand for all, and of every pattern."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastlink.fields.pairs import Pairs
from fastlink.job.threads import side_by_side
from fastlink.model import constants
from fastlink.model.fieldwise.classes import Model
from fastlink.model.fieldwise.expectation import Expectation
from fastlink.model.fieldwise.frequencies import Fields
from fastlink.model.fieldwise.strangers import other_pairs
from fastlink.model.fieldwise.verdicts import Verdicts
from fastlink.model.method import Sample
from fastlink.search.rough import grader_of
from fastlink_kernels.counts import count_levels
from fastlink_kernels.evidence import Observed, role_densities
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import LEVELS, MISSING

_PATTERNS = 1 << 16  # few enough to sort by counting
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Training:
    """Weighted pairs, with what the last round says of each from its records' other pairs."""

    pairs: Pairs
    observed: Observed
    weights: Array  # how many pairs each stands for
    relevance: Array  # how many times it counts in that weight, as far as it is no match
    probability: Array  # of being a match; 0 for a pair that is no candidate
    freedom: Array  # the chance that neither record has another partner; 0 likewise
    odds: Array  # of being a match, before its levels and its rivals are seen
    verdicts: Array  # by which they multiply those
    free_by_gaps: (
        Array  # [number of gaps]: the share of the odds that lies on such pairs, among all free ones
    )
    usual: Array  # see Commonness
    foretold_words: Array  # see AlignedField.foretold
    matches: float  # the number at which the odds were reckoned
    room: float  # the most matches that there could be
    kin_exposure: float  # the people whose twin or namesake would make a pair with them

    @cached_property
    def matched(self) -> Array:
        """The part of each pair's weight that the last round took for matches."""
        return self.weights * self.probability

    @cached_property
    def gaps(self) -> Array:
        """The number of fields that each pair lacks."""
        return _gaps(self.observed.cells)

    @cached_property
    def exposure(self) -> Array:
        """[pair, role]: each pair's share of the role's pairs, before its levels are seen."""
        free, taken = self.odds * self.freedom / (self.relevance * self.matches), 1 - self.freedom
        everywhere = np.full(len(free), 1 / (self.weights.sum() + 1e-9))
        return np.column_stack(
            [free * self.verdicts, free, taken / ((self.weights * taken).sum() + 1), everywhere]
        )


def _gaps(cells: Array) -> Array:
    return np.count_nonzero(cells % LEVELS == MISSING, axis=1)


class Pool:
    """The candidates, then a sample of all other pairs. Each keeps its lot, so draws differ little."""

    def __init__(self, sample: Sample, fields: Fields, verdicts: Verdicts) -> None:
        candidates, strata = sample.candidates, sample.strata
        drawn, grader = side_by_side(lambda: other_pairs(sample), lambda: grader_of(sample.partition))
        others, compared = drawn
        levels = np.concatenate([candidates.levels, grader.levels(others)])
        self._pairs = Pairs.joined([candidates, others])
        sampled_share = strata.sizes[0].sum() / strata.totals[0].sum()
        self._weights = np.append(np.ones(len(candidates)), others.stands_for * sampled_share)
        patterns = _patterns(levels, fields)
        self.expected, self._lots = side_by_side(
            lambda: Expectation(fields, candidates, strata, self._pairs, levels, self._weights),
            lambda: _even_lots(patterns),
        )
        likely = self._padded(self.expected.probability) > 0.5
        bands = _bands(levels, self._weights, likely, fields)
        self._chances = _thinning(bands, patterns, self._weights, _pairs_needed(self.expected))
        self._is_compared = np.repeat(
            [False, True, False], [len(candidates), compared, len(others) - compared]
        )
        self.verdicts = verdicts
        self._record_gaps = [np.count_nonzero(codes == 0, axis=1) for codes in fields.codes]
        self._spread_out()

    def _spread_out(self) -> None:
        """Choose enough pairs to see how the gaps lie: those that stand for many, and some of the others."""
        spread = self._weights * (constants.TRAINING_PAIRS / self._weights.sum().clip(1))
        self._spread = np.flatnonzero(self._lots < spread)
        self._spread_weights = (self._weights / spread.clip(1e-300, 1))[self._spread]

    def narrow(self) -> None:
        """Keep the hopeful candidates, and of all other pairs only those that a draw could take."""
        is_needed = self._padded(self.expected.hopeful() | (self.verdicts.known != 0))
        chances = np.where(is_needed, 1, (self._chances * constants.LAST_DRAW).clip(max=1))
        is_kept = self._lots < chances
        self.verdicts, chances = self.verdicts[is_kept[: len(self.expected.pairs)]], chances[is_kept]
        self._pairs, self._is_compared = self._pairs[is_kept], self._is_compared[is_kept]
        self._weights, self._chances, self._lots = (
            array[is_kept] / chances for array in (self._weights, self._chances, self._lots)
        )
        self.expected.narrow(is_kept, self._weights)
        self._spread_out()

    def _padded(self, of_candidates: Array) -> Array:
        return np.pad(of_candidates, (0, len(self._weights) - len(of_candidates)))

    def draw(self, times: int = 1) -> Training:
        """About so many times the usual number of pairs."""
        expected, strata = self.expected, self.expected.strata
        probability = self._padded(expected.probability)
        chances = np.maximum(self._chances, probability * (constants.TRAINING_MATCHES / expected.matches))
        chances = (chances * times).clip(max=1)
        rows = np.flatnonzero(self._lots < chances)
        pairs, probability = self._pairs[rows], probability[rows]
        observed = expected.observed.at(rows)
        # Where one file is a sample of areas, the strangers that matter are those of the matches' areas.
        relevance, matched = expected.exposure(pairs), self._weights[rows] / chances[rows] * probability
        relevance /= ((relevance * matched).sum() + 1) / (matched.sum() + 1)
        weights = matched + self._weights[rows] / chances[rows] * (1 - probability) * relevance
        room = float(strata.sizes.min(axis=0).sum())
        return Training(
            pairs=pairs,
            observed=observed,
            weights=weights,
            relevance=relevance,
            probability=probability,
            freedom=self._padded(expected.rivals.freedom)[rows].clip(max=1),
            odds=np.exp(expected.log_odds(pairs, observed.cells)),
            verdicts=np.exp(self._padded(expected.verdicts.log_odds)[rows]),
            free_by_gaps=self._free_by_gaps(),
            usual=expected.commonness.usual,
            foretold_words=expected.foretold_words,
            matches=expected.matches,
            room=room,
            kin_exposure=strata.relation.kin_exposure(room, expected.matches),
        )

    def unlisted_share(self, model: Model) -> float:
        """For each match among the candidates, those that were compared and are no candidates."""
        expected, rows = self.expected, np.flatnonzero(self._is_compared)
        pairs, observed = self._pairs[rows], expected.observed.at(rows)
        log_odds = expected.log_odds(pairs, observed.cells)
        odds = np.exp(model.log_weights(role_densities(observed, model.tables), log_odds))
        for side in expected.strata.relation.exclusive:
            odds *= 1 - expected.partnered(side)[pairs.of(side)]
        matched = self._weights[rows] * odds / (1 + odds)
        # Less a standard error, since one sampled pair may stand for hundreds.
        return float((matched.sum() - np.sqrt((matched**2).sum())) / expected.matches)

    def _free_by_gaps(self) -> Array:
        """Few sampled pairs are free, so each record counts as the mean of those with as many gaps."""
        expected, pairs = self.expected, self._pairs[self._spread]
        odds = self._spread_weights * np.exp(expected.log_priors)[expected.strata.of[0][pairs.a]]
        for side in expected.strata.relation.exclusive:
            gaps = self._record_gaps[side]
            mean_odds = np.bincount(gaps, expected.free_odds(side)) / np.bincount(gaps).clip(1)
            odds = odds * mean_odds[gaps[pairs.of(side)]]
        by_gaps = np.bincount(_gaps(expected.observed.cells[self._spread]), odds, 1) + 1e-300
        return by_gaps / by_gaps.sum()


def _patterns(levels: Array, fields: Fields) -> Array:
    """A number for each pair, which hashes whether each field is equal, alike, different or missing."""
    salts = np.random.default_rng(0).integers(_PATTERNS, size=(levels.shape[1], 4), dtype=np.uint16)
    patterns = np.zeros(len(levels), np.uint16)
    for kind, salts_of_field, column in zip(fields.kinds, salts, levels.T, strict=True):
        states = np.digitize(np.arange(LEVELS), [1, kind.kept + 1, MISSING])
        patterns ^= salts_of_field[states][column]
    return patterns


def _even_lots(patterns: Array) -> Array:
    """A lot from 0 to 1 for each pair. Those of a pattern lie evenly, so a draw gets its due share of it."""
    lots, turns = np.empty(len(patterns)), np.arange(1, len(patterns) + 1) * _GOLDEN_RATIO
    lots[np.argsort(patterns, kind="stable")] = turns - np.floor(turns)
    return lots


def _bands(levels: Array, weights: Array, likely: Array, fields: Fields) -> Array:
    """Each pair's band of evidence, a nat wide. The `likely` matches have bands of their own."""
    chance = count_levels(levels, weights * ~likely) + 1
    evidence = np.log(fields.start * chance[:, :MISSING].sum(axis=1, keepdims=True) / chance)
    evidence[:, MISSING] = 0
    scores = np.full(len(levels), 15, np.float32)
    for of_level, share, column in zip(evidence, fields.dependence.own_shares, levels.T, strict=True):
        scores += (share * of_level).astype(np.float32)[column]
    return 2 * scores.clip(0, 127).astype(np.intp) + likely


def _pairs_needed(expected: Expectation) -> float:
    """In a draw. Where many pairs are in doubt, the classes overlap, and a small draw finds them by luck."""
    doubt = np.minimum(expected.probability, 1 - expected.probability).sum()
    usual = max(constants.USUAL_DOUBT * expected.matches, constants.FEW_IN_DOUBT)
    return constants.TRAINING_PAIRS * float(np.clip(doubt / usual, 1, constants.MOST_DRAW))


def _thinning(bands: Array, patterns: Array, weights: Array, wanted: float) -> Array:
    """Each pair's chance to be drawn. Every band gets as many, and in it the rare patterns get more than
    their share: else one pair would stand for all of a small class, or none would.
    """
    if len(weights) <= wanted:
        return np.ones(len(weights))
    pairs, totals = np.bincount(bands), np.bincount(bands, weights)
    places = 1 + constants.BULK * totals / totals.sum()
    for _ in range(9):  # bands that have too few leave their places to the others
        places *= wanted / np.minimum(pairs, places).sum()
    claims = weights / np.bincount(patterns, weights)[patterns] ** 0.5
    return np.where(
        (pairs <= places)[bands], 1, claims * (places / np.bincount(bands, claims).clip(1e-9))[bands]
    )
