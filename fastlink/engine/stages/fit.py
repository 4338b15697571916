"""The fourth stage: the model is fitted once, on whole groups of rivals from all partitions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastlink.engine.dataset import Dataset, Setting, method_of, still_free
from fastlink.engine.scheduler import Stored
from fastlink.engine.shuffle import NOWHERE, Route, shuffle
from fastlink.engine.stages.groups import ALONE, LOTS, sample_size
from fastlink.engine.stages.search import Searched
from fastlink.fields.pairs import Sides
from fastlink.fields.partition import Partition, by_place
from fastlink.fields.records import Records
from fastlink.job.settings import Rule
from fastlink.model.method import Fit, Sample, Strata
from fastlink.search.candidates import Candidates, Sampled
from fastlink.search.passes import blocked
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class _Drawn:
    """The groups with the lowest lots, by records' numbers."""

    chosen: Sides
    sampled: Sampled  # the sampled pairs of the smaller file's chosen records


def fit(dataset: Dataset, searched: Searched, earlier: Fit | None = None) -> Stored[Fit] | None:
    """None if no pair was compared."""
    if not searched.compared:
        return None
    scheduler, graded, first = dataset.scheduler, searched.graded, searched.sizes[0]
    partition, candidates = searched.groups.partitions[0], graded[0].part("candidates")
    sampled = [of_pass[0] for of_pass in searched.sampled]
    if searched.groups.lots:
        partition, candidates, sampled = _draw(dataset, searched, searched.groups.lots)
    with dataset.journal.stage("model"):
        fitted = scheduler.call(
            "fit",
            _fit,
            partition=partition,
            candidates=candidates,
            sampled=sampled,
            rule=searched.passes[0].rule,
            totals=first.present,
            histograms=graded.part("histogram"),
            room=first.room,
            earlier=earlier and earlier.model,
        )
        scheduler.run([fitted])
    scheduler.discard([partition, candidates] if searched.groups.lots else [])
    return fitted


def _draw(
    dataset: Dataset, searched: Searched, lots: Sequence[Stored[Sides]]
) -> tuple[Stored[Partition], Stored[Candidates], list[Stored[Sampled]]]:
    """The sample's records and its pairs. A sampled pair brings its other record along, and no more."""
    scheduler, graded, small = dataset.scheduler, searched.graded, int(np.argmin(dataset.profile.totals))
    counts = scheduler.map("count-lots", count_lots, lots)
    lasts = scheduler.call("last-lots", last_lots, counts=counts, small=small, records=sample_size(dataset))
    of_homes = (list(of_passes) for of_passes in zip(*searched.sampled, strict=True))
    shared = {"lasts": lasts, "small": small, "setting": dataset.stored_setting}
    parts = scheduler.map("draw", _draw_at_home, range(len(lots)), lots, of_homes, **shared)
    drawn = scheduler.call("drawn", _all_drawn, parts=parts)
    [partition], _ = shuffle(dataset, 1, _route_to_fit, [searched.fates], {"drawn": drawn, "small": small})
    columns = graded.part("numbers"), graded.part("candidates")
    candidates = scheduler.map("draw-pairs", _drawn_candidates, *columns, drawn=drawn, small=small)
    gathered = scheduler.call("gather", _gathered, partition=partition, parts=candidates)
    return partition, gathered, [drawn.part("sampled")]


def count_lots(lots: Sides) -> Array:
    """[side, whether alone, lot]: the records."""
    return np.array(
        [np.bincount(of_side, minlength=2 * LOTS).reshape(2, LOTS) for of_side in lots], np.uint32
    )


def last_lots(counts: list[Array], small: int, records: int) -> Array:
    """[side, whether alone]: the last lots that give about so many records.

    Those of a larger file that are in no pair leave room for the smaller.
    """
    total = np.array(counts).sum(axis=0, dtype=np.int64)
    spare = total[1 - small, 1] if total[0].sum() != total[1].sum() else np.zeros(LOTS, np.int64)
    first_paired = int(np.argmax(total[:, 0].any(axis=0)))
    last = max(int(np.searchsorted(np.cumsum(total.sum(axis=(0, 1)) - spare), records)), first_paired)
    lasts = np.full((2, 2), last, np.uint16)
    lasts[1 - small, 1] = min(last, int(np.searchsorted(np.cumsum(spare), records)))
    return lasts


def are_drawn(lots: Sides, lasts: Array) -> Sides:
    a, b = (
        np.where(of_side < ALONE, of_side <= paired, of_side % LOTS <= alone)
        for of_side, (paired, alone) in zip(lots, lasts, strict=True)
    )
    return a, b


def _draw_at_home(
    home: int, lots: Sides, sampled: list[Sampled], lasts: Array, small: int, setting: Setting
) -> _Drawn:
    chosen, pairs, firsts = (
        are_drawn(lots, lasts),
        Sampled.joined(sampled),
        [starts[home] for starts in setting.starts],
    )
    a, b = ((np.flatnonzero(chosen[side]) + firsts[side]).astype(np.uint32) for side in (0, 1))
    return _Drawn((a, b), pairs[chosen[small][pairs.of(small) - firsts[small]]])


def _all_drawn(parts: list[_Drawn]) -> Iterator[tuple[str, Any]]:
    a, b = (np.concatenate([part.chosen[side] for part in parts]) for side in (0, 1))
    drawn = _Drawn((a, b), Sampled.joined([part.sampled for part in parts]))
    yield from (("", drawn), ("sampled", drawn.sampled))


def _route_to_fit(records: Records, setting: Setting, fates: Sides, drawn: _Drawn, small: int) -> Route:
    def among(side: int, numbers: Array) -> Array:
        return np.isin(records.numbers[side], numbers)

    free, chosen = (
        still_free(setting.profile.job, fates),
        [among(side, drawn.chosen[side]) for side in (0, 1)],
    )
    sent = records.relation.sides(lambda side: chosen[side].copy())
    sent[1 - small][among(1 - small, drawn.sampled.of(1 - small))] = True
    destinations = records.relation.sides(lambda side: np.where(sent[side], 0, NOWHERE))
    return Route((chosen[0] & free[0], chosen[1] & free[1]), destinations)


def _drawn_candidates(numbers: Sides, candidates: Candidates, drawn: _Drawn, small: int) -> Candidates:
    pairs = candidates[np.isin(numbers[small], drawn.chosen[small])[candidates.of(small)]]
    return replace(pairs, a=numbers[0][pairs.a], b=numbers[1][pairs.b])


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
    histograms: list[Array],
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
    bins = max(map(len, histograms))
    histogram = np.sum([np.pad(counts, (0, bins - len(counts))) for counts in histograms], axis=0)
    return method.fit(Sample(partition, candidates, strata, pairs, histogram, room, earlier))
