"""The candidates of one file as a mixture of classes, each of which shares some fields.

The duplicates are one class among them. A field that a class does not share agrees by chance alone, so the
duplicates' own sharing says how often a field is wholly changed, as by a move. Sizes are numbers of pairs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fastlink.compare.ladders import Ladder
from fastlink.model.duplicates.kinship import APART, Kinship, LookAlikes
from fastlink.model.duplicates.patterns import Patterns
from fastlink.model.fieldwise.matches import PRIOR_MATCHES, match_shares, smoothed
from fastlink_kernels.evidence import ClassCounts, Classes, count_classes
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import FAR, MISSING, MOVED

DUPLICATES, CHANCE = 0, 1  # the second is all pairs of the file, of which a few are candidates by luck
_UNCHANGED, _LEAST_UNCHANGED = 0.98, 0.5  # the duplicates' sharing before any data, and its bound
_OFTEN_CHANGED, _SELDOM_CLOSE = 0.6, 0.4  # a sharing and a closeness below which duplicates are suspect
_MOST_SHARING = 0.999
_MOST_CLASSES, _MOST_TRIALS, _MOST_IMPOSTORS = 8, 12, 3
_STEPS, _MOST_ROUNDS = 5, 12
_SETTLED = 4e-3  # the share by which the duplicates may change in a round of steps


@dataclass(frozen=True)
class Mixture:
    classes: Classes
    shared: Array  # [class, field, level]: how a field agrees where it is shared
    apart: Array  # [class, field]: where strangers were found to differ, and so may not come to agree
    look_alikes: Sequence[LookAlikes] = ()  # the last classes
    closeness: Array = field(
        default_factory=lambda: np.zeros((0, 0))
    )  # [class, field], as last seen; see kinship.py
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
        np.select([kin.alike, kin.at_home], [_UNCHANGED, sharing[home]], kin.sharing),
        np.where(kin.at_home[:, None], shared[home], shared[DUPLICATES]),
    )


@dataclass(frozen=True)
class Fitter:
    """`start` is [field, level]: how duplicates agree before any data, and for good in the `fixed` fields."""

    patterns: Patterns
    kinship: Kinship
    ladders: Sequence[Ladder]
    start: Array
    fixed: Array
    records: int

    def fit(self, chance: Array, pairs: float, duplicates: float) -> tuple[Mixture, bool]:
        """From a first guess at the `duplicates` among the `pairs`. Also says whether the fit settled."""
        sharing = np.array([np.ones(len(chance)), np.zeros(len(chance))])
        classes = Classes(np.array([duplicates, pairs]), sharing, chance)
        plain = self._grow(Mixture(classes, np.array([self.start] * 2), np.zeros(sharing.shape, np.bool_)))
        for _ in range(_MOST_IMPOSTORS):
            mixture, settled = self._settle(self._with_look_alikes(plain))
            if (impostors := self._impostors(mixture)) is None:
                return mixture, settled
            plain = self._steps(plain.with_class(*impostors))
        return self._steps(self._with_look_alikes(plain)), False

    def _impostors(self, mixture: Mixture) -> tuple[float, Array, Array, Array] | None:
        """A class for the strangers that the duplicates' class has come to describe, if it has."""
        size, sharing = (own[DUPLICATES] for own in mixture.classes[:2])
        closeness, shared, changing = (
            mixture.closeness[DUPLICATES],
            mixture.shared[DUPLICATES],
            sharing < _OFTEN_CHANGED,
        )
        if size < 1:
            return None
        if not self.kinship.are_one_person(closeness):
            return size, sharing, shared, closeness < APART
        if changing.any() and self.kinship.are_strangers(closeness * ~changing, outnumber_duplicates=False):
            return size / 2, np.where(changing, APART, sharing), shared, changing
        # As a full name does within a household.
        loose = ~changing & (closeness < _SELDOM_CLOSE)
        if loose.any() and self.kinship.are_strangers(closeness * ~loose, outnumber_duplicates=True):
            return size / 2, sharing, shared, loose
        return None

    def _grow(self, mixture: Mixture) -> Mixture:
        """Add a class for the pattern that is most in excess, while that pays and they are different people.

        The duplicates keep their starting errors meanwhile, lest they turn into a class of households.
        """
        cost = (len(self.start) + 1) / 2 * np.log(self.patterns.counts.sum() + 2)
        tried: set[bytes] = set()
        mixture, are_strangers = self._steps(mixture), self.kinship.are_strangers
        while len(tried) < _MOST_TRIALS and len(mixture.shared) < _MOST_CLASSES:
            duplicates = mixture.classes.sizes[DUPLICATES]
            for size, sharing in self.patterns.unexplained(mixture.classes, mixture.shared, cost / 2):
                if sharing.tobytes() not in tried and are_strangers(
                    sharing * (sharing > 0.5), size > duplicates
                ):
                    break
            else:
                return mixture
            tried.add(sharing.tobytes())
            grown = self._steps(mixture.with_class(size, sharing, self.start))
            closeness, sizes = grown.closeness[-1], grown.classes.sizes
            if grown.likelihood > mixture.likelihood + cost and are_strangers(
                closeness, sizes[-1] > sizes[DUPLICATES]
            ):
                grown.apart[-1] = closeness < APART
                mixture = grown
        return mixture

    def _with_look_alikes(self, mixture: Mixture) -> Mixture:
        sizes, sharing, _ = mixture.classes
        look_alikes = self.kinship.look_alikes(sizes[CHANCE:], (sharing * mixture.shared[..., 0])[CHANCE:])
        return mixture.with_look_alikes(look_alikes, self.records)

    def _settle(self, mixture: Mixture) -> tuple[Mixture, bool]:
        for _ in range(_MOST_ROUNDS):
            before = mixture.classes.sizes[DUPLICATES]
            mixture = self._steps(mixture, learn_errors=True)
            if abs(mixture.classes.sizes[DUPLICATES] - before) < _SETTLED * (before + 100):
                return mixture, True
        return mixture, False

    def _steps(self, mixture: Mixture, learn_errors: bool = False) -> Mixture:
        for _ in range(_STEPS):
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
        most = (self.kinship.most_closeness(mixture.apart) / (shared * close).sum(axis=2)).clip(
            max=_MOST_SHARING
        )
        sharing = (counts.shared.sum(axis=2) / present).clip(max=most)

        kin = list(enumerate(mixture.look_alikes, len(sizes) - len(mixture.look_alikes)))
        kept = counts.shared[DUPLICATES].sum(axis=1) + PRIOR_MATCHES * _UNCHANGED
        kept = (kept / (present[DUPLICATES] + PRIOR_MATCHES)).clip(_LEAST_UNCHANGED)
        seen = counts.shared[DUPLICATES] + sum(counts.shared[k] * own.alike[:, None] for k, own in kin)
        sharing[DUPLICATES] = np.where(learnt, kept, 1)
        shared[DUPLICATES] = np.where(learnt[:, None], self._errors(seen, chance), self.start)
        for k, own in kin:
            sizes[k] = min(sizes[k], own.most * self.records)
            sharing[k], shared[k] = _borrowed(own, sharing, shared)
        return replace(
            mixture,
            classes=Classes(sizes, sharing, chance),
            shared=shared,
            closeness=(counts.shared * close).sum(axis=2) / present,
            likelihood=(self.patterns.weights * counts.log_density).sum()
            - np.delete(old_sizes, CHANCE).sum(),
        )

    def _errors(self, seen: Array, chance: Array) -> Array:
        """A value that is simply different was not shared, and one that is shared is often equal.

        Nor is one counted that was found in another field: a record with its names swapped meets its whole
        household in that way.
        """
        least = self.start[:, 0] / 2
        seen[:, [FAR, MOVED]] = 0
        seen[:, 0] = np.maximum(seen[:, 0], seen[:, 1:MISSING].sum(axis=1) * least / (1 - least))
        return match_shares(seen, self.start, chance, self.ladders)
