"""The third stage: each pass is swept once, and leaves the candidates in partitions that part no rivals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastlink.engine.dataset import Dataset, method_of
from fastlink.engine.scheduler import Stored
from fastlink.engine.stages.blocks import Blocking, block
from fastlink.engine.stages.groups import Cuts, group_rivals, is_sampled, lots_by_block
from fastlink.fields.pairs import Sides
from fastlink.fields.partition import Partition, Profile, by_number, by_place
from fastlink.job.settings import Rule
from fastlink.model.method import Strata
from fastlink.search.batches import batches_by_task
from fastlink.search.candidates import NONE_FOUND, Candidates, Found, Sampled
from fastlink.search.passes import Pass
from fastlink.search.retirement import NEVER, RETIRED, differences_needed, least_differences, whole_share
from fastlink.search.scoring import longest_side
from fastlink.search.sweep import raise_best, sample_chances, sweep_batches
from fastlink_kernels.jit import Array
from fastlink_kernels.scan import UNSEEN


@dataclass(frozen=True)
class Searched:
    partitions: list[Stored[Partition]]
    candidates: list[Stored[Candidates]]
    strata: list[Stored[Strata]]
    sampled: list[Stored[Sampled]]  # by records' numbers
    lots: Sides | None  # see groups.py; None if the job is small enough to be fitted whole
    passes: list[Blocking]
    compared: int
    histogram: Array  # [bin of the score]
    cuts: Cuts


def search(dataset: Dataset, rules: Sequence[Rule], free: Sides, fates: Sides) -> Searched:
    scheduler, count = dataset.scheduler, len(dataset.partitions)
    # The blocks of a single pass part no rivals. A job that is fitted whole needs no groups.
    tangled = len(rules) > 1 or (dataset.job.relation.one_file and len(dataset.required) > 0)
    regroup = tangled and is_sampled(dataset)
    best, passes, compared, histogram = dataset.by_record(UNSEEN, np.float32), [], 0, np.zeros(1, np.int64)
    needed = dataset.by_record(NEVER, np.uint8)  # see differences_needed
    swept: list[list[Stored[Any]]] = [[] for _ in range(count)]
    for number, rule in enumerate(rules):
        with dataset.journal.stage("blocking"):
            retired = _retired(dataset.profile, rules[:number], rule, needed)
            passes.append(block(replace(dataset, with_ids=not regroup), rule, free, fates, retired))
        with dataset.journal.stage("compare"):
            for k, task in _sweep_pass(dataset, passes, rules, best, retired):
                if len(rules) > 1 or regroup:
                    raise_best(best, scheduler.get(task.part("found")))
                for side, (numbers, own) in enumerate(scheduler.get(task.part("needed"))):
                    needed[side][numbers] = np.minimum(needed[side][numbers], own)
                pairs, bins = scheduler.get(task.part("counts"))
                compared, histogram = compared + pairs, histogram + bins
                swept[k].append(task)
            scheduler.discard(passes[-1].partitions if regroup else ())

    with dataset.journal.stage("compare"):
        found, histograms = (
            [[task.part(name) for task in own] for own in swept] for name in ("found", "histogram")
        )
        lots: Sides | None
        if regroup:
            # Copies that lack one pass's key are spread over its partitions, and meet only in another's.
            copies = [own for blocking in passes for own in blocking.copies]
            partitions, found, lots, cuts = group_rivals(dataset, found, best, free, copies)
        else:
            partitions, cuts = passes[0].partitions, Cuts()
            lots = lots_by_block(dataset, passes[0]) if is_sampled(dataset) else None
        blocks: Sequence[Any] = (
            passes[0].passes if method_of(dataset.job).by_block(dataset.profile) else [None] * count
        )
        graded = scheduler.map(
            "grade",
            _grade,
            partitions,
            found,
            blocks,
            histograms if not regroup else [[]] * count,
            totals=passes[0].present,
        )
        scheduler.run(graded)
    candidates, strata = ([own.part(name) for own in graded] for name in ("candidates", "strata"))
    sampled = [task.part("sampled") for own in swept for task in own]
    return Searched(partitions, candidates, strata, sampled, lots, passes, compared, histogram, cuts)


def _retired(profile: Profile, earlier: Sequence[Rule], rule: Rule, needed: Sides) -> Sides | None:
    """None if everybody takes part in this pass."""
    if not earlier or not profile.job.relation.exclusive or whole_share(profile, rule) == 1:
        return None
    differences = least_differences(profile, earlier)
    return needed[0] <= differences, needed[1] <= differences


def _sweep_pass(
    dataset: Dataset, passes: list[Blocking], rules: Sequence[Rule], best: Sides, retired: Sides | None
) -> list[tuple[int, Stored[Any]]]:
    """Sweep the last of the passes. Gives each task with the number of its partition."""
    scheduler, blocking = dataset.scheduler, passes[-1]
    tasks = [(k, task) for k, own in enumerate(blocking.task_pairs) for task in range(len(own))]
    owners = [k for k, _ in tasks]
    columns = (
        [blocking.partitions[k] for k in owners],
        [blocking.passes[k] for k in owners],
        [task for _, task in tasks],
    )
    sums = scheduler.map("standardise", _standardise, *columns) if method_of(dataset.job).standardise else []
    sums_of = ([own for own, owner in zip(sums, owners, strict=False) if owner == k] for k in owners)
    numbers = (scheduler.get(blocking.summaries[k]).numbers for k in owners)
    if retired:
        best = np.where(retired[0], RETIRED, best[0]), np.where(retired[1], RETIRED, best[1])
    bests = ((best[0][a], best[1][b]) if len(passes) > 1 else None for a, b in numbers)
    firsts = np.cumsum([0, *(count for own in passes for count in own.counts)])[-1 - len(blocking.counts) :]
    shared = {"rules": rules, "stands_for": len(dataset.partitions) / len(blocking.partitions)}
    swept = scheduler.map("sweep", _sweep, *columns, sums_of, bests, firsts[owners], **shared)
    with dataset.journal.counting("comparing", [blocking.task_pairs[k][task] for k, task in tasks]) as done:
        scheduler.run(swept, done)
    return list(zip(owners, swept, strict=True))


def _standardise(partition: Partition, blocking: Pass, task: int) -> Array:
    standardise = method_of(partition.job).standardise
    assert standardise
    return standardise(partition, blocking, batches_by_task(blocking, longest_side(partition.compared))[task])


def _sweep(
    partition: Partition,
    blocking: Pass,
    task: int,
    sums: list[Array],
    best: Sides | None,
    first_block: int,
    rules: Sequence[Rule],
    stands_for: float,
) -> Iterator[tuple[str, Any]]:
    """Where many have retired, a partition `stands_for` several, and samples as many pairs as they would."""
    sweep = method_of(partition.job).sweep(partition, blocking, rules, sum(sums))
    sweep = replace(sweep, best=best, sample_rate=min(sweep.sample_rate * stands_for, 1))
    swept = sweep_batches(sweep, batches_by_task(blocking, longest_side(partition.compared))[task])
    kept, number = swept.kept, (partition.job.block or ()).index(blocking.rule)
    blocks = blocking.blocks[0][kept.a].astype(np.int64) + first_block
    found = Found(kept.a, kept.b, kept.scores, np.full(len(kept), number, np.int16), blocks)
    chances = sample_chances(sweep, swept.sampled)
    if best:
        of_retired = np.maximum(best[0][swept.sampled.a], best[1][swept.sampled.b]) == RETIRED
        chances[of_retired] *= whole_share(partition.profile, blocking.rule)
    sampled = Sampled(**vars(swept.sampled), stands_for=1 / chances)
    needed = differences_needed(partition, sweep, kept) if blocking.rule != rules[-1] else ()
    records, sure = partition.records, (np.flatnonzero(own != NEVER) for own in needed)
    by_bin = np.bincount(swept.histogram[:, 1], swept.histogram[:, 2], sweep.bins + 1).astype(np.int64)
    yield "needed", [(records.numbers[side][own], needed[side][own]) for side, own in enumerate(sure)]
    yield "found", by_number(found, records)
    yield "sampled", by_number(sampled, records)
    yield "histogram", swept.histogram
    yield "counts", (swept.compared, by_bin)


def _grade(
    partition: Partition, found: list[Found], blocks: Pass | None, histograms: list[Array], totals: Array
) -> Iterator[tuple[str, Any]]:
    method = method_of(partition.job)
    pairs = method.grade(partition, by_place(Found.joined([NONE_FOUND, *found]), partition.records))
    yield "candidates", pairs if method.learns_from_verdicts else pairs[partition.verdicts(pairs) == 0]
    histogram = np.concatenate([np.zeros((0, 3), np.int64), *histograms])
    yield "strata", Strata.of_blocks(blocks, histogram) if blocks else Strata.of_files(partition, totals)
