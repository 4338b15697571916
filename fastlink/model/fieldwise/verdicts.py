"""What people's verdicts teach, allowing for which pairs they were given on.

Cases for review are chosen by the model's doubt, whatever their outcome, so their verdicts are a fair test of
it. Known pairs are chosen for being matches, and say nothing of how many such pairs are not.
"""

from dataclasses import dataclass, replace

import numpy as np

from fastlink.fields.partition import Partition
from fastlink.model.constants import (
    CORRECTION_SPREAD,
    FEWEST_VERDICTS,
    MOST_OVERTURNED,
    NEWTON_STEPS,
    SOFT_CAP,
    WEAKEST_SURE,
)
from fastlink.model.fieldwise.rivals import Rivals
from fastlink.search.candidates import Candidates
from fastlink_kernels.evidence import Observed
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import LEVELS

_RAREST = 1e-4
_UNLIKELY = 0.2  # no earlier run would have linked such a pair
_DOUBTS = (0.003, 0.03, 0.15)  # part the cases into bands, each of which was reviewed at its own rate


@dataclass(frozen=True)
class Correction:
    """What is added to the fields' weights."""

    levels: Array  # [field, level]
    commonness: Array  # [field]: for each nat by which the pair's values are commoner than usual

    def of(self, observed: Observed) -> Array:
        """[pair, field]"""
        by_level = self.levels[np.arange(len(self.levels)), observed.cells % LEVELS]
        return by_level + self.commonness * np.log(observed.commonness.clip(_RAREST))


@dataclass(frozen=True)
class Verdicts:
    """Of one partition's candidates."""

    known: Array  # 1 for a match, -1 for none, 0 if open
    refused: Array  # by a clerk, and not for a rival's sake
    case: Array  # the pairs of one case share a number: that of the record which it would be about
    share: float = 0.0  # of the matches, that are known pairs

    @classmethod
    def none(cls, pairs: int) -> "Verdicts":
        return cls(np.zeros(pairs, np.int8), np.zeros(pairs, np.bool_), np.arange(pairs))

    @classmethod
    def of(cls, partition: Partition, pairs: Candidates) -> "Verdicts":
        known = partition.verdicts(pairs)
        if not known.any():
            return cls.none(len(pairs))
        sides = sorted(partition.relation.exclusive, key=partition.profile.totals.__getitem__)
        case = pairs.of(sides[0]) if sides else np.arange(len(pairs))
        return cls(known, pairs.places_among(partition.forbidden) >= 0, case)

    def __getitem__(self, which: Array) -> "Verdicts":
        return Verdicts(self.known[which], self.refused[which], self.case[which], self.share)

    def with_share(self, weights: Array, probability: Array) -> "Verdicts":
        """The share is seen where nobody reviewed: among the sure pairs, and among the unlikely ones.

        The weakest sure pairs count, since exact copies are the likeliest to be known. A list of an earlier
        run's links holds all of those and no unlikely pair, and so says nothing of the open ones.
        """
        sure = np.flatnonzero(probability > 0.99)
        if not len(sure) or not self.known.any():
            return self
        weakest = sure[weights[sure] <= np.quantile(weights[sure], WEAKEST_SURE)]
        doubt = self._doubt(probability)[self.case]
        reviewed_from = np.quantile(doubt[self.refused], 0.1) if self.refused.any() else np.inf
        unlikely = (probability < _UNLIKELY) & (doubt < reviewed_from)
        of_sure = np.count_nonzero(self.known[weakest] > 0) / (len(weakest) + 1)
        of_unlikely = np.count_nonzero(self.known[unlikely] > 0) / (probability[unlikely].sum() + 1e-9)
        return replace(self, share=min(of_sure, of_unlikely))

    def _doubt(self, probability: Array) -> Array:
        """Each case's expected errors."""
        return np.bincount(self.case, np.minimum(probability, 1 - probability))

    @property
    def log_odds(self) -> Array:
        """What they add to each pair's. An open pair is less likely, for not being one of the known."""
        return np.array([np.log1p(-self.share), 2 * SOFT_CAP, -4 * SOFT_CAP])[self.known]

    def imposed(self, weights: Array) -> Array:
        return weights + self.log_odds if self.known.any() else weights

    def _selection(self, probability: Array) -> Array:
        """The log of how much likelier each pair's case is to have a verdict if it holds a match.

        One that does has a verdict if it was reviewed or is known; any other, only if it was reviewed.
        """
        doubt = self._doubt(probability)
        bands, lacking = np.digitize(doubt, _DOUBTS), (1 - np.bincount(self.case, probability)).clip(0)
        refused, matched = (
            np.bincount(self.case, is_marked) > 0 for is_marked in (self.refused, self.known > 0)
        )
        due = np.bincount(bands, lacking * (doubt > 0)) + 1
        reviewed = (np.bincount(bands, refused & ~matched) / due).clip(1e-6, 1)
        return np.log1p(self.share * (1 - reviewed) / reviewed)[bands[self.case]]

    def correction(self, weights: Array, observed: Observed, rivals: Rivals) -> Correction | None:
        """The one that foretells the verdicts best, by logistic regression; None if they are no fair test."""
        rows = np.flatnonzero(self.refused | np.isin(self.case, self.case[self.known > 0]))
        matched, probability = self.known[rows] > 0, rivals.probabilities(weights)
        doubtful = np.minimum(probability, 1 - probability)[rows] > _DOUBTS[0]
        overturned = (matched != (probability[rows] > 0.5))[doubtful]
        fewest = min(matched[doubtful].sum(), self.refused[rows][doubtful].sum())
        if fewest < FEWEST_VERDICTS or overturned.mean() > MOST_OVERTURNED:
            return None
        shift = np.zeros(len(weights))
        shift[rows] = self._selection(probability)[rows]

        count = observed.cells.shape[1]
        at_level = observed.cells[rows, :, None] % LEVELS == np.arange(LEVELS)
        common = np.log(observed.commonness[rows].clip(_RAREST))
        usual, scale = common.mean(axis=0), common.std(axis=0).clip(1)
        terms = np.column_stack([at_level.reshape(len(rows), -1), (common - usual) / scale])
        coefficients, ridge = np.zeros(terms.shape[1]), np.eye(terms.shape[1]) / CORRECTION_SPREAD**2

        def found() -> Correction:
            slopes = coefficients[-count:] / scale
            return Correction(coefficients[:-count].reshape(count, -1) - (slopes * usual)[:, None], slopes)

        for _ in range(NEWTON_STEPS):
            due = rivals.probabilities(weights + shift + found().of(observed).sum(axis=1))[rows]
            slope = np.einsum("p,pk->k", matched - due, terms) - ridge @ coefficients
            bend = np.einsum("pj,pk->jk", terms * (due * (1 - due)).clip(0.02)[:, None], terms)
            coefficients += np.linalg.solve(bend + ridge, slope)
        return found()
