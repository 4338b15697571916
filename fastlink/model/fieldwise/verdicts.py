"""What people's verdicts teach, allowing for which pairs they were given on.

Cases for review are chosen by the model's doubt, whatever their outcome, so their verdicts are a fair test of
it. Known pairs are chosen for being matches, and say nothing of how many such pairs are not.
"""

from dataclasses import dataclass

import numpy as np

from fastlink.model.constants import (
    CORRECTION_SPREAD,
    FEWEST_VERDICTS,
    MOST_OVERTURNED,
    NEWTON_STEPS,
    SOFT_CAP,
    WEAKEST_SURE,
)
from fastlink.model.fieldwise.rivals import Rivals
from fastlink.model.method import Candidates
from fastlink.partition import Partition
from fastlink_kernels.evidence import Observed
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import LEVELS

_RAREST = 1e-4
_DOUBTS = (0.003, 0.03, 0.15)  # part the pairs into bands, each of which was reviewed at its own rate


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
    in_case: Array  # whether that was judged, or follows for the record that a case would be about
    share: float = 0.0  # of the matches, that are known pairs

    @classmethod
    def none(cls, pairs: int) -> "Verdicts":
        return cls(np.zeros(pairs, np.int8), np.zeros(pairs, np.bool_))

    @classmethod
    def of(cls, partition: Partition, pairs: Candidates) -> "Verdicts":
        known = partition.verdicts(pairs)
        if not known.any():
            return cls.none(len(pairs))
        in_case = (known > 0) | (pairs.places_among(partition.forbidden) >= 0)
        if exclusive := partition.relation.exclusive:
            side = min(exclusive, key=partition.profile.totals.__getitem__)
            in_case |= np.isin(pairs.of(side), pairs.of(side)[known > 0])
        return cls(known, in_case)

    def with_share(self, weights: Array, probability: Array) -> "Verdicts":
        """Nobody reviews a sure pair. The weakest count, since exact copies are the likeliest to be known."""
        sure = np.flatnonzero(probability > 0.99)
        if not len(sure) or not self.known.any():
            return self
        weakest = sure[weights[sure] <= np.quantile(weights[sure], WEAKEST_SURE)]
        return Verdicts(
            self.known, self.in_case, np.count_nonzero(self.known[weakest] > 0) / (len(weakest) + 1)
        )

    @property
    def log_odds(self) -> Array:
        """What they add to each pair's. An open pair is less likely, for not being one of the known."""
        return np.array([np.log1p(-self.share), 2 * SOFT_CAP, -4 * SOFT_CAP])[self.known]

    def imposed(self, weights: Array) -> Array:
        return weights + self.log_odds if self.known.any() else weights

    def correction(self, weights: Array, observed: Observed, rivals: Rivals) -> Correction | None:
        """The one that foretells the verdicts best, by logistic regression; None if they are no fair test."""
        rows, matched = np.flatnonzero(self.in_case), self.known[self.in_case] > 0
        probability = rivals.probabilities(weights)
        doubt = np.minimum(probability, 1 - probability)[rows]
        doubtful = doubt > _DOUBTS[0]
        overturned = (matched != (probability[rows] > 0.5))[doubtful]
        if (
            min(np.bincount(matched[doubtful], minlength=2)) < FEWEST_VERDICTS
            or overturned.mean() > MOST_OVERTURNED
        ):
            return None
        # A match has a verdict if it was reviewed or known; any other pair, only if it was reviewed.
        bands = np.digitize(np.minimum(probability, 1 - probability), _DOUBTS)
        reviewed = np.bincount(bands[rows], ~matched, len(_DOUBTS) + 1)
        reviewed = (reviewed / (np.bincount(bands, 1 - probability, len(reviewed)) + 1)).clip(1e-6, 1)
        shift = np.zeros(len(weights))
        shift[rows] = np.log1p(self.share * (1 - reviewed) / reviewed)[bands[rows]]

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
