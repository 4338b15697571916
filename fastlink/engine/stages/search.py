"""The third stage: each pass is swept once, and leaves the candidates in partitions that part no rivals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import Any

import numpy as np

from fastlink.engine.dataset import Dataset, News, Setting, method_of, total, with_news
from fastlink.engine.scheduler import Stage, Stored, each_result
from fastlink.engine.stages.blocks import Blocking, Retiring, Sizes, block, fates_in, measure
from fastlink.engine.stages.groups import Groups, group_rivals, is_sampled, lots_by_block
from fastlink.fields.pairs import Scored, Sides
from fastlink.fields.partition import Partition, by_number, by_place
from fastlink.job.settings import Rule, spell
from fastlink.model.method import Strata
from fastlink.search.batches import batches, batches_by_task
from fastlink.search.candidates import NONE_FOUND, Found, Sampled
from fastlink.search.passes import Pass
from fastlink.search.retirement import (
    NEVER,
    RETIRED,
    Progress,
    differences_needed,
    least_differences,
    whole_share,
)
from fastlink.search.scoring import longest_side
from fastlink.search.sweep import Sweep, raise_best, sample_chances, sweep_batches
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class Searched:
    groups: Groups
    graded: Stage[Any]  # for each partition of the groups; see _grade for its parts
    sampled: list[Stage[Sampled]]  # [pass][home of the smaller file's record], by records' numbers
    fates: Stage[Sides]
    passes: list[Blocking]
    sizes: list[Sizes]
    compared: int  # pairs, each counted once however many passes reach it


@dataclass(frozen=True)
class _Plan:
    """How the passes of one search are swept."""

    rules: Sequence[Rule]
    regroup: bool  # whether the pairs go home to be grouped, or are decided where they were found
    draws_blocks: bool  # whether the fit's sample is of whole blocks


@dataclass(frozen=True)
class _Report:
    """What a sweep sends to one home."""

    news: News
    found: Found  # by the home of their record of A
    sampled: Sampled  # by that of their record of the smaller file
    compared: int  # pairs, which only the first home is told of


def search(dataset: Dataset, rules: Sequence[Rule], fates: Stage[Sides]) -> Searched:
    scheduler, journal = dataset.scheduler, dataset.journal
    # The blocks of a single pass part no rivals. A job that is fitted whole needs no groups.
    tangled = len(rules) > 1 or (dataset.job.relation.one_file and len(dataset.setting.required) > 0)
    plan = _Plan(
        rules, regroup=tangled and is_sampled(dataset), draws_blocks=is_sampled(dataset) and not tangled
    )
    passes: list[Blocking] = []
    sizes: list[Sizes] = []
    heard: list[Stage[Any]] = []  # by each home, after each pass; see _hear for its parts
    swept: list[list[Stored[Any]]] = [[] for _ in dataset.homes]  # by partition
    for number, rule in enumerate(rules):
        progress = heard[-1].part("progress") if heard else None
        with journal.stage("blocking"):
            retiring = _retiring(dataset, rules[:number], rule, heard[-1]) if heard else None
            passes.append(block(dataset, rule, fates, progress, retiring, with_ids=not plan.regroup))
        of_pass, tasks, news = _sweep_pass(dataset, plan, passes[-1], fates, progress, retiring is not None)
        sizes.append(of_pass)
        heard.append(news)
        fates = news.part("fates")
        for partition, task in tasks:
            swept[partition].append(task)

    with journal.stage("compare"):
        if plan.regroup:
            # Copies that lack one pass's key are spread over its partitions, and meet only in another's.
            copies = [blocking.blocked.part("copies") for blocking in passes]
            found = [news.part("found") for news in heard]
            asked = [blocking.blocked.part("asked") for blocking in passes if dataset.job.always]
            groups = group_rivals(dataset, found, heard[-1].part("progress"), fates, copies, asked)
            swept = [[] for _ in swept]
        else:
            found_there = [[task.part("found") for task in tasks] for tasks in swept]
            lots = heard[0].part("lots") if plan.draws_blocks else None
            groups = Groups(passes[0].shuffled, found_there, lots)
        by_block = method_of(dataset.job).by_block(dataset.profile)
        blocks: Sequence[Any] = passes[0].passes if by_block else [None for _ in swept]
        histograms = [[task.part("histogram") for task in tasks] for tasks in swept]
        columns = groups.partitions, groups.found, blocks, histograms
        graded = scheduler.map("grade", _grade, *columns, totals=sizes[0].present)
        scheduler.run(graded)
    sampled = [news.part("sampled") for news in heard]
    compared = sum(scheduler.values([news[0].part("compared") for news in heard]))
    return Searched(groups, graded, sampled, fates, passes, sizes, compared)


def _retiring(dataset: Dataset, earlier: Sequence[Rule], rule: Rule, heard: Stage[Any]) -> Retiring | None:
    """None if everybody takes part in this pass."""
    profile = dataset.profile
    is_of_rule = spell(rule) in map(spell, profile.job.rule_passes)
    if not profile.job.relation.exclusive or is_of_rule or whole_share(profile, rule) == 1:
        return None
    differences, by_needed = (
        least_differences(profile, earlier),
        total(dataset.scheduler, heard.part("needed")),
    )
    return Retiring(differences, float(by_needed[: differences + 1].sum() / by_needed.sum()))


def _sweep_pass(
    dataset: Dataset,
    plan: _Plan,
    blocking: Blocking,
    fates: Stage[Sides],
    progress: Stage[Progress] | None,
    is_thinned: bool,
) -> tuple[Sizes, list[tuple[int, Stored[Any]]], Stage[Any]]:
    """The pass's sizes, its tasks with the numbers of their partitions, and what each home hears of them."""
    scheduler, journal, count = dataset.scheduler, dataset.journal, len(blocking.shuffled)
    sums: Sequence[Any] = [None] * count
    if method_of(dataset.job).standardise:
        sums = scheduler.map("standardise", _standardise, blocking.shuffled, blocking.passes)

    def sweeps(shares: list[tuple[int, int]]) -> Stage[Any]:
        inputs = blocking.shuffled, blocking.shuffled.part("best"), blocking.passes, sums
        columns = ([of_partitions[partition] for partition, _ in shares] for of_partitions in inputs)
        shared = {"plan": plan, "setting": dataset.stored_setting, "partitions": count}
        return scheduler.map("sweep", _sweep, *columns, shares, **shared)

    # Each partition is swept as soon as it is blocked. Only a giant block needs more tasks than that one.
    shares = [(partition, 0) for partition in range(count)]
    stages = [sweeps(shares)]
    with journal.stage("blocking"):
        if not scheduler.is_finished(blocking.blocked):  # else an earlier attempt may be past this pass
            scheduler.start(stages[0])
        sizes = measure(dataset, blocking, is_thinned)
    further = [
        (partition, share)
        for partition, pairs in enumerate(sizes.task_pairs)
        for share in range(1, len(pairs))
    ]
    if further:
        stages.append(sweeps(further))
    reports = ([stage.part(home) for stage in stages] for home in range(len(dataset.homes)))
    known: Sequence[Any] = progress or [None for _ in fates]
    heard = scheduler.map("hear", _hear, fates, known, reports)
    tasks, shares = each_result(stages), shares + further
    pairs = [sum(sizes.task_pairs[partition][share : share + 1]) for partition, share in shares]
    with journal.stage("compare"), journal.counting("comparing", pairs) as done:
        scheduler.run(() if scheduler.is_finished(heard) else tasks, done)
        if plan.regroup:
            scheduler.run(heard)
            scheduler.discard([*tasks, *blocking.shuffled])
    return sizes, [(partition, task) for (partition, _), task in zip(shares, tasks, strict=True)], heard


