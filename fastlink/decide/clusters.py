"""The clusters of one file. Two merge if each is the other's best, and all their records together say so.

A cluster goes by its head, the fullest record. A merge is a link from the lesser head to the greater, so
each surplus record has one link.
"""

from dataclasses import replace

import numpy as np

from fastlink.blocking.batches import spans
from fastlink.blocking.pairs import Pairs
from fastlink.decide.links import AS_COPY, AS_RULED, BY_CLERK, BY_MODEL, Decided, gains_of
from fastlink.linkage import Linkage
from fastlink.model.method import LEAST_PROBABILITY, Candidates, GroupWeigher, logistic
from fastlink.scheduler import Scheduler
from fastlink_kernels.graph import first_connected, group_by
from fastlink_kernels.jit import Array

_WITNESSES = 5  # records of a cluster that speak for it
_PAIRS_PER_TASK = 100_000


class Clusters:
    def __init__(self, linkage: Linkage, weigh: GroupWeigher, scheduler: Scheduler) -> None:
        self._linkage, self._weigh, self._scheduler = linkage, weigh, scheduler
        count = len(linkage.records[0])
        filled = np.sum([column.codes[0] > 0 for column in linkage.encoded.values()], axis=0)
        self._rank = np.arange(count) - count * filled  # the lower, the better a head
        self._by_key = np.argsort(linkage.keys[0], kind="stable").astype(np.uint32)
        self.heads = np.arange(count)
        self._links: list[Decided] = []

    def decide(self, candidates: Candidates) -> Decided:
        self._obey_clerks()
        # An edge moves to the heads of its clusters, and keeps a record of its block as its group.
        edges = replace(candidates, group=candidates.a)
        edges = self._reweighed(edges, np.bincount(self.heads, minlength=len(self.heads)) != 1)
        while (chosen := self._mutual_best(edges)).any():
            merged = edges[chosen]
            self._merge(merged, BY_MODEL)
            changed = np.zeros(len(self.heads), np.bool_)
            changed[merged.a] = changed[merged.b] = True
            edges = self._reweighed(edges, changed)
        self._join_copies()
        rivals = self._decided(edges[edges.probability >= LEAST_PROBABILITY], BY_MODEL, linked=False)
        return Decided.joined([*self._links, rivals])

    def _obey_clerks(self) -> None:
        pairs = self._linkage.required
        groups = first_connected(pairs.a, pairs.b, len(self.heads))
        records = np.unique(np.append(pairs.a, pairs.b))
        records = records[np.argsort(self._rank[records])]
        _, first, group = np.unique(groups[records], return_index=True, return_inverse=True)
        head = records[first][group]
        a, b = records[records != head], head[records != head]
        self._merge(
            Candidates(a, b, np.full(len(a), AS_RULED), a, np.full(len(a), np.nan), np.ones(len(a))), BY_CLERK
        )

    def _join_copies(self) -> None:
        """Each copy that was set aside is weighed against the first of its kind alone."""
        copies = np.flatnonzero(self._linkage.copy_of >= 0)
        firsts, which = np.unique(self._linkage.copy_of[copies], return_inverse=True)
        if len(copies):
            weights = self._weigh(Pairs(firsts, firsts), np.arange(len(firsts)))[which]
            heads = self.heads[firsts[which]]
            links = Candidates(
                copies, heads, np.full(len(copies), AS_COPY), copies, weights, logistic(weights)
            )
            self._merge(links[gains_of(links.probability, self._linkage.job) > 0], BY_MODEL)

    def _merge(self, links: Candidates, decided_by: int) -> None:
        self._links.append(self._decided(links, decided_by, linked=True))
        self.heads[links.a] = links.b
        self.heads = self.heads[self.heads]

    def _decided(self, pairs: Candidates, decided_by: int, linked: bool) -> Decided:
        return Decided(
            **vars(pairs),
            tied=np.zeros(len(pairs), np.bool_),
            gain=gains_of(pairs.probability, self._linkage.job),
            decided_by=np.full(len(pairs), decided_by, np.int8),
            linked=np.full(len(pairs), linked),
            found_at=pairs.group,
        )

    def _oriented(self, pairs: Pairs) -> Pairs:
        """The heads of the pairs' clusters, the lesser as a."""
        a, b = self.heads[pairs.a], self.heads[pairs.b]
        turn = self._rank[a] < self._rank[b]
        return Pairs(np.where(turn, b, a), np.where(turn, a, b))

    def _reweighed(self, edges: Candidates, changed: Array) -> Candidates:
        """One edge for each two clusters, weighed anew if a record that it joined has `changed`."""
        ends, stale = self._oriented(edges), changed[edges.a] | changed[edges.b]
        edges = replace(edges, a=ends.a, b=ends.b)
        fresh = edges[stale & (ends.a != ends.b)]
        fresh = fresh[np.argsort(fresh.found_by, kind="stable")]
        fresh = fresh[np.unique(fresh.numbers, return_index=True)[1]]
        fresh = fresh[fresh.places_among(self._oriented(self._linkage.forbidden)) < 0]
        fresh.weight[:] = self._weigh_clusters(fresh)
        fresh.probability[:] = logistic(fresh.weight)
        return Candidates.joined([edges[~stale], fresh])

    def _weigh_clusters(self, edges: Pairs) -> Array:
        members, starts = group_by(self.heads[self._by_key], len(self.heads))
        members, sizes = self._by_key[members], np.diff(starts).clip(max=_WITNESSES)

        def task(own: slice) -> Array:
            a, b = edges.a[own], edges.b[own]
            counts = sizes[a] * sizes[b]
            first, edge = np.cumsum(counts) - counts, np.repeat(np.arange(len(a)), counts)
            down, across = np.divmod(np.arange(len(edge)) - first[edge], sizes[b][edge])
            x, y = members[starts[a][edge] + down], members[starts[b][edge] + across]
            return self._weigh(Pairs(np.minimum(x, y), np.maximum(x, y)), first)

        work = spans(sizes[edges.a] * sizes[edges.b], _PAIRS_PER_TASK)
        return np.concatenate([np.zeros(0), *self._scheduler.map(task, work)])

    def _mutual_best(self, edges: Candidates) -> Array:
        """Equal weights are ordered by the records' hashes."""
        worthy = np.flatnonzero(gains_of(edges.probability, self._linkage.job) > 0)
        a, b, keys = edges.a[worthy], edges.b[worthy], self._linkage.keys[0]
        places = np.argsort(np.lexsort((keys[a] ^ keys[b], edges.weight[worthy])))
        best = np.full(len(self.heads), -1)
        np.maximum.at(best, a, places)
        np.maximum.at(best, b, places)
        chosen = np.zeros(len(edges), np.bool_)
        chosen[worthy] = (best[a] == places) & (best[b] == places)
        return chosen
