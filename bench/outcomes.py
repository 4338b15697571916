"""A run's real errors, beside the ranges that it states for them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import fastlink
from bench.scores import Truth, are_true


@dataclass(frozen=True)
class Count:
    """The real number of one kind of error, and the ends of its stated range."""

    real: int
    low: int
    high: int

    @property
    def fails(self) -> bool:
        return not self.low <= self.real <= self.high

    @property
    def is_wide(self) -> bool:
        """Whether the range ends too far above the real number to be of use."""
        return self.high > 4 * self.real + 30


@dataclass(frozen=True)
class Outcome:
    false: Count
    missed: Count

    @property
    def errors(self) -> int:
        return self.false.real + self.missed.real

    @property
    def failed_ranges(self) -> int:
        return self.false.fails + self.missed.fails

    @property
    def wide_ranges(self) -> int:
        return self.false.is_wide + self.missed.is_wide


def link_errors(links: pa.Table, truth: Truth) -> tuple[int, int]:
    """The numbers of false and of missed links."""
    correct = int(are_true(links, truth).sum())
    return len(links) - correct, len(truth) - correct


def surplus_errors(clusters: pa.Table, truth: Truth) -> tuple[int, int]:
    """The fewest splits and merges that would make the clusters the true people."""
    ids, homes = (clusters[name].to_pylist() for name in ("id", "cluster"))
    places = {record: place for place, record in enumerate(ids)}
    ends = np.array([[places[a], places[b]] for a, b in truth], np.int64).reshape(-1, 2).T
    count, people = connected_components(coo_array((np.ones(len(truth)), ends), (len(ids),) * 2))
    pieces = len(set(zip(homes, people.tolist(), strict=True)))
    return pieces - len(set(homes)), pieces - count


def outcome_of_link(run: fastlink.Run, truth: Truth) -> Outcome:
    return _with_ranges(run, *link_errors(run.links, truth))


def outcome_of_dedupe(run: fastlink.Run, truth: Truth) -> Outcome:
    return _with_ranges(run, *surplus_errors(run.clusters, truth))


def _with_ranges(run: fastlink.Run, false: int, missed: int) -> Outcome:
    summary = run.summary
    return Outcome(Count(false, *summary["false_links_range"]), Count(missed, *summary["missed_links_range"]))
