"""One shard's round, with its results addressed to the homes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from fastlink.blocking.pairs import Pairs
from fastlink.job.settings import Rule
from fastlink.journal import Journal
from fastlink.linkage import Linkage
from fastlink.pipeline import Loss, Round, run_round
from fastlink.results import tables
from fastlink.shards.homes import NUMBER, Homes, Parts, scatter
from fastlink.shards.placement import KEY
from fastlink.shards.profile import Profile
from fastlink.shards.routing import Shard, Sides, key_hashes, shard_of
from fastlink.work.store import Held
from fastlink.work.tasks import Desk
from fastlink_kernels.jit import Array

PAIR, LINKED, CLUSTER = " pair", " linked", " cluster"


@dataclass(frozen=True)
class LinkedShard:
    pairs: Parts  # for each home of A: the links and their rivals, with their PAIR numbers
    fates: Held[list[tuple[Array, Array]]]  # for each side, numbers and their fates
    blocks: list[Parts]  # for each pass: its table; or after placement, its links for each shard of keys
    sums: tables.Sums
    model: dict[str, Any]
    loss: Loss | None


@dataclass(frozen=True)
class Linker:
    profile: Profile
    rules: Sequence[Rule]
    starts_a: Array  # of the homes
    ruled: Held[tuple[Pairs, Pairs]]  # the pairs that clerks forbid, and those that they require
    placed: bool = False

    def link_whole(
        self, item: tuple[Held[Linkage], Held[Sides]], desk: Desk, journal: Journal
    ) -> LinkedShard:
        linkage = replace(item[0].get(), free=item[1].get())
        numbers = np.arange(len(linkage.records[0])), np.arange(len(linkage.records[1]))
        return self._link(linkage, numbers, () not in self.rules, desk, journal)

    def link_shard(self, shard: Shard, desk: Desk, journal: Journal | None = None) -> LinkedShard:
        a, b = shard.tables()
        linkage = replace(
            self.profile.encode(a, b, desk.at_hand), shards=len(self.starts_a) - 1 if self.placed else 1
        )
        return self._link(
            linkage, (a[NUMBER].to_numpy(), b[NUMBER].to_numpy()), False, desk, journal or Journal()
        )

    def _link(
        self, linkage: Linkage, numbers: Sides, probe: bool, desk: Desk, journal: Journal
    ) -> LinkedShard:
        forbidden, required = (_local(pairs, numbers) for pairs in self.ruled.get())
        linkage = replace(linkage, forbidden=forbidden, required=required)
        done = run_round(linkage, self.rules, probe, desk.scheduler, journal)
        with journal.stage("results"):
            a, b = numbers[0][done.decided.a], numbers[1][done.decided.b]
            pairs = tables.pair_table(linkage, done.decided)
            pairs = pairs.append_column(PAIR, pa.array(a << 32 | b)).append_column(
                LINKED, pa.array(done.decided.linked)
            )
            if linkage.within:
                pairs = pairs.append_column(CLUSTER, tables.cluster_names(linkage, done.decided))
            blocks = tables.block_tables(linkage, done)
            return LinkedShard(
                scatter(pairs, Homes([], [], self.starts_a).of(a), len(self.starts_a) - 1, desk),
                desk.hold(
                    [(numbers[side].astype(np.uint32), tables.fates(linkage, done, side)) for side in (0, 1)]
                ),
                self._by_key(linkage, done, blocks, desk)
                if self.placed
                else [[desk.hold(own)] for own in blocks],
                tables.sums(done),
                done.weighed.model,
                done.loss,
            )

    def _by_key(self, linkage: Linkage, done: Round, blocks: list[pa.Table], desk: Desk) -> list[Parts]:
        """A placed shard has only fragments of blocks, whose links are added up by their keys."""
        result = []
        for blocking, table in zip(done.passes, blocks, strict=True):
            keys, inside = np.zeros(len(table), np.uint64), blocking.blocks[0] >= 0
            keys[blocking.blocks[0][inside]] = key_hashes(linkage, blocking.rule)[0][inside]
            matches = table["expected_matches"].to_numpy() if len(table) else np.zeros(0)
            own = pa.table({KEY: keys, "links": table["links"], "expected_matches": matches})
            result.append(
                scatter(own, np.where(matches > 0, shard_of(keys, linkage.shards), -1), linkage.shards, desk)
            )
        return result


def _local(pairs: Pairs, numbers: Sides) -> Pairs:
    here = pairs[np.isin(pairs.a, numbers[0]) & np.isin(pairs.b, numbers[1])] if len(pairs) else pairs
    return Pairs(np.searchsorted(numbers[0], here.a), np.searchsorted(numbers[1], here.b))
