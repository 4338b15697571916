"""What the pipeline asks of a method, and what it gets back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from fastlink.blocking.batches import Batch
from fastlink.blocking.pairs import Pairs
from fastlink.blocking.passes import Pass
from fastlink.job.settings import Rule
from fastlink.journal import Journal
from fastlink.linkage import Linkage
from fastlink.scheduler import Scheduler
from fastlink_kernels.jit import Array

LEAST_PROBABILITY = 1e-3  # less likely pairs count towards the expected missed links, and are not kept
# The log-odds that two groups of records are one person, for each run of the pairs between two groups.
GroupWeigher = Callable[[Pairs, Array], Array]


def no_evidence(pairs: Pairs, starts: Array) -> Array:
    return np.full(len(starts), -np.inf)


@dataclass(frozen=True)
class Candidates(Pairs):
    found_by: Array  # the number of the pass
    group: Array  # pairs that share a record share a group, which the evolutionary solver takes as a whole
    weight: Array  # the pair's log-odds before the one-to-one rule; equal evidence gives equal weights
    probability: Array


@dataclass(frozen=True)
class Lost:
    """An estimate of the matches that no pass reached."""

    matches: float
    examples: Pairs


@dataclass(frozen=True)
class Weighed:
    candidates: Candidates
    unlisted_matches: float  # expected among the compared pairs that are not candidates
    compared: int
    blocks: list[dict[str, Array]]  # for each pass, columns for the run's table of blocks
    model: dict[str, list[Any]]  # for model.json; the lists of several rounds are joined
    weigh_groups: GroupWeigher = no_evidence  # within one file

    @classmethod
    def nothing(cls, passes: Sequence[Pass]) -> "Weighed":
        """The outcome of passes that hold no pair."""
        whole, real = np.zeros(0, np.int64), np.zeros(0)
        return cls(Candidates(whole, whole, whole, whole, real, real), 0.0, 0, [{} for _ in passes], {})


class Method(Protocol):
    summed_log_odds: bool  # what to maximise when no costs are given; else the costs are taken as equal

    def __init__(self, linkage: Linkage, scheduler: Scheduler, journal: Journal) -> None: ...

    @staticmethod
    def rounds(rules: Sequence[Rule]) -> list[Sequence[Rule]]:
        """The passes that are decided together. Each round gets the records that earlier ones left."""

    def rehearse(self, batch: Batch) -> None:
        """Do a batch's share of the comparing and discard it, so that it can be timed."""

    def weigh(self, passes: Sequence[Pass]) -> Weighed: ...

    def probe(self, passes: Sequence[Pass], unlinked: tuple[Array, Array]) -> Lost | None:
        """The matches among these records that no pass reached, if the method can tell."""


def logistic(log_odds: Array) -> Array:
    smaller = np.exp(-np.abs(log_odds))
    return np.where(log_odds > 0, 1, smaller) / (1 + smaller)
