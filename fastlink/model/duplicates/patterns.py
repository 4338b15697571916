"""The candidates by their patterns of agreement, and a small sample in which every pattern is well seen."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fastlink.model.constants import PATTERN_SAMPLE
from fastlink_kernels.evidence import Classes, Observed
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import MISSING

_STATES = _DIFFERENT, _NEAR, _EQUAL, _UNKNOWN = range(4)
_SEEDED = np.array([0.02, 0.4, 0.95, 0.02])  # by state, the sharing of a class that is to explain a pattern


@dataclass(frozen=True)
class Patterns:
    observed: Observed
    weights: Array  # how many candidates each stands for
    by_level: Array  # [field, level]: its state
    states: Array  # [pattern, field]
    counts: Array  # [pattern]: its candidates

    @classmethod
    def of(cls, observed: Observed, agreeing: Array) -> "Patterns":
        """`agreeing` is [field, level]: whether it speaks for a match."""
        by_level = np.where(agreeing, _NEAR, _DIFFERENT).astype(np.uint8)
        by_level[:, 0], by_level[:, MISSING] = _EQUAL, _UNKNOWN
        digests = np.zeros(len(observed.levels), np.uint64)
        for own, levels in zip(by_level, observed.levels.T, strict=True):
            digests = digests * np.uint64(5) + own[levels]
        order = np.argsort(digests, kind="stable")
        _, first, counts = np.unique(digests[order], return_index=True, return_counts=True)
        quota = np.sqrt(counts) * PATTERN_SAMPLE / max(np.sqrt(counts).sum(), 1)
        stay = np.repeat((quota / counts).clip(len(order) <= PATTERN_SAMPLE, 1), counts)
        drawn = np.flatnonzero(np.diff(np.floor(np.cumsum(stay) + 0.5), prepend=0))
        sample = Observed(observed.levels[order[drawn]], observed.commonness[order[drawn]])
        states = by_level[np.arange(len(by_level)), observed.levels[order[first]]]
        return cls(sample, 1 / stay[drawn], by_level, states, counts)

    def unexplained(
        self, classes: Classes, shared: Array, least_gain: float
    ) -> Iterator[tuple[float, Array]]:
        """The size and sharing of a class for each pattern that is too common, the worst first."""
        filled = self.counts @ (self.states != _UNKNOWN) / max(self.counts.sum(), 1)
        in_state = self.by_level == np.reshape(_STATES, (-1, 1, 1))
        due = np.full(len(self.counts), 1e-12)
        for size, sharing, own in zip(classes.sizes, classes.sharing, shared, strict=True):
            by_level = classes.chance + sharing[:, None] * (own - classes.chance)
            by_state = filled * (by_level * in_state).sum(axis=2)
            by_state[_UNKNOWN] = 1 - filled
            due += size * by_state[self.states, np.arange(len(sharing))].prod(axis=1)
        excess = self.counts - due
        gains = np.where(excess > 0, self.counts * np.log(self.counts / due) - excess, 0)
        for pattern in np.argsort(-gains, kind="stable")[: (gains > least_gain).sum()]:
            yield excess[pattern], _SEEDED[self.states[pattern]]
