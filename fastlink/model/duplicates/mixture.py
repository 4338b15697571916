"""The candidates of one file as a mixture of classes, each of which shares some fields.

The duplicates are one class among them. A field that a class does not share agrees by chance alone, so the
duplicates' own sharing says how often a field is wholly changed, as by a move. Sizes are numbers of pairs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fastlink.kinds import Kind
from fastlink.model.constants import (
    LEAST_UNCHANGED,
    MIXTURE_ROUNDS,
    MIXTURE_SETTLED,
    MIXTURE_STEPS,
    PRIOR_MATCHES,
    UNCHANGED,
)
from fastlink.model.duplicates.kinship import Kinship, LookAlikes
from fastlink.model.duplicates.patterns import Patterns
from fastlink.model.fieldwise.matches import match_shares, smoothed
from fastlink_kernels.evidence import ClassCounts, Classes, count_classes
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import FAR, MISSING, MOVED

DUPLICATES, CHANCE = 0, 1  # the second is all pairs of the file, of which a few are candidates by luck


@dataclass(frozen=True)
class Mixture:
    classes: Classes
    shared: Array  # [class, field, level]: how a field agrees where it is shared
    apart: Array  # [class, field]: where strangers were found to differ, and so may not come to agree
    look_alikes: Sequence[LookAlikes] = ()  # the last classes
    closeness: Array = field(default_factory=lambda: np.zeros((0, 0)))  # [class, field], as last seen
    likelihood: float = -np.inf  # of a Poisson process, as last seen

    def with_class(
        self, size: float, sharing: Array, shared: Array, apart: Array | bool = False
    ) -> "Mixture":
        old = self.classes
        return Mixture(
            Classes(np.append(old.sizes, size), np.vstack([old.sharing, sharing]), old.chance),
            np.concatenate([self.shared, [shared]]),
            np.vstack([self.apart, np.broadcast_to(apart, len(sharing))]),
        )

    def with_look_alikes(self, look_alikes: Sequence[LookAlikes], records: int) -> "Mixture":
        mixture = self
        for kin in look_alikes:
            mixture = mixture.with_class(
                kin.most * records, *_borrowed(kin, self.classes.sharing, self.shared)
            )
        return replace(mixture, look_alikes=look_alikes)


def _borrowed(kin: LookAlikes, sharing: Array, shared: Array) -> tuple[Array, Array]:
    """Only the size of such a class is fitted."""
    home = CHANCE + kin.household
    return (
        np.select([kin.alike, kin.at_home], [UNCHANGED, sharing[home]], kin.sharing),
        np.where(kin.at_home[:, None], shared[home], shared[DUPLICATES]),
    )


@dataclass(frozen=True)
class Fitter:
    """`start` is [field, level]: how duplicates agree before any data, and for good in the `fixed` fields."""

    patterns: Patterns
    kinship: Kinship
    kinds: Sequence[Kind]
    start: Array
    fixed: Array
    records: int

    def settle(self, mixture: Mixture) -> tuple[Mixture, bool]:
        """Fit everything, the duplicates' errors too. Also says whether it came to rest."""
        for _ in range(MIXTURE_ROUNDS):
            before = mixture.classes.sizes[DUPLICATES]
            mixture = self.steps(mixture, learn_errors=True)
            if abs(mixture.classes.sizes[DUPLICATES] - before) < MIXTURE_SETTLED * (before + 100):
                return mixture, True
        return mixture, False

    def steps(self, mixture: Mixture, learn_errors: bool = False) -> Mixture:
        """A few steps of expectation-maximisation."""
        for _ in range(MIXTURE_STEPS):
            counts = count_classes(
                self.patterns.observed, self.patterns.weights, mixture.shared, mixture.classes
            )
            mixture = self._maximise(mixture, counts, ~self.fixed & learn_errors)
        return mixture

    def _maximise(self, mixture: Mixture, counts: ClassCounts, learnt: Array) -> Mixture:
        """The duplicates' errors are fitted in the `learnt` fields only."""
        old_sizes, _, chance = mixture.classes
        sizes, present = counts.members.clip(1e-3), counts.present + 1e-9
        sizes[CHANCE] = old_sizes[CHANCE]
        close = self.kinship.close
        telling = (self.start > chance) | close  # values that are no more alike than any two were not shared
        shared = smoothed(counts.shared * telling, self.start)
        most = np.minimum(self.kinship.most_closeness(mixture.apart) / (shared * close).sum(axis=2), 0.999)
        sharing = (counts.shared.sum(axis=2) / present).clip(max=most)

        kin = list(enumerate(mixture.look_alikes, len(sizes) - len(mixture.look_alikes)))
        kept = counts.shared[DUPLICATES].sum(axis=1) + PRIOR_MATCHES * UNCHANGED
        kept = (kept / (present[DUPLICATES] + PRIOR_MATCHES)).clip(LEAST_UNCHANGED)
        seen = counts.shared[DUPLICATES] + sum(counts.shared[k] * own.alike[:, None] for k, own in kin)
        sharing[DUPLICATES] = np.where(learnt, kept, 1)
        shared[DUPLICATES] = np.where(learnt[:, None], self._errors(seen, chance), self.start)
        for k, own in kin:
            sizes[k] = min(sizes[k], own.most * self.records)
            sharing[k], shared[k] = _borrowed(own, sharing, shared)
        likelihood = (self.patterns.weights * counts.log_density).sum() - np.delete(old_sizes, CHANCE).sum()
        return replace(
            mixture,
            classes=Classes(sizes, sharing, chance),
            shared=shared,
            closeness=(counts.shared * close).sum(axis=2) / present,
            likelihood=likelihood,
        )

    def _errors(self, seen: Array, chance: Array) -> Array:
        """A value that is simply different was not shared, and one that is shared is often equal.

        Nor is one counted that was found in another field: a record with its names swapped meets its whole
        household in that way.
        """
        least = self.start[:, 0] / 2
        seen[:, [FAR, MOVED]] = 0
        seen[:, 0] = np.maximum(seen[:, 0], seen[:, 1:MISSING].sum(axis=1) * least / (1 - least))
        return match_shares(seen, self.start, chance, self.kinds)
