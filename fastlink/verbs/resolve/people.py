"""A register's people. Two clusters merge if each is the other's best, and their sources together say so.

Each two sources, one of either cluster, give log-odds: those of their records' pairs, or a doubt if they
have none though they could. A merge is worth the middle of the best of these and their mean.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from fastlink.decide.rules import broken_between
from fastlink.fields.pairs import Pairs
from fastlink.fields.rules import NO_RULE
from fastlink.model.constants import LEAST_PROBABILITY
from fastlink.read.stream import caseless
from fastlink.run.register import Catalogue
from fastlink.verbs.resolve.never import NeverRules
from fastlink_kernels.graph import first_connected
from fastlink_kernels.jit import Array

_UNLISTED = float(np.log(LEAST_PROBABILITY))  # the log-odds of a pair that its comparison did not keep
BY_DISTINCT = -2
_SURE = 1 - 1e-9
_COMPARABLE = 1 / 3  # of the fields; two records of one source that have fewer in common may be one person


@dataclass(frozen=True)
class Members:
    """The records that are clustered together. Pairs name them by their places here."""

    sources: Array  # the number of each one's source
    filled: Array  # a bit for each column in which it has a value; the first is the id's


@dataclass(frozen=True)
class Verdicts(Pairs):
    match: Array


@dataclass(frozen=True)
class Edges(Pairs):
    probability: Array
    rule: Array  # the --always that asks for it, or NO_RULE


@dataclass(frozen=True)
class Merges(Pairs):
    """Two clusters, each as its record in their best pair."""

    log_odds: Array  # infinite if a clerk decided
    rule: Array  # the one that made the merge, or refused it


@dataclass(frozen=True)
class Clustered:
    clusters: Array  # for each record, the first of its cluster
    merged: Merges
    apart: Merges
    conflicts: Edges  # that a rule asks for, between two clusters
    causes: Array  # of each: a --never, or NO_RULE for a clerk, or BY_DISTINCT


@dataclass(frozen=True)
class Comparable:
    """What it says that two records are in no pair: nothing, if they have no filled field in common."""

    fields: dict[tuple[int, int], list[tuple[int, int]]]  # for two sources: each field's bits in either
    is_distinct: list[bool]  # for each source: whether it holds nobody twice

    @classmethod
    def of(cls, headers: Mapping[str, list[str]], catalogue: Catalogue) -> "Comparable":
        """From the headers of each source."""
        names, fields = list(headers), {}
        for (a, b), comparison in catalogue.comparisons.items():
            bits = [
                (_bits(headers[a], field["a"]), _bits(headers[b], field["b"]))
                for field in comparison.model.get("fields", ())
            ]
            fields[names.index(b), names.index(a)] = [(of_b, of_a) for of_a, of_b in bits]
            fields[names.index(a), names.index(b)] = bits
        return cls(fields, [name in catalogue.distinct for name in names])

    def share(self, sources: tuple[int, int], a: Array, b: Array) -> Array:
        """The share of the fields that both have, from the bits of their filled columns."""
        shared = np.zeros(len(a))
        for in_a, in_b in self.fields.get(sources, ()):
            shared += (a & np.uint64(in_a) > 0) & (b & np.uint64(in_b) > 0)
        return shared / max([1, *map(len, self.fields.values())])


def _bits(headers: list[str], column: str) -> int:
    parts = set(map(caseless, (column, *column.split("+"))))
    return sum(1 << bit for bit, header in enumerate(headers[:64]) if caseless(header) in parts) or 1


def cluster(
    members: Members,
    edges: Edges,
    verdicts: Verdicts,
    comparable: Comparable,
    never: NeverRules | None,
    least: float,
) -> Clustered:
    """Verdicts come first, then the merges that a rule asks for, then those with log-odds above `least`."""
    count, matches, asked = len(members.sources), verdicts[verdicts.match], edges[edges.rule != NO_RULE]
    clusters = first_connected(matches.a, matches.b, count).astype(np.int64)
    joined = np.flatnonzero(clusters != np.arange(count))
    merged = [Merges(joined, clusters[joined], np.full(len(joined), np.inf), np.full(len(joined), NO_RULE))]

    def broken(pairs: Pairs) -> Array:
        if not never:
            return np.full(len(pairs), NO_RULE)
        return broken_between(
            clusters, never.digests, Pairs(clusters[pairs.a], clusters[pairs.b]), never.broken
        )

    def are_parted(pairs: Pairs) -> Array:
        return np.isin(_key(clusters, pairs), _key(clusters, verdicts[~verdicts.match]))

    while True:
        edges = edges[clusters[edges.a] != clusters[edges.b]]
        edges = edges[~are_parted(edges)]
        merges = _weighed(edges, clusters, members, comparable)
        is_asked = (merges.rule != NO_RULE) & (merges.log_odds > -np.inf)
        is_open, refusal = is_asked | (merges.log_odds > least), np.full(len(merges), NO_RULE)
        refusal[is_open] = broken(merges[is_open])
        is_open &= refusal == NO_RULE
        if not is_open.any():
            break
        chosen = merges[
            _mutual_best(merges, is_open & is_asked if (is_open & is_asked).any() else is_open, clusters)
        ]
        merged.append(chosen)
        one, other = np.sort([clusters[chosen.a], clusters[chosen.b]], axis=0)
        clusters[other] = one
        clusters = clusters[clusters]
    conflicts = asked[clusters[asked.a] != clusters[asked.b]]
    conflicts = conflicts[np.unique(conflicts.numbers, return_index=True)[1]]
    causes = broken(conflicts)
    causes = np.select([are_parted(conflicts), causes == NO_RULE], [NO_RULE, BY_DISTINCT], causes)
    return Clustered(clusters, Merges.joined(merged), replace(merges, rule=refusal), conflicts, causes)


def _key(clusters: Array, pairs: Pairs) -> Array:
    a, b = clusters[pairs.a], clusters[pairs.b]
    return np.minimum(a, b) << 32 | np.maximum(a, b)


def _weighed(edges: Edges, clusters: Array, members: Members, comparable: Comparable) -> Merges:
    """One for each two clusters that have a pair."""
    turned = clusters[edges.a] > clusters[edges.b]
    edges = replace(edges, a=np.where(turned, edges.b, edges.a), b=np.where(turned, edges.a, edges.b))
    edges = edges[np.lexsort((-edges.probability, _key(clusters, edges)))]
    first = np.diff(_key(clusters, edges), prepend=-1) != 0
    merge, best_pairs = np.cumsum(first) - 1, edges[first]
    # [source, cluster]: the columns in which some record has a value; 0 if it has no record there.
    filled = np.zeros((len(comparable.is_distinct), len(clusters)), np.uint64)
    np.bitwise_or.at(filled.ravel(), members.sources * len(clusters) + clusters, members.filled)
    of_a, of_b = filled[:, clusters[best_pairs.a]], filled[:, clusters[best_pairs.b]]
    total, votes = np.zeros((2, len(best_pairs)))
    best, limit = np.full(len(best_pairs), -np.inf), np.full(len(best_pairs), np.inf)
    between = members.sources[edges.a] * len(filled) + members.sources[edges.b]
    for number, (a, b) in enumerate(product(range(len(filled)), repeat=2)):
        rows, of_sources = np.flatnonzero((of_a[a] > 0) & (of_b[b] > 0)), between == number
        # A source's duplicates are rivals in its links, so their probabilities add up.
        chance = np.bincount(merge[of_sources], edges.probability[of_sources], len(best_pairs))[rows].clip(
            max=_SURE
        )
        share = np.where(chance > 0, 1, comparable.share((a, b), of_a[a, rows], of_b[b, rows]))
        log_odds = np.where(chance > 0, np.log(chance.clip(1e-300)) - np.log1p(-chance), _UNLISTED)
        total[rows] += share * log_odds
        votes[rows] += share
        best[rows] = np.maximum(best[rows], log_odds)
        if a == b:  # nothing but a source's own comparison can show that it has somebody twice
            distinct = comparable.is_distinct[a]
            limit[rows] = np.minimum(
                limit[rows], -np.inf if distinct else np.where(share > _COMPARABLE, log_odds, np.inf)
            )
    rule = np.full(len(best_pairs), NO_RULE)
    np.maximum.at(rule, merge, edges.rule)
    mean = np.where(votes > 0, total / np.where(votes > 0, votes, 1), _UNLISTED)
    return Merges(best_pairs.a, best_pairs.b, np.minimum((best + mean) / 2, limit), rule)


def _mutual_best(merges: Merges, is_open: Array, clusters: Array) -> Array:
    """Of equals, the last in the order of their records."""
    worthy = np.flatnonzero(is_open)
    a, b, ranks = clusters[merges.a[worthy]], clusters[merges.b[worthy]], np.empty(len(worthy), np.int64)
    ranks[np.argsort(merges.log_odds[worthy], kind="stable")] = np.arange(len(worthy))
    best = np.full(len(clusters), -1)
    np.maximum.at(best, a, ranks)
    np.maximum.at(best, b, ranks)
    return worthy[(best[a] == ranks) & (best[b] == ranks)]
