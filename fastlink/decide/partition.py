"""One partition's weighed pairs are decided: verdicts first, then --never, then --always, then the model."""

from dataclasses import dataclass

import numpy as np

from fastlink.decide.clusters import broken_in_clusters, decide_clusters
from fastlink.decide.links import Decided, decide_links
from fastlink.decide.rules import AGAINST_CLERK, TAKEN
from fastlink.fields.partition import Partition
from fastlink.fields.rules import NO_RULE, Asked, asked_pairs, broken_rules
from fastlink.model.constants import LEAST_PROBABILITY
from fastlink.model.method import Weights
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class Conflicts(Asked):
    """Pairs that an --always asks for, and that are no links."""

    reason: Array  # text


@dataclass(frozen=True)
class Decision:
    pairs: Decided
    conflicts: Conflicts
    unlisted_matches: float  # expected among the pairs that are too unlikely to be kept


def decide(partition: Partition, weights: Weights, summed_log_odds: bool) -> Decision:
    weighed, asked = weights.pairs, asked_pairs(partition)
    is_open, rule = partition.verdicts(weighed) == 0, np.full(len(weighed), NO_RULE)
    if len(asked):
        rule = np.append(asked.rule, NO_RULE)[weighed.places_among(asked)]
    is_listed = is_open & ((weighed.probability >= LEAST_PROBABILITY) | (rule != NO_RULE))
    listed, rule = weighed[is_listed], rule[is_listed]
    if partition.relation.exclusive:
        keys, broken = partition.records.keys, broken_rules(partition, listed)
        decided = decide_links(listed, keys, partition.job, summed_log_odds, rule, broken)
        conflicts = _unlinked(partition, asked, decided)
    else:
        decided, heads = decide_clusters(partition, listed, weights.weigh_groups, rule)
        conflicts = _in_two_clusters(partition, asked, heads)
    return Decision(decided, conflicts, float(weighed.probability[is_open & ~is_listed].sum()))


def _unlinked(partition: Partition, asked: Asked, decided: Decided) -> Conflicts:
    if len(asked):
        asked = asked[(partition.verdicts(asked) <= 0) & (asked.places_among(decided[decided.linked]) < 0)]
    reasons = _named(partition, broken_rules(partition, asked), TAKEN)
    return Conflicts(**vars(asked), reason=np.where(partition.verdicts(asked) < 0, AGAINST_CLERK, reasons))


def _in_two_clusters(partition: Partition, asked: Asked, heads: Array) -> Conflicts:
    asked = asked[heads[asked.a] != heads[asked.b]]
    reasons = _named(partition, broken_in_clusters(partition, heads, asked), AGAINST_CLERK)
    return Conflicts(**vars(asked), reason=reasons)


def _named(partition: Partition, rules: Array, if_none: str) -> Array:
    return np.array([*partition.job.rules, if_none], object)[rules]
