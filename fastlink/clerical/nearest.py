"""Some records' closest ones in the whole of the other file, whatever the blocks were."""

from dataclasses import replace
from functools import partial

import numpy as np

from fastlink.blocking.batches import Batch, batches
from fastlink.blocking.passes import make_pass
from fastlink.clerical.display import used_columns
from fastlink.compare.grading import make_grader
from fastlink.compare.offsets import without_offset
from fastlink.compare.rough import rough_sweep
from fastlink.compare.scoring import longest_side
from fastlink.compare.sweep import Bonus, Shortlist, Sweep, sweep_batch
from fastlink.finished.outcome import Outcome
from fastlink.finished.reopen import Inputs
from fastlink.job.settings import ONE_TO_ONE
from fastlink.pairs import Scored
from fastlink.tasks.threads import local_threads, parallel_map
from fastlink_kernels.jit import Array
from fastlink_kernels.scan import EXCLUDED


def nearest(outcome: Outcome, inputs: Inputs, side: int, records: Array, count: int) -> dict[int, list[int]]:
    """For each record, the `count` closest, best first; within one file, outside its own cluster.

    The score uses no fitted error rates, so the search does not share the blind spots of the fit.
    """
    present = [outcome.in_scope(0), outcome.in_scope(1)]
    present[side] = np.bincount(records, minlength=len(present[side])) > 0
    everywhere, partition = make_pass((), [], (present[0], present[1]), ONE_TO_ONE), inputs.partition
    offsets = partition.profile.offsets
    columns = [
        without_offset(column, offsets.get(column.field.name, 0))
        for column in used_columns(inputs)
        if column.kind != "household"
    ]
    sweep = replace(rough_sweep(partition, make_grader(columns, {})), shortlist=Shortlist(count))
    if outcome.one_file:
        sweep = replace(
            sweep, bonuses=(*sweep.bonuses, Bonus((outcome.clusters, outcome.clusters), float(EXCLUDED)))
        )
    with local_threads():
        parts = parallel_map(partial(_best_of_batch, sweep, side), batches(everywhere, longest_side(columns)))
    found: dict[int, list[int]] = {record: [] for record in records.tolist()}
    if parts:
        best = _best(Scored.joined(parts), side, count)
        for pair in zip(best.a.tolist(), best.b.tolist(), strict=True):
            found[pair[side]].append(pair[1 - side])
    return found


def _best_of_batch(sweep: Sweep, side: int, batch: Batch) -> Scored:
    """A sweep keeps the best of both files' records, and the other file's are many."""
    return _best(sweep_batch(sweep, batch).kept, side, sweep.shortlist.keep)


def _best(pairs: Scored, side: int, count: int) -> Scored:
    records = (pairs.a, pairs.b)[side]
    order = np.lexsort((-pairs.scores, records))
    rank = np.arange(len(order)) - np.searchsorted(records[order], records[order])
    return pairs[order[rank < count]]
