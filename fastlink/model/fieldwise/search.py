"""Which pairs become the fieldwise method's candidates, and the sample that stands for all others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastlink.blocking.passes import Pass
from fastlink.compare.rough import exclusion, prepared
from fastlink.compare.sweep import Sweep, raise_best
from fastlink.job.settings import Rule
from fastlink.model.constants import SAMPLED_PAIRS
from fastlink.model.method import Candidates, Found, Sample, Sampled
from fastlink.pairs import Pairs
from fastlink.partition import Partition
from fastlink_kernels.graph import group_by
from fastlink_kernels.jit import Array
from fastlink_kernels.scan import UNSEEN


def sweep(partition: Partition, blocking: Pass, rules: Sequence[Rule], _: None = None) -> Sweep:
    """A pair belongs to the first of the rules that reaches it."""
    plain, earlier = prepared(partition)[1], rules[: rules.index(blocking.rule)]
    return replace(
        plain,
        bonuses=(*plain.bonuses, *(exclusion(partition, rule) for rule in earlier)),
        sample_rate=min(SAMPLED_PAIRS / len(rules) / max(blocking.pairs, 1), 1),
    )


def grade(partition: Partition, pairs: Found) -> Candidates:
    """Each record's best pairs of all passes, in the order of A."""
    grader, plain = prepared(partition)
    best = np.full(partition.records.sizes[0], UNSEEN), np.full(partition.records.sizes[1], UNSEEN)
    raise_best(best, pairs)
    kept = np.flatnonzero(~plain.shortlist.outranked(pairs, best))
    a, b = (_among_best(pairs.of(side)[kept], pairs.scores[kept], plain.shortlist.keep) for side in (0, 1))
    kept = kept[a | b]
    pairs = pairs[kept[group_by(pairs.a[kept], len(best[0]))[0]]]
    return Candidates(**vars(pairs), levels=grader.levels(pairs))


def _among_best(records: Array, scores: Array, keep: int) -> Array:
    """Passes, and the parts of a giant block, each kept their own best few. Equal scores stay together."""
    crowded = np.flatnonzero(np.bincount(records)[records] > keep)
    crowded = crowded[np.lexsort((-scores[crowded], records[crowded]))]
    first = np.searchsorted(records[crowded], records[crowded])
    among = np.ones(len(records), np.bool_)
    among[crowded] = scores[crowded] >= scores[crowded[first + keep - 1]]
    return among


def random_pairs(sample: Sample, count: int, seed: int | list[int]) -> Pairs:
    rng = np.random.default_rng(seed)
    return Pairs(
        *(rng.choice(np.flatnonzero(side >= 0), count).astype(np.uint32) for side in sample.strata.of)
    )


def pairs_within_strata(sample: Sample) -> Sampled:
    """The sample of the compared pairs, and one of those that no pass reaches.

    With the latter the non-matches are those of the whole files, so a pass cannot bias the field of its key.
    """
    partition = sample.partition
    if sample.strata.are_blocks:
        return sample.pairs
    drawn = random_pairs(sample, SAMPLED_PAIRS, [int(keys.min()) for keys in partition.records.keys])
    unreached = ~partition.reaches(drawn)
    each = sample.strata.totals.prod(axis=0).sum() / SAMPLED_PAIRS
    if partition.relation.one_file:  # each pair can be drawn from either end
        unreached, each = unreached & (drawn.a != drawn.b), each / 2
    return Sampled.joined([sample.pairs, standing_for(drawn[unreached], each)])


def standing_for(pairs: Pairs, each: float) -> Sampled:
    return Sampled(pairs.a, pairs.b, np.zeros(len(pairs), np.float32), np.full(len(pairs), each))
