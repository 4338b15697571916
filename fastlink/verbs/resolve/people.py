"""A register's people. Two clusters merge if each is the other's best, and their sources together say so.

Each two sources, one of either cluster, give log-odds: those of their records' pairs, or a doubt if they
have none though they could. A merge is worth the middle of the best of these and their mean.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pyarrow.compute as pc

from fastlink.fields.pairs import Pairs
from fastlink.job.threads import parallel_map
from fastlink.model.constants import LEAST_PROBABILITY
from fastlink.read.stream import caseless
from fastlink.run.register import Register
from fastlink_kernels.graph import first_connected
from fastlink_kernels.jit import Array

_UNLISTED = float(np.log(LEAST_PROBABILITY))  # the log-odds of a pair that its comparison did not keep
_SURE = 1 - 1e-9
_COMPARABLE = 1 / 3  # of the fields; two records of one source that have fewer in common may be one person


@dataclass(frozen=True)
class Edges(Pairs):
    probability: Array


@dataclass(frozen=True)
class Merges(Pairs):
    """Two clusters, each as its record in their best pair."""

    log_odds: Array  # infinite if a clerk decided


@dataclass(frozen=True)
class Clustered:
    clusters: Array  # for each record, the first of its cluster
    merged: Merges
    apart: Merges


def cluster(register: Register) -> Clustered:
    edges, count = _edges(register), int(register.starts[-1])
    ruled = Pairs(*(register.numbers(register.verdicts[name]) for name in ("id_a", "id_b")))
    match = register.verdicts["match"].to_numpy()
    clusters = first_connected(ruled.a[match], ruled.b[match], count).astype(np.int64)
    joined = np.flatnonzero(clusters != np.arange(count))
    merged, doubts = [Merges(joined, clusters[joined], np.full(len(joined), np.inf))], _Doubts(register)
    while True:
        edges = edges[clusters[edges.a] != clusters[edges.b]]
        edges = edges[~np.isin(_key(clusters, edges), _key(clusters, ruled[~match]))]
        merges = _weighed(edges, clusters, register, doubts)
        if not len(chosen := merges[_mutual_best(merges, clusters)]):
            return Clustered(clusters, Merges.joined(merged), merges)
        merged.append(chosen)
        one, other = np.sort([clusters[chosen.a], clusters[chosen.b]], axis=0)
        clusters[other] = one
        clusters = clusters[clusters]


def _edges(register: Register) -> Edges:
    """A link that was drawn among equal rivals counts as more likely than not."""
    ends = [
        (name, own.pairs[column])
        for key, own in register.comparisons.items()
        for name, column in zip(key, ("id_a", "id_b"), strict=True)
    ]
    numbers = parallel_map(lambda end: register.numbers_in(*end), ends)
    parts = [Edges(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))]
    for a, b, own in zip(numbers[::2], numbers[1::2], register.comparisons.values(), strict=True):
        least = 0.501 * own.pairs["linked"].to_numpy()
        parts.append(Edges(a, b, np.maximum(own.pairs["probability"].to_numpy(), least)))
    return Edges.joined(parts)


def _key(clusters: Array, pairs: Pairs) -> Array:
    a, b = clusters[pairs.a], clusters[pairs.b]
    return np.minimum(a, b) << 32 | np.maximum(a, b)


class _Doubts:
    """What it says that two records are in no pair: nothing, if they have no filled field in common."""

    def __init__(self, register: Register) -> None:
        names, self._register = list(register.sources), register
        self._fields: dict[tuple[int, int], list[tuple[int, int]]] = {}
        for (a, b), own in register.comparisons.items():
            masks = [
                (self._mask(a, field["a"]), self._mask(b, field["b"]))
                for field in own.model.get("fields", ())
            ]
            self._fields[names.index(b), names.index(a)] = [pair[::-1] for pair in masks]
            self._fields[names.index(a), names.index(b)] = masks
        self._most = max([1, *map(len, self._fields.values())])
        self._filled = np.ones(register.starts[-1], np.uint64)  # a bit for each column; the first is the id's
        for start, records in zip(register.starts, register.sources.values(), strict=False):
            for bit, cells in enumerate(records.columns[:64]):
                known = np.asarray(pc.not_equal(cells, ""), np.uint64)
                self._filled[start : start + len(records)] |= known << np.uint64(bit)

    def _mask(self, source: str, column: str) -> int:
        headers = list(map(caseless, self._register.sources[source].column_names[:64]))
        parts = set(map(caseless, (column, *column.split("+"))))
        return sum(1 << bit for bit, header in enumerate(headers) if header in parts) or 1

    def filled(self, clusters: Array) -> Array:
        """[source, cluster]: the bits of the columns that some record has; 0 if it has no record there."""
        starts = self._register.starts
        filled = np.zeros((len(starts) - 1, len(clusters)), np.uint64)
        for source, own in enumerate(map(slice, starts, starts[1:])):
            np.bitwise_or.at(filled[source], clusters[own], self._filled[own])
        return filled

    def comparable(self, sources: tuple[int, int], a: Array, b: Array) -> Array:
        """From such bits: the share of the fields that both have."""
        shared = np.zeros(len(a))
        for in_a, in_b in self._fields.get(sources, ()):
            shared += (a & np.uint64(in_a) > 0) & (b & np.uint64(in_b) > 0)
        return shared / self._most


def _weighed(edges: Edges, clusters: Array, register: Register, doubts: _Doubts) -> Merges:
    """One for each two clusters that have a pair."""
    turned = clusters[edges.a] > clusters[edges.b]
    edges = replace(edges, a=np.where(turned, edges.b, edges.a), b=np.where(turned, edges.a, edges.b))
    edges = edges[np.lexsort((-edges.probability, _key(clusters, edges)))]
    first = np.diff(_key(clusters, edges), prepend=-1) != 0
    merge, best_pairs, filled = np.cumsum(first) - 1, edges[first], doubts.filled(clusters)
    of_a, of_b = filled[:, clusters[best_pairs.a]], filled[:, clusters[best_pairs.b]]
    total, votes = np.zeros((2, len(best_pairs)))
    best, limit = np.full(len(best_pairs), -np.inf), np.full(len(best_pairs), np.inf)
    between = register.source_of(edges.a) * len(filled) + register.source_of(edges.b)
    for number, (a, b) in enumerate(product(range(len(filled)), repeat=2)):
        rows, own = np.flatnonzero((of_a[a] > 0) & (of_b[b] > 0)), between == number
        # A source's duplicates are rivals in its links, so their probabilities add up.
        chance = np.bincount(merge[own], edges.probability[own], len(best_pairs))[rows].clip(max=_SURE)
        share = np.where(chance > 0, 1, doubts.comparable((a, b), of_a[a, rows], of_b[b, rows]))
        log_odds = np.where(chance > 0, np.log(chance.clip(1e-300)) - np.log1p(-chance), _UNLISTED)
        total[rows] += share * log_odds
        votes[rows] += share
        best[rows] = np.maximum(best[rows], log_odds)
        if a == b:  # nothing but a source's own comparison can show that it has somebody twice
            distinct = list(register.sources)[a] in register.distinct
            limit[rows] = np.minimum(
                limit[rows], -np.inf if distinct else np.where(share > _COMPARABLE, log_odds, np.inf)
            )
    return Merges(best_pairs.a, best_pairs.b, np.minimum((best + total / votes) / 2, limit))


def _mutual_best(merges: Merges, clusters: Array) -> Array:
    """Of equals, the last in the order of their records."""
    worthy = np.flatnonzero(merges.log_odds > 0)
    a, b, ranks = clusters[merges.a[worthy]], clusters[merges.b[worthy]], np.empty(len(worthy), np.int64)
    ranks[np.argsort(merges.log_odds[worthy], kind="stable")] = np.arange(len(worthy))
    best = np.full(len(clusters), -1)
    np.maximum.at(best, a, ranks)
    np.maximum.at(best, b, ranks)
    return worthy[(best[a] == ranks) & (best[b] == ranks)]
