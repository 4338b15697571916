"""The clusters of one file. Two merge if each is the other's best, and all their records together say so.

A cluster goes by its head, the fullest record. A merge is a link from the lesser head to the greater, so
each surplus record has one link.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from fastlink.decide.links import BY_CLERK, BY_MODEL, BY_RULE, Decided, gains_of
from fastlink.decide.rules import broken_between
from fastlink.fields.columns import row_digests
from fastlink.fields.pairs import Pairs, grid_cells, spans
from fastlink.fields.partition import Partition
from fastlink.fields.rules import NO_RULE, broken_rules
from fastlink.job.threads import parallel_map
from fastlink.model.constants import LEAST_PROBABILITY
from fastlink.model.method import GroupWeigher, Weighed, logistic
from fastlink.search.candidates import AS_CLERKS_MATCH, AS_COPY
from fastlink_kernels.graph import first_connected, group_by
from fastlink_kernels.jit import Array

_WITNESSES = 5  # records of a cluster that speak for it
_PAIRS_AT_ONCE = 100_000


def decide_clusters(
    partition: Partition, candidates: Weighed, weigh: GroupWeigher | None, asked: Array
) -> tuple[Decided, Array]:
    """Also gives each record's head. `asked` has the --always that asks for each candidate.

    Without `weigh` there is no model, and only clerks join records.
    """
    clusters = _Clusters(partition, weigh, candidates.evidence.shape[1])
    clusters.obey_clerks()
    clusters.obey_rules(candidates[asked != NO_RULE], asked[asked != NO_RULE])
    # An edge moves to the heads of its clusters.
    edges = clusters.reweighed(candidates, np.bincount(clusters.heads, minlength=len(clusters.heads)) != 1)
    while True:
        is_worthy = gains_of(edges.probability, partition.job) > 0
        broken = np.full(len(edges), NO_RULE)
        broken[is_worthy] = broken_in_clusters(partition, clusters.heads, edges[is_worthy])
        if not (chosen := clusters.mutual_best(edges, is_worthy & (broken == NO_RULE))).any():
            break
        merged = edges[chosen]
        clusters.merge(merged, BY_MODEL)
        changed = np.zeros(len(clusters.heads), np.bool_)
        changed[merged.a] = changed[merged.b] = True
        edges = clusters.reweighed(edges, changed)
    clusters.join_copies()
    is_listed = edges.probability >= LEAST_PROBABILITY
    rivals = clusters.decided(edges[is_listed], BY_MODEL, linked=False, rule=broken[is_listed])
    return Decided.joined([*clusters.links, rivals]), clusters.heads


def broken_in_clusters(partition: Partition, heads: Array, pairs: Pairs) -> Array:
    """For each pair, a --never that joining the clusters of its records would break, or NO_RULE."""
    if not partition.job.never:
        return np.full(len(pairs), NO_RULE)
    digests = row_digests((partition.column(rule.field) for rule in partition.job.never), 0)
    return broken_between(
        heads, digests, Pairs(heads[pairs.a], heads[pairs.b]), partial(broken_rules, partition)
    )


class _Clusters:
    def __init__(self, partition: Partition, weigh: GroupWeigher | None, parts: int) -> None:
        self._partition, self._parts = partition, parts
        self._weigh = weigh or (
            lambda _, starts: (np.full(len(starts), -np.inf), np.zeros((len(starts), parts), np.float32))
        )
        count = partition.records.sizes[0]
        filled = np.sum([column.codes[0] > 0 for column in partition.records.columns], axis=0)
        self._rank = np.arange(count) - count * filled  # the lower, the better a head
        self._by_key = np.argsort(partition.records.keys[0], kind="stable").astype(np.uint32)
        self.heads = np.arange(count)
        self.links: list[Decided] = []

    def obey_clerks(self) -> None:
        pairs = self._partition.required
        groups = first_connected(pairs.a, pairs.b, len(self.heads))
        records = np.unique(np.append(pairs.a, pairs.b))
        records = records[np.argsort(self._rank[records])]
        _, first, group = np.unique(groups[records], return_index=True, return_inverse=True)
        head = records[first][group]
        a, b = records[records != head], head[records != head]
        unknown = np.full((len(a), self._parts), np.nan, np.float32)
        self.merge(
            _outside_blocks(a, b, AS_CLERKS_MATCH, np.full(len(a), np.nan), np.ones(len(a)), unknown),
            BY_CLERK,
        )

    def obey_rules(self, pairs: Weighed, rules: Array) -> None:
        """Where not all of these pairs can be had, the likelier go first."""
        while len(pairs):
            ends = self._oriented(pairs)
            is_open = (ends.a != ends.b) & (ends.places_among(self._oriented(self._partition.forbidden)) < 0)
            is_open &= broken_in_clusters(self._partition, self.heads, ends) == NO_RULE
            pairs, rules = replace(pairs, a=ends.a, b=ends.b)[is_open], rules[is_open]
            chosen = self.mutual_best(pairs, np.ones(len(pairs), np.bool_))
            self.merge(pairs[chosen], BY_RULE, rules[chosen])

    def join_copies(self) -> None:
        """Each copy that was set aside is weighed against the first of its kind alone."""
        copies = np.flatnonzero(self._partition.copy_of >= 0)
        firsts, which = np.unique(self._partition.copy_of[copies], return_inverse=True)
        if len(copies):
            weights, evidence = (
                weighed[which] for weighed in self._weigh(Pairs(firsts, firsts), np.arange(len(firsts)))
            )
            links = _outside_blocks(
                copies, self.heads[firsts[which]], AS_COPY, weights, logistic(weights), evidence
            )
            self.merge(links[gains_of(links.probability, self._partition.job) > 0], BY_MODEL)

    def merge(self, links: Weighed, decided_by: int, rule: Array | int = NO_RULE) -> None:
        self.links.append(self.decided(links, decided_by, linked=True, rule=rule))
        self.heads[links.a] = links.b
        self.heads = self.heads[self.heads]

    def decided(self, pairs: Weighed, decided_by: int, linked: bool, rule: Array | int) -> Decided:
        return Decided(
            **vars(pairs),
            tied=np.zeros(len(pairs), np.bool_),
            gain=np.where(
                linked or rule == NO_RULE, gains_of(pairs.probability, self._partition.job), -np.inf
            ),
            decided_by=np.full(len(pairs), decided_by, np.int8),
            linked=np.full(len(pairs), linked),
            rule=np.full(len(pairs), rule),
        )

    def _oriented(self, pairs: Pairs) -> Pairs:
        """The heads of the pairs' clusters, the lesser as a."""
        a, b = self.heads[pairs.a], self.heads[pairs.b]
        turn = self._rank[a] < self._rank[b]
        return Pairs(np.where(turn, b, a), np.where(turn, a, b))

    def reweighed(self, edges: Weighed, changed: Array) -> Weighed:
        """One edge for each two clusters, weighed anew if a record that it joined has `changed`."""
        ends, stale = self._oriented(edges), changed[edges.a] | changed[edges.b]
        edges = replace(edges, a=ends.a, b=ends.b)
        fresh = edges[stale & (ends.a != ends.b)]
        fresh = fresh[np.argsort(fresh.found_by, kind="stable")]
        fresh = fresh[np.unique(fresh.numbers, return_index=True)[1]]
        fresh = fresh[fresh.places_among(self._oriented(self._partition.forbidden)) < 0]
        self._weigh_clusters(fresh)
        fresh.probability[:] = logistic(fresh.weight)
        return Weighed.joined([edges[~stale], fresh])

    def _weigh_clusters(self, edges: Weighed) -> None:
        members, starts = group_by(self.heads[self._by_key], len(self.heads))
        members, sizes = self._by_key[members], np.diff(starts).clip(max=_WITNESSES)

        def weigh(run: slice) -> None:
            a, b = edges.a[run], edges.b[run]
            edge, down, across = grid_cells(sizes[a], sizes[b])
            first = np.searchsorted(edge, np.arange(len(a)))
            x, y = members[starts[a][edge] + down], members[starts[b][edge] + across]
            edges.weight[run], edges.evidence[run] = self._weigh(
                Pairs(np.minimum(x, y), np.maximum(x, y)), first
            )

        parallel_map(weigh, spans(sizes[edges.a] * sizes[edges.b], _PAIRS_AT_ONCE))

    def mutual_best(self, edges: Weighed, is_worthy: Array) -> Array:
        """Equal weights are ordered by the records' hashes."""
        worthy = np.flatnonzero(is_worthy)
        a, b, keys = edges.a[worthy], edges.b[worthy], self._partition.records.keys[0]
        places = np.argsort(np.lexsort((keys[a] ^ keys[b], edges.weight[worthy])))
        best = np.full(len(self.heads), -1)
        np.maximum.at(best, a, places)
        np.maximum.at(best, b, places)
        chosen = np.zeros(len(edges), np.bool_)
        chosen[worthy] = (best[a] == places) & (best[b] == places)
        return chosen


def _outside_blocks(
    a: Array, b: Array, found_by: int, weight: Array, probability: Array, evidence: Array
) -> Weighed:
    return Weighed(a, b, np.full(len(a), found_by), np.full(len(a), -1), a, weight, probability, evidence)
