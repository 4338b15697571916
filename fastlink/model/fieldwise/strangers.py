"""The sample of pairs that stands for all those that are no candidates."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastlink.fields.pairs import Pairs
from fastlink.fields.partition import Partition
from fastlink.job.settings import Rule
from fastlink.model.constants import BORROWED_PAIRS, LEAST_PAIRS, MOST_WAYS, SAMPLED_PAIRS, UNREACHED_PAIRS
from fastlink.model.method import Sample
from fastlink.search.candidates import (
    Sampled,
)
from fastlink.search.passes import Pass
from fastlink.search.rough import exclusion, plain_sweep
from fastlink.search.sweep import Sweep
from fastlink_kernels.graph import group_by
from fastlink_kernels.jit import Array


def other_pairs(sample: Sample) -> tuple[Sampled, int]:
    """A sample of the pairs within strata that are no candidates, whether a pass reached them or not.

    So the strangers are those of the whole files, and a pass cannot bias the field of its key. Also
    gives the number of those that a pass did reach, which come first.
    """
    strata, parts = sample.strata, [sample.pairs[sample.pairs.places_among(sample.candidates) < 0]]
    rng = np.random.default_rng([int(keys.min()) for keys in sample.partition.records.keys])
    records = [np.flatnonzero(side >= 0) for side in strata.of]
    if not strata.are_blocks and () not in (sample.partition.job.block or ()):
        parts.append(_unreached(sample, records, rng))
    # Blocks so strict that they hold few strangers borrow some: random pairs from different blocks.
    lacking = LEAST_PAIRS * strata.relation.room(strata.totals).sum() - strata.totals.prod(axis=0).sum()
    if lacking > 0:
        drawn = Pairs(*(rng.choice(of_side, BORROWED_PAIRS) for of_side in records))
        drawn = drawn[strata.of[0][drawn.a] != strata.of[1][drawn.b]]
        parts.append(_standing_for(drawn, np.full(len(drawn), lacking / BORROWED_PAIRS)))
    return Sampled.joined(parts), len(parts[0])


def _unreached(sample: Sample, records: Sequence[Array], rng: np.random.Generator) -> Sampled:
    """Pairs drawn at random, and others that agree in a field, or a household would seldom be seen.

    A pair stands for one over its chance of being drawn in any of these ways.
    """
    partition, ways, drawn = sample.partition, [], []
    columns = sorted(partition.compared, key=lambda column: -len(column.values))[:MOST_WAYS]
    for column in columns:
        members, starts = group_by(column.codes[1][records[1]], len(column.values))
        sizes = np.diff(starts) * (np.arange(len(column.values)) > 0)
        a = rng.choice(records[0], UNREACHED_PAIRS)
        a = a[sizes[column.codes[0][a]] > 0]
        values = column.codes[0][a]
        drawn.append(Pairs(a, records[1][members[starts[values] + rng.integers(sizes[values])]]))
        ways.append(np.where(sizes > 0, UNREACHED_PAIRS / len(records[0]) / sizes.clip(1), 0))
    pairs = Pairs.joined([*drawn, Pairs(*(rng.choice(of_side, 4 * UNREACHED_PAIRS) for of_side in records))])
    pairs = pairs[~partition.reaches(pairs)]
    chances = np.full(len(pairs), 4 * UNREACHED_PAIRS / len(records[0]) / len(records[1]))
    for column, way in zip(columns, ways, strict=True):
        codes = column.codes[0][pairs.a]
        chances += way[codes] * (codes == column.codes[1][pairs.b])
    scale = partition.relation.pairs(*sample.strata.totals[:, 0]) / len(records[0]) / len(records[1])
    return _standing_for(pairs, scale / chances)[(pairs.a != pairs.b) | (not partition.relation.one_file)]


def _standing_for(pairs: Pairs, each: Array) -> Sampled:
    return Sampled(
        pairs.a.astype(np.uint32), pairs.b.astype(np.uint32), np.zeros(len(pairs), np.float32), each
    )


def sweep(partition: Partition, blocking: Pass, rules: Sequence[Rule], _: None = None) -> Sweep:
    """A pair belongs to the first of the rules that reaches it."""
    plain, earlier = plain_sweep(partition), rules[: rules.index(blocking.rule)]
    return replace(
        plain,
        bonuses=(*plain.bonuses, *(exclusion(partition, rule) for rule in earlier)),
        sample_rate=min(SAMPLED_PAIRS / len(rules) / max(blocking.pairs, 1), 1),
    )
