"""Sweeps over all pairs of a pass, as tasks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from fastlink.blocking.batches import Batch, batches
from fastlink.blocking.pairs import Pairs
from fastlink.blocking.passes import Pass
from fastlink.compare.scoring import Scorer
from fastlink.journal import Journal
from fastlink.scheduler import Scheduler
from fastlink_kernels.jit import Array
from fastlink_kernels.moments import field_moments
from fastlink_kernels.scan import UNSEEN, Selection, scan

Result = TypeVar("Result")


@dataclass(frozen=True)
class Scored(Pairs):
    scores: Array


_NONE = Scored(np.zeros(0, np.uint32), np.zeros(0, np.uint32), np.zeros(0, np.float32))


@dataclass(frozen=True)
class Mark:
    """A bonus for the pairs whose two records have the same code."""

    codes: tuple[Array, Array]
    bonus: float


@dataclass(frozen=True)
class Sweep:
    """What to keep of a pass; see the scan kernel."""

    keys: tuple[Array, Array]
    keep: int
    windows: tuple[float, float] = (np.inf, np.inf)
    least: float = -np.inf
    weights: Array | None = None  # [block, field]
    marks: tuple[Mark, ...] = ()
    best: tuple[Array, Array] | None = None  # each record's best score in earlier passes
    sample_rate: float = 0.0
    bins: int = 0


@dataclass(frozen=True)
class Swept:
    kept: Scored
    sampled: Scored
    histogram: Array  # rows of (block, bin, pairs); a split block has several for one bin
    compared: int


def _over_batches(
    task: Callable[[Batch], Result], work: list[Batch], activity: str, scheduler: Scheduler, journal: Journal
) -> list[Result]:
    with journal.counting(activity, [batch.compared for batch in work]) as done:
        return scheduler.map(task, work, done)


def _moments_of_batch(scorer: Scorer, batch: Batch) -> Array:
    return field_moments(scorer.scoring, scorer.rectangles(batch))


def block_moments(scorer: Scorer, blocking: Pass, scheduler: Scheduler, journal: Journal) -> Array:
    """[block, field]: the sum of the field's scores, and of their squares."""
    work = batches(blocking, scorer.longest_side)
    totals = np.zeros((blocking.sizes.shape[1], len(scorer.scoring.sources), 2))
    results = _over_batches(partial(_moments_of_batch, scorer), work, "standardising", scheduler, journal)
    for batch, moments in zip(work, results, strict=True):
        np.add.at(totals, batch.blocks, moments)
    return totals


def sweep_batch(scorer: Scorer, sweep: Sweep, batch: Batch) -> Swept:
    sides = list(enumerate((batch.rows, batch.columns)))
    shape = len(batch.blocks), len(scorer.scoring.sources)
    marks_a, marks_b = (
        np.array([mark.codes[side][records] for mark in sweep.marks], np.int32).reshape(-1, len(records))
        for side, records in sides
    )
    keys_a, keys_b = (sweep.keys[side][records].astype(np.uint32) for side, records in sides)
    best_a, best_b = (
        sweep.best[side][records] if sweep.best else np.full(len(records), UNSEEN) for side, records in sides
    )
    selection = Selection(
        weights=(np.ones(shape) if sweep.weights is None else sweep.weights[batch.blocks]).astype(np.float32),
        marks_a=marks_a,
        marks_b=marks_b,
        bonuses=np.array([mark.bonus for mark in sweep.marks], np.float32),
        keys_a=keys_a,
        keys_b=keys_b,
        best_a=best_a,
        best_b=best_b,
        keep=sweep.keep,
        window_a=float(sweep.windows[0]),
        window_b=float(sweep.windows[1]),
        least=float(sweep.least),
        half=batch.half,
        sample_limit=round(sweep.sample_rate * 2**32),
        bins=sweep.bins,
    )
    found = scan(scorer.scoring, scorer.rectangles(batch), selection)
    found.histogram[:, 0] = batch.blocks[found.histogram[:, 0]]
    kept, sampled = (
        Scored(batch.rows[places[:, 0]], batch.columns[places[:, 1]], scores)
        for places, scores in ((found.kept, found.kept_scores), (found.sampled, found.sampled_scores))
    )
    return Swept(kept, sampled, found.histogram, int(found.totals[3]))


def sweep_pass(
    scorer: Scorer,
    blocking: Pass,
    sweep: Sweep,
    scheduler: Scheduler,
    journal: Journal,
    activity: str = "comparing",
) -> Swept:
    work = batches(blocking, scorer.longest_side)
    parts = _over_batches(partial(sweep_batch, scorer, sweep), work, activity, scheduler, journal)
    return Swept(
        Scored.joined([_NONE, *(part.kept for part in parts)]),
        Scored.joined([_NONE, *(part.sampled for part in parts)]),
        np.concatenate([np.zeros((0, 3), np.int64), *(part.histogram for part in parts)]),
        sum(part.compared for part in parts),
    )
