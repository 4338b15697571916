"""Some records' closest ones in the whole of the other file, whatever the blocks were."""

from dataclasses import replace
from functools import partial

import numpy as np

from fastlink.blocking.batches import Batch, batches
from fastlink.blocking.passes import make_pass
from fastlink.clerical.display import grader_of, used_columns
from fastlink.compare.scoring import Scorer
from fastlink.compare.sweep import Mark, Scored, Sweep, sweep_batch
from fastlink.journal import Journal
from fastlink.linkage import Linkage
from fastlink.model.fieldwise.search import Searcher
from fastlink.results.outcome import Outcome
from fastlink.scheduler import open_scheduler
from fastlink_kernels.jit import Array
from fastlink_kernels.scan import EXCLUDED


def nearest(
    outcome: Outcome, linkage: Linkage, side: int, records: Array, count: int
) -> dict[int, list[int]]:
    """For each record, the `count` closest, best first; within one file, outside its own cluster.

    The score uses no fitted error rates, so the search does not share the blind spots of the fit.
    """
    present = [outcome.in_scope(0), outcome.in_scope(1)]
    present[side] = np.bincount(records, minlength=len(present[side])) > 0
    everywhere = make_pass((), [], (present[0], present[1]))
    grader = grader_of(outcome.run, used_columns(linkage))
    start = np.array([ladder.start for ladder in grader.ladders])
    with open_scheduler() as scheduler:
        searcher = Searcher.of(linkage, grader, start, scheduler, Journal())
        sweep = replace(searcher.sweep([]), keep=count, windows=(np.inf, np.inf), least=-np.inf)
        if outcome.within:
            own_cluster = Mark((outcome.clusters, outcome.clusters), float(EXCLUDED))
            sweep = replace(sweep, marks=(*sweep.marks, own_cluster))
        task = partial(_best_of_batch, searcher.scorer, sweep, side)
        parts = scheduler.map(task, batches(everywhere, searcher.scorer.longest_side))
    found: dict[int, list[int]] = {record: [] for record in records.tolist()}
    if parts:
        best = _best(Scored.joined(parts), side, count)
        for pair in zip(best.a.tolist(), best.b.tolist(), strict=True):
            found[pair[side]].append(pair[1 - side])
    return found


def _best_of_batch(scorer: Scorer, sweep: Sweep, side: int, batch: Batch) -> Scored:
    """A sweep keeps the best of both files' records, and the other file's are many."""
    return _best(sweep_batch(scorer, sweep, batch).kept, side, sweep.keep)


def _best(pairs: Scored, side: int, count: int) -> Scored:
    records = (pairs.a, pairs.b)[side]
    order = np.lexsort((-pairs.scores, records))
    rank = np.arange(len(order)) - np.searchsorted(records[order], records[order])
    return pairs[order[rank < count]]
