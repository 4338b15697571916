"""A record that has met a sure partner retires from the later passes.

A rival that the passes so far have missed differs from the record in so many fields that it would lose to
that partner. Some of the later blocks, drawn by their keys, stay whole: nobody retires from them, so the
strangers are still sampled fairly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fastlink.fields.pairs import Scored, Sides
from fastlink.fields.partition import Partition, Profile
from fastlink.job.settings import Rule, spell
from fastlink.search.sweep import Sweep, raise_best
from fastlink_kernels.jit import Array
from fastlink_kernels.scan import UNSEEN
from fastlink_kernels.tiles import TABLE

NEVER = 255  # differences; the record has no sure partner
RETIRED = np.float32(1e20)  # as a record's best score, it leaves the record no further candidate

_SURE = 12.0  # nats beyond what singles a record out of its file
# Nats by which a partner may fall short of the record's own copy: at first, and for each further difference.
_EXACT, _EACH_DIFFERENCE = 1.0, 4.0
_MOST_DIFFERENCES = 3
# What the whole blocks must hold at least: records of the smaller file, typical blocks, and a share of all.
_WHOLE_RECORDS, _WHOLE_BLOCKS, _WHOLE_SHARE = 20_000, 100, 1 / 16


@dataclass(frozen=True)
class Progress:
    """What the passes so far have found for each of some records."""

    best: Sides  # its best score
    needed: Sides  # see differences_needed

    @classmethod
    def none(cls, sizes: tuple[int, int]) -> "Progress":
        (best_a, best_b), (needed_a, needed_b) = (
            [np.full(size, start) for size in sizes] for start in (UNSEEN, np.uint8(NEVER))
        )
        return cls((best_a, best_b), (needed_a, needed_b))


def whole_share(profile: Profile, rule: Rule) -> float:
    """The share of a pass's blocks in which the retired records stay."""
    by_blocks = _WHOLE_BLOCKS * profile.reached_shares.get(spell(rule), 1)
    return min(max(_WHOLE_RECORDS / max(min(profile.totals), 1), by_blocks, _WHOLE_SHARE), 1)


def staying(free: Sides, retired: Sides, hashes: Sides, share: float) -> Sides:
    """Those of the free records that take part in a pass, by the `hashes` of its key and its whole share."""
    limit = np.uint64(share * 2**24)
    a, b = (free[side] & (~retired[side] | (hashes[side] >> np.uint64(40) < limit)) for side in (0, 1))
    return a, b


def least_differences(profile: Profile, rules: Sequence[Rule]) -> int:
    """The fewest fields in which a pair differs if none of these passes reaches it."""
    keys = [{profile.place(key.field) for key in rule} for rule in rules]
    for count in range(_MOST_DIFFERENCES):
        if any(all(key & {*fields} for key in keys) for fields in combinations(set().union(*keys), count)):
            return count
    return _MOST_DIFFERENCES


def differences_needed(partition: Partition, sweep: Sweep, kept: Scored) -> Sides:
    """For each record, how many differences put a rival behind its partner among these pairs; or NEVER."""
    sizes, exclusive = partition.records.sizes, partition.relation.exclusive
    sure = kept[kept.scores >= np.log(max(partition.profile.totals)) + _SURE]
    sure = sure[partition.verdicts(sure) >= 0]
    a, b = (sweep.best[side].copy() if sweep.best else np.full(sizes[side], UNSEEN) for side in (0, 1))
    raise_best((a, b), sure)
    for side in exclusive:
        sure = sure[sure.scores >= (a, b)[side][sure.of(side)]]
    needed = np.full(sizes[0], NEVER, np.uint8), np.full(sizes[1], NEVER, np.uint8)
    for side in exclusive:
        shortfall = _own_scores(sweep, side, sure.of(side)) - sure.scores
        needed[side][sure.of(side)] = (1 + np.ceil((shortfall - _EXACT) / _EACH_DIFFERENCE)).clip(1, NEVER)
    return needed


def _own_scores(sweep: Sweep, side: int, records: Array) -> Array:
    """What each would score with a copy of itself."""
    scoring, total = sweep.scorer.scoring, np.zeros(len(records), np.float32)
    codes = (scoring.codes_a, scoring.codes_b)[side].take(records, axis=0)
    weights = np.broadcast_to(1 if sweep.weights is None else sweep.weights, len(scoring.sources))
    for field, (first, stop) in enumerate(zip(scoring.first[:-1], scoring.first[1:], strict=True)):
        scores, size = scoring.peaks[first:stop], stop - first
        if scoring.sources[field] == TABLE:
            scores = scoring.tables[scoring.table_starts[field] :][: size * size : size + 1]
        total += np.append(0, weights[field] * scores[1:]).astype(np.float32)[codes[:, field]]
    return total
