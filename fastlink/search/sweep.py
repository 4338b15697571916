"""Sweeps over all pairs of some batches, which keep only counts, a sample and each record's best few."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fastlink.fields.pairs import Scored, Sides
from fastlink.job.threads import parallel_map
from fastlink.search.batches import Batch
from fastlink.search.scoring import Scorer
from fastlink_kernels.jit import Array
from fastlink_kernels.scan import UNSEEN, Selection, doublings, scan

_NONE = Scored(np.zeros(0, np.uint32), np.zeros(0, np.uint32), np.zeros(0, np.float32))


@dataclass(frozen=True)
class Bonus:
    """What is added to the score of the pairs whose two records have the same code."""

    codes: Sides
    score: float


@dataclass(frozen=True)
class Shortlist:
    """Which pairs a record keeps."""

    keep: tuple[int, int]  # for each record of A, and of B
    windows: tuple[float, float] = (np.inf, np.inf)  # how far a pair may lie below its record's best, by side
    least: float = -np.inf
    perfect: float = -np.inf  # a best that falls short of this may be a housemate, so it rules out less

    def outranked(self, scores: Array, best: Sides) -> Array:
        """`best` has the best scores of each pair's two records."""
        a, b = (
            of_side - (np.float32(self.perfect) - of_side).clip(0) - np.float32(window)
            for of_side, window in zip(best, self.windows, strict=True)
        )
        return scores < np.maximum(a, b)


@dataclass(frozen=True)
class Sweep:
    """How a pass is scored, and what is kept of it; see the scan kernel."""

    scorer: Scorer
    keys: Sides
    shortlist: Shortlist
    weights: Array | None = None  # [block, field], or [field] for all blocks
    bonuses: tuple[Bonus, ...] = ()
    best: Sides | None = None  # each record's best score in earlier passes
    sample_rate: float = 0.0
    bins: int = 0


@dataclass(frozen=True)
class Swept:
    kept: Scored
    sampled: Scored
    histogram: Array  # rows of (block, bin, pairs); a split block has several for one bin
    compared: int


def sweep_batch(sweep: Sweep, batch: Batch) -> Swept:
    sides = list(enumerate((batch.rows.astype(np.intp), batch.columns.astype(np.intp))))  # converted once
    shape = len(batch.blocks), len(sweep.scorer.scoring.sources)
    bonus_codes_a, bonus_codes_b = (
        np.array([bonus.codes[side][records] for bonus in sweep.bonuses], np.int32).reshape(-1, len(records))
        for side, records in sides
    )
    keys_a, keys_b = (sweep.keys[side][records].astype(np.uint32) for side, records in sides)
    best_a, best_b = (
        sweep.best[side][records] if sweep.best else np.full(len(records), UNSEEN) for side, records in sides
    )
    weights = np.ones(1) if sweep.weights is None else sweep.weights
    selection = Selection(
        weights=np.broadcast_to(weights[batch.blocks] if weights.ndim > 1 else weights, shape).astype(
            np.float32, order="C"
        ),
        bonus_codes_a=bonus_codes_a,
        bonus_codes_b=bonus_codes_b,
        bonuses=np.array([bonus.score for bonus in sweep.bonuses], np.float32),
        keys_a=keys_a,
        keys_b=keys_b,
        best_a=best_a,
        best_b=best_b,
        keep_a=sweep.shortlist.keep[0],
        keep_b=sweep.shortlist.keep[1],
        window_a=float(sweep.shortlist.windows[0]),
        window_b=float(sweep.shortlist.windows[1]),
        perfect=float(sweep.shortlist.perfect),
        least=float(sweep.shortlist.least),
        half=batch.half,
        packed=weights.ndim == 1 and not sweep.bins and not sweep.scorer.given,
        sample_limit=round(sweep.sample_rate * 2**32),
        bins=sweep.bins,
    )
    found = scan(sweep.scorer.scoring, sweep.scorer.rectangles(batch), selection)
    found.histogram[:, 0] = batch.blocks[found.histogram[:, 0]]
    kept, sampled = (
        Scored(batch.rows[places[:, 0]], batch.columns[places[:, 1]], scores)
        for places, scores in ((found.kept, found.kept_scores), (found.sampled, found.sampled_scores))
    )
    return Swept(kept, sampled, found.histogram, int(found.totals[3]))


def sweep_batches(sweep: Sweep, batches: Sequence[Batch]) -> Swept:
    parts = parallel_map(partial(sweep_batch, sweep), batches)
    return Swept(
        Scored.joined([_NONE, *(part.kept for part in parts)]),
        Scored.joined([_NONE, *(part.sampled for part in parts)]),
        np.concatenate([np.zeros((0, 3), np.int64), *(part.histogram for part in parts)]),
        sum(part.compared for part in parts),
    )


def sample_chances(sweep: Sweep, sampled: Scored) -> Array:
    return np.minimum(sweep.sample_rate * 2.0 ** doublings(sampled.scores), 1)


def raise_best(best: Sides, pairs: Scored) -> None:
    for side in (0, 1):
        np.maximum.at(best[side], pairs.of(side), pairs.scores)