def _standardise(partition: Partition, blocking: Pass) -> Array:
    standardise = method_of(partition.job).standardise
    assert standardise
    return standardise(partition, blocking, batches(blocking, longest_side(partition.compared)))


def _sweep(
    partition: Partition,
    best: Sides | None,
    blocking: Pass,
    sums: Array | None,
    share: tuple[int, int],
    plan: _Plan,
    setting: Setting,
    partitions: int,
) -> Iterator[tuple[object, Any]]:
    """Yields a report for each home. `share` has the numbers of the partition and of this task within it."""
    sweep = method_of(partition.job).sweep(partition, blocking, plan.rules, sums)
    # Where many have retired, a partition stands for several, and samples as many pairs as they would.
    sweep = replace(sweep, best=best, sample_rate=min(sweep.sample_rate * (setting.homes / partitions), 1))
    work = batches_by_task(blocking, longest_side(partition.compared))
    swept, records = sweep_batches(sweep, work[share[1]] if work else []), partition.records
    kept, number = swept.kept, (partition.job.block or ()).index(blocking.rule)
    place = plan.rules.index(blocking.rule) * setting.homes + share[0]
    blocks = blocking.blocks[0][kept.a].astype(np.int64) + (place << 32)
    found = by_number(
        Found(kept.a, kept.b, kept.scores, np.full(len(kept), number, np.int16), blocks), records
    )
    chances = sample_chances(sweep, swept.sampled)
    if best:
        of_retired = np.maximum(best[0][swept.sampled.a], best[1][swept.sampled.b]) == RETIRED
        chances[of_retired] *= whole_share(partition.profile, blocking.rule)
    sampled = by_number(Sampled(**vars(swept.sampled), stands_for=1 / chances), records)
    reports = map(
        _Report,
        _news(partition, blocking, sweep, kept, plan).by_home(setting),
        setting.by_home(found if plan.regroup else NONE_FOUND, 0),
        setting.by_home(sampled, int(np.argmin(partition.profile.totals))),
        chain([swept.compared], repeat(0)),
    )
    yield from enumerate(reports)
    if not plan.regroup:
        yield from (("found", found), ("histogram", swept.histogram))


