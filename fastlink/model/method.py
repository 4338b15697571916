"""The values that pass from the search to the fit and on to the decision, and what a method must supply."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastlink.fields.pairs import Pairs, Sides
from fastlink.fields.partition import Partition, Profile
from fastlink.job.journal import Caution, Journal
from fastlink.job.relations import Relation
from fastlink.job.settings import Rule
from fastlink.search.batches import Batch
from fastlink.search.candidates import (
    Candidates,
    Found,
    Sampled,
)
from fastlink.search.passes import Pass
from fastlink.search.sweep import Sweep
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class Strata:
    """Sets of records that each have an overlap of their own: the blocks of a pass, or the whole files."""

    relation: Relation
    of: Sides  # each record's stratum; negative if it is in none
    sizes: Array  # [side, stratum]: its records in this partition
    totals: Array  # and in all
    are_blocks: bool
    histogram: Array  # rows of (stratum, bin of the score, pairs), if the method counts them

    @classmethod
    def of_blocks(cls, blocking: Pass, histogram: Array = np.zeros((0, 3), np.int64)) -> "Strata":  # noqa: B008
        return cls(blocking.relation, blocking.blocks, blocking.sizes, blocking.sizes, True, histogram)

    @classmethod
    def of_files(cls, partition: Partition, totals: Array) -> "Strata":
        a, b = (present.astype(np.int32) - 1 for present in partition.present)
        sizes = np.array([[present.sum()] for present in partition.present])
        return cls(
            partition.relation, (a, b), sizes, np.reshape(totals, (2, 1)), False, np.zeros((0, 3), np.int64)
        )


@dataclass(frozen=True)
class Sample:
    """What a model is fitted on: whole groups of rival candidates, from all partitions."""

    partition: Partition
    candidates: Candidates
    strata: Strata
    pairs: Sampled  # of all that were compared
    histogram: Array  # [bin of the score]: all compared pairs of the job, if the method counts them
    room: int  # the most matches that the job's blocks can hold
    earlier: Any = None  # the model of the round before, if any


@dataclass(frozen=True)
class Finding:
    rate: float  # errors for each match
    fields: tuple[str, ...]  # in which the false links agree, or the missed ones differ


@dataclass(frozen=True)
class SelfTest:
    false: Finding
    missed: Finding
    unmet: Finding  # the matches that some values lack, though both files have many records with them
    unplaced: Finding  # the further matches of a fit that is about as good as the chosen one
    namesakes: Finding  # the links that join a parent and a child of one name
    more_false: float  # the further false links that those, or such a fit, show for each match
    hidden: float  # the missed links that no fit or test could tell from look-alikes
    doubt: float  # the expected errors for each match, where only strangers can have taken lost matches
    fewer_missed: float  # and the missed links that such a fit does not believe in


@dataclass(frozen=True)
class Fit:
    model: Any  # the method's own
    described: dict[str, Any]  # the same, for model.json
    warnings: tuple[Caution, ...] = ()
    offsets: dict[str, int] = field(default_factory=dict)  # see Profile
    test: SelfTest | None = None


@dataclass(frozen=True)
class Weighed(Pairs):
    found_by: Array
    block: Array
    group: Array  # pairs that share a record share a group, which the evolutionary solver takes as a whole
    weight: Array  # the pair's log-odds before the one-to-one rule; equal evidence gives equal weights
    probability: Array
    evidence: Array  # float32 [pair, part]: what each field adds to the weight by itself, then the prior


def weighed_pairs(pairs: Found, group: Array, weight: Array, probability: Array, evidence: Array) -> Weighed:
    return Weighed(pairs.a, pairs.b, pairs.found_by, pairs.block, group, weight, probability, evidence)


# The weight and the evidence that two groups of records are one person, for each run of pairs between two.
GroupWeigher = Callable[[Pairs, Array], tuple[Array, Array]]


@dataclass(frozen=True)
class Weights:
    """What `weigh` gives for one partition."""

    pairs: Weighed
    tallies: dict[str, Any]  # summed over the partitions, for the method's warnings
    other_matches: float = 0.0  # expected among the compared pairs that are no candidates
    blocks: dict[str, Array] = field(default_factory=dict)  # the method's columns for the table of blocks
    weigh_groups: GroupWeigher | None = None  # within one file


@dataclass(frozen=True)
class Method:
    """Pure functions, each of one partition or of the sample."""

    # The passes that are decided together. Each round gets the records that earlier ones left.
    rounds: Callable[[Sequence[Rule]], list[Sequence[Rule]]]
    by_block: Callable[[Profile], bool]  # whether the strata are blocks
    # Sums over some batches of a pass that `sweep` needs beforehand, if any.
    standardise: Callable[[Partition, Pass, Sequence[Batch]], Array] | None
    # How one pass is swept, given all rules of its round and those sums.
    sweep: Callable[[Partition, Pass, Sequence[Rule], Any], Sweep]
    grade: Callable[[Partition, Found], Candidates]
    fit: Callable[[Sample], Fit]
    weigh: Callable[[Any, Partition, Candidates, Strata], Weights]
    warn: Callable[[Fit, dict[str, Any], Profile, Journal], None]
    # The probabilities of some candidates that no pass reached, if the method can tell.
    weigh_lost: Callable[[Any, Partition, Candidates, Strata], Array] | None = None
    learns_from_verdicts: bool = False  # if so, the pairs that clerks settled are candidates too
    summed_log_odds: bool = False  # what to maximise when no costs are given; else they are taken as equal


def logistic(log_odds: Array) -> Array:
    smaller = np.exp(-np.abs(log_odds))
    return np.where(log_odds > 0, 1, smaller) / (1 + smaller)
