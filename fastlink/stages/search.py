"""The third stage: each pass is swept once, and leaves the candidates in partitions that part no rivals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastlink.blocking.batches import shares
from fastlink.blocking.passes import Pass
from fastlink.compare.scoring import longest_side
from fastlink.compare.sweep import raise_best, sample_chances, sweep_batches
from fastlink.job.settings import Rule
from fastlink.model.method import NONE_FOUND, Candidates, Found, Sampled, Strata
from fastlink.pairs import Sides
from fastlink.partition import Partition, by_number, by_place
from fastlink.stages.blocks import Blocking, block
from fastlink.stages.dataset import Dataset, method_of
from fastlink.stages.groups import Cuts, group_rivals, lots_by_block
from fastlink.tasks.scheduler import Stored
from fastlink_kernels.jit import Array
from fastlink_kernels.scan import UNSEEN


@dataclass(frozen=True)
class Searched:
    partitions: list[Stored[Partition]]
    candidates: list[Stored[Candidates]]
    strata: list[Stored[Strata]]
    sampled: list[Stored[Sampled]]  # by records' numbers
    lots: Sides | None  # see groups.py; None if the groups were not needed, as one partition holds them all
    passes: list[Blocking]
    compared: int
    histogram: Array  # [bin of the score]
    cuts: Cuts


def search(dataset: Dataset, rules: Sequence[Rule], free: Sides, fates: Sides) -> Searched:
    scheduler, count = dataset.scheduler, len(dataset.partitions)
    # A single partition parts no rivals, and nor do the blocks of a single pass.
    regroup = count > 1 and (len(rules) > 1 or (dataset.job.relation.one_file and len(dataset.required) > 0))
    best, passes, compared, histogram = dataset.by_record(UNSEEN, np.float32), [], 0, np.zeros(1, np.int64)
    swept: list[list[Stored[Any]]] = [[] for _ in range(count)]
    for rule in rules:
        with dataset.journal.stage("blocking"):
            passes.append(block(dataset, rule, free, fates))
        with dataset.journal.stage("compare"):
            for k, share in _sweep_pass(dataset, passes, rules, best):
                if len(rules) > 1 or regroup:
                    raise_best(best, scheduler.get(share.part("found")))
                pairs, bins = scheduler.get(share.part("counts"))
                compared, histogram = compared + pairs, histogram + bins
                swept[k].append(share)
            scheduler.discard(passes[-1].partitions if regroup else ())

    with dataset.journal.stage("compare"):
        found, histograms = (
            [[share.part(name) for share in own] for own in swept] for name in ("found", "histogram")
        )
        lots: Sides | None
        if regroup:
            partitions, found, lots, cuts = group_rivals(dataset, found, best, free, passes[-1].copies)
        else:
            partitions, cuts = passes[-1].partitions, Cuts()
            lots = lots_by_block(dataset, passes[-1]) if len(rules) == 1 else None
        blocks: Sequence[Any] = (
            passes[-1].passes if method_of(dataset.job).by_block(dataset.profile) else [None] * count
        )
        graded = scheduler.map(
            "grade",
            _grade,
            partitions,
            found,
            blocks,
            histograms if not regroup else [[]] * count,
            totals=passes[-1].present,
        )
        scheduler.run(graded)
    candidates, strata = ([own.part(name) for own in graded] for name in ("candidates", "strata"))
    sampled = [share.part("sampled") for own in swept for share in own]
    return Searched(partitions, candidates, strata, sampled, lots, passes, compared, histogram, cuts)


def _sweep_pass(
    dataset: Dataset, passes: list[Blocking], rules: Sequence[Rule], best: Sides
) -> list[tuple[int, Stored[Any]]]:
    """Sweep the last of the passes. Gives each task with the number of its partition."""
    scheduler, blocking = dataset.scheduler, passes[-1]
    tasks = [(k, share) for k, own in enumerate(blocking.shares) for share in range(len(own))]
    owners = [k for k, _ in tasks]
    columns = (
        [blocking.partitions[k] for k in owners],
        [blocking.passes[k] for k in owners],
        [share for _, share in tasks],
    )
    sums = scheduler.map("standardise", _standardise, *columns) if method_of(dataset.job).standardise else []
    sums_of = ([own for own, owner in zip(sums, owners, strict=False) if owner == k] for k in owners)
    numbers = (scheduler.get(blocking.summaries[k]).numbers for k in owners)
    bests = ((best[0][a], best[1][b]) if len(passes) > 1 else None for a, b in numbers)
    firsts = np.cumsum([0, *(count for own in passes for count in own.counts)])[-1 - len(blocking.counts) :]
    swept = scheduler.map("sweep", _sweep, *columns, sums_of, bests, firsts[owners], rules=rules)
    with dataset.journal.counting("comparing", [pairs for own in blocking.shares for pairs in own]) as done:
        scheduler.run(swept, done)
    return list(zip(owners, swept, strict=True))


def _standardise(partition: Partition, blocking: Pass, share: int) -> Array:
    standardise = method_of(partition.job).standardise
    assert standardise
    return standardise(partition, blocking, shares(blocking, longest_side(partition.compared))[share])


def _sweep(
    partition: Partition,
    blocking: Pass,
    share: int,
    sums: list[Array],
    best: Sides | None,
    first_block: int,
    rules: Sequence[Rule],
) -> Iterator[tuple[str, Any]]:
    sweep = replace(method_of(partition.job).sweep(partition, blocking, rules, sum(sums)), best=best)
    swept = sweep_batches(sweep, shares(blocking, longest_side(partition.compared))[share])
    kept, number = swept.kept, (partition.job.block or ()).index(blocking.rule)
    blocks = blocking.blocks[0][kept.a].astype(np.int64) + first_block
    found = Found(kept.a, kept.b, kept.scores, np.full(len(kept), number, np.int16), blocks)
    sampled = Sampled(**vars(swept.sampled), stands_for=1 / sample_chances(sweep, swept.sampled))
    yield from (
        ("found", by_number(found, partition.records)),
        ("sampled", by_number(sampled, partition.records)),
    )
    yield "histogram", swept.histogram
    yield (
        "counts",
        (
            swept.compared,
            np.bincount(swept.histogram[:, 1], swept.histogram[:, 2], sweep.bins + 1).astype(np.int64),
        ),
    )


def _grade(
    partition: Partition, found: list[Found], blocks: Pass | None, histograms: list[Array], totals: Array
) -> Iterator[tuple[str, Any]]:
    method = method_of(partition.job)
    pairs = method.grade(partition, by_place(Found.joined([NONE_FOUND, *found]), partition.records))
    yield "candidates", pairs if method.learns_from_verdicts else pairs[partition.verdicts(pairs) == 0]
    histogram = np.concatenate([np.zeros((0, 3), np.int64), *histograms])
    yield "strata", Strata.of_blocks(blocks, histogram) if blocks else Strata.of_files(partition, totals)
