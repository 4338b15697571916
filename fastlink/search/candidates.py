"""What the search leaves: the pairs that are kept, and a sample that stands for the others."""

from dataclasses import dataclass

import numpy as np

from fastlink.fields.evidence import overlap_by_block
from fastlink.fields.households import Households
from fastlink.fields.pairs import Pairs, Scored, Sides
from fastlink.fields.partition import Partition
from fastlink.fields.rules import asked_pairs
from fastlink.job.threads import parallel_map
from fastlink.search.rough import grader_of, plain_sweep
from fastlink.search.sweep import raise_best
from fastlink_kernels.graph import among_best, group_by
from fastlink_kernels.jit import Array
from fastlink_kernels.scan import UNSEEN


@dataclass(frozen=True)
class Found(Scored):
    """Pairs as a sweep leaves them."""

    found_by: Array  # the number of the pass
    block: Array  # (pass × homes + partition) << 32, plus its number in that partition; -1 for none


# What found a pair that no pass did. In `found_by` they count back from the end of this list.
OTHER_FINDERS = ("rule", "household", "copy", "clerk")


AS_ASKED, AS_HOUSEMATE, AS_COPY, AS_CLERKS_MATCH = range(-len(OTHER_FINDERS), 0)


NONE_FOUND = Found(*(np.zeros(0, dtype) for dtype in (np.uint32, np.uint32, np.float32, np.int16, np.int64)))


@dataclass(frozen=True)
class Candidates(Found):
    levels: Array  # [pair, field]


@dataclass(frozen=True)
class Sampled(Scored):
    stands_for: Array  # how many pairs


def grade(partition: Partition, pairs: Found) -> Candidates:
    """Each record's best pairs of all passes, in the order of A."""
    grader, plain = grader_of(partition), plain_sweep(partition)
    best = np.full(partition.records.sizes[0], UNSEEN), np.full(partition.records.sizes[1], UNSEEN)
    raise_best(best, pairs)
    kept = np.flatnonzero(~plain.shortlist.outranked(pairs.scores, (best[0][pairs.a], best[1][pairs.b])))
    # Passes, and the parts of a giant block, each kept their own best few.
    scores, keep = pairs.scores[kept], plain.shortlist.keep
    sides = [side for side in (0, 1) if keep[side]]
    among = parallel_map(lambda side: among_best(pairs.of(side)[kept], scores, keep[side]), sides)
    kept = kept[np.any(among, axis=0)]
    pairs = pairs[kept]
    if households := partition.households:
        pairs = Found.joined([pairs, _housemates(partition, households, pairs, best)])
    if partition.job.always:
        asked = asked_pairs(partition)
        pairs = Found.joined([pairs, _outside_passes(asked[asked.places_among(pairs) < 0], AS_ASKED)])
    pairs = pairs[group_by(pairs.a, len(best[0]))[0]]
    return Candidates(**vars(pairs), levels=grader.levels(pairs))


def _housemates(partition: Partition, households: Households, pairs: Found, best: Sides) -> Found:
    """The further pairs between households that a likely link joins, of records that have no good partner."""
    enough = np.log(sum(partition.profile.totals))
    if partition.relation.exclusive:
        likely = (pairs.scores >= np.maximum(best[0][pairs.a], best[1][pairs.b])) & (pairs.scores > 0)
        # A record's best pair may be with a housemate of its partner.
        taken = pairs[likely & (pairs.scores > enough)]
        wanted = [np.bincount(taken.of(side), minlength=len(best[side])) == 0 for side in (0, 1)]
    else:
        likely, wanted = pairs.scores > 1.5 * enough, [np.ones(len(best[0]), np.bool_)] * 2
    a, b = (wanted[side] & partition.present[side] for side in (0, 1))
    new = households.members_of(pairs[likely], (a, b))
    if overlap_by_block(partition.profile):  # a pair outside the blocks would have no prior
        new = new[partition.reaches(new)]
    return _outside_passes(new[new.places_among(pairs[a[pairs.a] & b[pairs.b]]) < 0], AS_HOUSEMATE)


def _outside_passes(pairs: Pairs, finder: int) -> Found:
    a, b, count = pairs.a.astype(np.uint32), pairs.b.astype(np.uint32), len(pairs)
    return Found(a, b, np.zeros(count, np.float32), np.full(count, finder, np.int16), np.full(count, -1))
