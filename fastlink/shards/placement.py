"""Which records must share a shard when a job has several passes.

Each pass is swept shard by shard, by its own key. Records that are candidates for each other are then
joined, the strongest pairs first, into groups that no shard boundary cuts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from fastlink.blocking.pairs import Pairs
from fastlink.compare.sweep import Scored
from fastlink.job.settings import Job, Rule
from fastlink.journal import Journal
from fastlink.model.fieldwise.search import Reach
from fastlink.pipeline import fieldwise_for
from fastlink.results.tables import block_table, blocking_fates
from fastlink.shards.homes import NUMBER
from fastlink.shards.opening import Opened
from fastlink.shards.profile import Profile
from fastlink.shards.routing import NOWHERE, Shard, Sides, key_hashes, route
from fastlink.work.store import Held
from fastlink.work.tasks import Desk, Work
from fastlink_kernels.graph import join_up_to, roots
from fastlink_kernels.jit import Array
from fastlink_kernels.scan import UNSEEN

LARGEST_GROUP = 20_000
KEY = " key"
_BEST = " best"
# Bands of the rough score, in the order in which they are joined. A pair below the last is no match.
_BANDS = (np.inf, 16.0, 10.0, 6.0, 3.0, 0.0)
_COPY_SCORE = np.float32(1e6)


@dataclass(frozen=True)
class SweptShard:
    """What one shard of one pass leaves. Records go by their numbers in the whole files."""

    pairs: Held[Scored]
    fates: Held[list[tuple[Array, Array]]]  # for each side, numbers and their fates
    blocks: Held[pa.Table]  # with each block's KEY
    compared: int


@dataclass(frozen=True)
class Placement:
    destinations: Sides
    swept: list[list[SweptShard]]  # [pass][shard]
    cut: int  # pairs that are both records' best, and that the limit on a group kept apart


def _sweep(profile: Profile, rules: Sequence[Rule], shard: Shard, desk: Desk) -> SweptShard:
    """The last of the rules, less the pairs of the others."""
    tables = shard.tables()
    linkage = profile.encode(*tables, desk.at_hand)
    numbers, best = ([table[name].to_numpy() for table in tables] for name in (NUMBER, _BEST))
    *earlier, blocking = map(linkage.blocked, rules)
    method = fieldwise_for(linkage.job)(linkage, desk.scheduler, Journal())
    swept = method.sweep(blocking, earlier, (best[0], best[1]))
    kept = swept.kept[swept.kept.scores >= _BANDS[-1]]
    if linkage.within:
        copies = np.flatnonzero(linkage.copy_of >= 0)
        kept = Scored.joined(
            [kept, Scored(linkage.copy_of[copies], copies, np.full(len(copies), _COPY_SCORE))]
        )
    keys = np.zeros(blocking.sizes.shape[1], np.uint64)
    inside = blocking.blocks[0] >= 0
    keys[blocking.blocks[0][inside]] = key_hashes(linkage, blocking.rule)[0][inside]
    return SweptShard(
        desk.hold(
            Scored(numbers[0][kept.a].astype(np.uint32), numbers[1][kept.b].astype(np.uint32), kept.scores)
        ),
        desk.hold(
            [(numbers[side].astype(np.uint32), blocking_fates(linkage, [blocking], side)) for side in (0, 1)]
        ),
        desk.hold(block_table(blocking, {KEY: keys})),
        swept.compared,
    )


def place(
    opened: Opened, rules: Sequence[Rule], wanted: Sides, required: Pairs, work: Work, journal: Journal
) -> Placement:
    """`wanted` is NOWHERE for the records that take no part. The `required` pairs are never cut."""
    best = np.full(len(wanted[0]), UNSEEN), np.full(len(wanted[1]), UNSEEN)

    def sweep_pass(number: int) -> list[SweptShard]:
        shards = route(
            opened, f"route-pass-{number}", wanted, work, rule=rules[number], columns={_BEST: best}
        )
        with journal.counting(
            f"pass {number + 1} of {len(rules)}", [sum(shard.sizes) for shard in shards], "records"
        ) as done:
            return work.map(
                f"sweep-{number}", partial(_sweep, opened.profile, rules[: number + 1]), shards, done
            )

    swept = []
    for number in range(len(rules)):
        with journal.stage("compare"):
            swept.append(work.once(f"pass-{number}", partial(sweep_pass, number)))
        work.discard(f"route-pass-{number}-")
        for pairs in (shard.pairs.get() for shard in swept[-1]):
            np.maximum.at(best[0], pairs.a, pairs.scores)
            np.maximum.at(best[1], pairs.b, pairs.scores)
    groups, cut = _join([shard.pairs for own in swept for shard in own], required, best, opened.profile.job)
    destinations = [(own % opened.shards).astype(np.int32) for own in groups]
    for own, want in zip(destinations, wanted, strict=True):
        own[want == NOWHERE] = NOWHERE
    return Placement((destinations[0], destinations[1]), swept, cut)


def _join(held: Sequence[Held[Scored]], required: Pairs, best: Sides, job: Job) -> tuple[Sides, int]:
    """Each record's group. Only one shard's pairs are in memory at a time."""
    reach, first_b = Reach.of(job, len(best[0])), 0 if job.within else len(best[0])
    forest, cut = np.full(first_b + len(best[1]), -1, np.int32), 0
    join_up_to(forest, required.a, required.b, len(forest))
    # Within one file most records have no duplicate, so a record's best pair need not be a likely one.
    likely = np.log(len(forest)) if job.within else 0
    for above, least in pairwise(_BANDS):
        for pairs in (own.get() for own in held):
            pairs = pairs[(pairs.scores >= least) & (pairs.scores < above)]
            pairs = pairs[~reach.rivalled(pairs, best)]
            refused = pairs[join_up_to(forest, pairs.a, pairs.b.astype(np.int64) + first_b, LARGEST_GROUP)]
            rival = np.maximum(best[0][refused.a], best[1][refused.b])
            cut += int((refused.scores >= rival.clip(likely)).sum())
    groups = roots(forest)
    return (groups[: len(best[0])], groups[first_b:]), cut