def _news(partition: Partition, blocking: Pass, sweep: Sweep, kept: Scored, plan: _Plan) -> News:
    values = {"fates": fates_in(partition, blocking)}
    if len(plan.rules) > 1 or plan.regroup:
        values["best"] = Progress.none(partition.records.sizes).best
        raise_best(values["best"], kept)
    if blocking.rule != plan.rules[-1]:
        values["needed"] = differences_needed(partition, sweep, kept)
    if plan.draws_blocks:
        values["lots"] = lots_by_block(partition, blocking)
    return News(partition.records.numbers, values)


def _hear(fates: Sides, progress: Progress | None, reports: list[list[_Report]]) -> Iterator[tuple[str, Any]]:
    """One home's records after a pass, and the pairs that came home with them."""
    heard, sizes = [report for of_stage in reports for report in of_stage], (len(fates[0]), len(fates[1]))
    news, progress = [report.news for report in heard], progress or Progress.none(sizes)
    needed = with_news(progress.needed, news, "needed", np.minimum)
    yield "fates", with_news(fates, news, "fates")
    yield "progress", Progress(with_news(progress.best, news, "best"), needed)
    yield "needed", sum(np.bincount(of_side, minlength=NEVER + 1) for of_side in needed)
    if "lots" in news[0].values:
        yield "lots", with_news((np.zeros(sizes[0], np.uint16), np.zeros(sizes[1], np.uint16)), news, "lots")
    yield "compared", sum(report.compared for report in heard)
    yield "found", Found.joined([report.found for report in heard])
    yield "sampled", Sampled.joined([report.sampled for report in heard])


def _grade(
    partition: Partition, found: list[Found], blocks: Pass | None, histograms: list[Array], totals: Array
) -> Iterator[tuple[str, Any]]:
    method = method_of(partition.job)
    pairs = method.grade(partition, by_place(Found.joined([NONE_FOUND, *found]), partition.records))
    yield "candidates", pairs if method.learns_from_verdicts else pairs[partition.verdicts(pairs) == 0]
    histogram = np.concatenate([np.zeros((0, 3), np.int64), *histograms])
    yield "strata", Strata.of_blocks(blocks, histogram) if blocks else Strata.of_files(partition, totals)
    yield "histogram", np.bincount(histogram[:, 1], histogram[:, 2], 1).astype(np.int64)
    yield "numbers", partition.records.numbers
