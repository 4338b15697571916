"""The fourth stage: the model is fitted once, on whole groups of rivals from all partitions."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastlink.engine.dataset import NOWHERE, Dataset, method_of
from fastlink.engine.scheduler import Stored
from fastlink.engine.stages.groups import ALONE, LOTS, sample_size
from fastlink.engine.stages.search import Searched
from fastlink.fields.pairs import Sides
from fastlink.fields.partition import Partition, by_number, by_place
from fastlink.job.settings import Rule
from fastlink.model.method import Fit, Sample, Strata
from fastlink.search.candidates import Candidates, Sampled
from fastlink.search.passes import blocked
from fastlink_kernels.jit import Array


def fit(dataset: Dataset, searched: Searched, free: Sides, earlier: Fit | None = None) -> Stored[Fit] | None:
    """None if no pair was compared."""
    if not searched.compared:
        return None
    scheduler, first = dataset.scheduler, searched.passes[0]
    partition, candidates, sampled = searched.partitions[0], searched.candidates[0], searched.sampled
    if searched.lots:
        partition, candidates, sampled = _draw(dataset, searched, searched.lots, sample_size(dataset), free)
    with dataset.journal.stage("model"):
        fitted = scheduler.call(
            "fit",
            _fit,
            partition=partition,
            candidates=candidates,
            sampled=sampled,
            rule=first.rule,
            totals=first.present,
            histogram=searched.histogram,
            room=first.room,
            earlier=earlier and earlier.model,
        )
        scheduler.run([fitted])
    scheduler.discard({partition, candidates} - {*searched.partitions, *searched.candidates})
    return fitted


def _draw(
    dataset: Dataset, searched: Searched, lots: Sides, size: int, free: Sides
) -> tuple[Stored[Partition], Stored[Candidates], list[Stored[Sampled]]]:
    """The groups with the lowest lots. A sampled pair brings its other record along, and no more."""
    scheduler, small = dataset.scheduler, int(np.argmin(dataset.profile.totals))
    chosen = choose_groups(lots, small, size)
    numbers = np.flatnonzero(chosen[small]).astype(np.uint32)
    candidates = scheduler.map(
        "draw", _drawn_candidates, searched.partitions, searched.candidates, side=small, numbers=numbers
    )
    sampled = scheduler.map("draw-pairs", _drawn_pairs, searched.sampled, side=small, numbers=numbers)
    destinations = dataset.job.relation.sides(
        lambda side: np.where(chosen[side], np.int8(0), np.int8(NOWHERE))
    )
    for pairs in scheduler.values(sampled):
        destinations[1 - small][pairs.of(1 - small)] = 0
    [partition] = dataset.join(dataset.split((chosen[0] & free[0], chosen[1] & free[1]), destinations, 1))
    return partition, scheduler.call("gather", _gathered, partition=partition, parts=candidates), sampled


def choose_groups(lots: Sides, small: int, records: int) -> Sides:
    """About so many records. Those of a larger file that are in no pair leave room for the smaller."""
    counts = np.array([np.bincount(own, minlength=2 * LOTS).reshape(2, LOTS) for own in lots])
    spare = counts[1 - small, 1] * (len(lots[0]) != len(lots[1]))
    first_paired = int(np.argmax(counts[:, 0].any(axis=0)))
    last = max(int(np.searchsorted(np.cumsum(counts.sum(axis=(0, 1)) - spare), records)), first_paired)
    lasts = np.full((2, 2), last, np.uint16)
    lasts[1 - small, 1] = min(last, int(np.searchsorted(np.cumsum(spare), records)))
    a, b = (
        np.where(own < ALONE, own <= paired, own % LOTS <= alone)
        for own, (paired, alone) in zip(lots, lasts, strict=True)
    )
    return a, b


def _drawn_pairs(pairs: Sampled, side: int, numbers: Array) -> Sampled:
    return pairs[np.isin(pairs.of(side), numbers)]


def _drawn_candidates(partition: Partition, candidates: Candidates, side: int, numbers: Array) -> Candidates:
    drawn = np.isin(partition.records.numbers[side], numbers)
    return by_number(candidates[drawn[candidates.of(side)]], partition.records)


def _gathered(partition: Partition, parts: list[Candidates]) -> Candidates:
    pairs = by_place(Candidates.joined(parts), partition.records)
    pairs = pairs[partition.present[0][pairs.a] & partition.present[1][pairs.b]]
    return pairs[np.argsort(pairs.a, kind="stable")]


def _fit(
    partition: Partition,
    candidates: Candidates,
    sampled: list[Sampled],
    rule: Rule,
    totals: Array,
    histogram: Array,
    room: int,
    earlier: Any,
) -> Fit:
    method = method_of(partition.job)
    by_block = method.by_block(partition.profile)
    strata = Strata.of_blocks(blocked(partition, rule)) if by_block else Strata.of_files(partition, totals)
    pairs, small = by_place(Sampled.joined(sampled), partition.records), np.argmin(partition.profile.totals)
    pairs = replace(
        pairs, stands_for=pairs.stands_for * (strata.totals[small].sum() / strata.sizes[small].sum())
    )
    return method.fit(Sample(partition, candidates, strata, pairs, histogram, room, earlier))
