"""Some records' closest ones in the whole of the other file, whatever the blocks were."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.grading import make_grader
from fastlink.fields.offsets import without_offset
from fastlink.fields.pairs import NO_PAIRS, Scored
from fastlink.job.relations import ONE_TO_ONE
from fastlink.job.threads import local_threads, parallel_map
from fastlink.run.index import best_of_each
from fastlink.run.outcome import Outcome
from fastlink.run.reopen import NO_IDS, Inputs, Originals, joined, some_of
from fastlink.search.batches import Batch, batches
from fastlink.search.passes import make_pass
from fastlink.search.rough import rough_sweep
from fastlink.search.scoring import longest_side
from fastlink.search.sweep import Bonus, Shortlist, Sweep, sweep_batch
from fastlink.verbs.review.display import used_columns
from fastlink_kernels.jit import Array
from fastlink_kernels.scan import EXCLUDED

_SPARE = 2  # times as many nominees as are needed, since each piece has its own counts of the values


def nearest(whole: Outcome, inputs: Inputs, records: Array, count: int) -> dict[int, list[int]]:
    """For each record, the `count` closest, best first; within one file, outside its own cluster.

    The score uses no fitted error rates, so the search does not share the blind spots of the fit.
    """
    side = whole.case_side
    best = _closest(whole, whole.in_scope(1 - side), inputs, records, count)
    found: dict[int, list[int]] = {record: [] for record in records.tolist()}
    for record, other in zip(best.of(side).tolist(), best.of(1 - side).tolist(), strict=True):
        found[record].append(other)
    return found


def nominees(whole: Outcome, originals: Originals, ids: pa.Array, count: int) -> pa.Array:
    """The ids among which `nearest` will find the closest to these, out of a file too large for it."""
    side = whole.case_side
    inputs, within = originals.sample_with((ids, ids)), whole.in_scope(1 - side)
    cases = some_of(inputs.texts[side], np.asarray(pc.is_in(inputs.texts[side].ids, ids)))
    records, others, scores = np.zeros(0, np.int64), NO_IDS, np.zeros(0)
    for piece in originals.pieces(0 if whole.one_file else 1 - side):
        texts = (piece, cases) if side else (cases, piece)
        if whole.one_file:
            texts = (joined([cases, some_of(piece, ~np.asarray(pc.is_in(piece.ids, ids)))]),) * 2
        best = _closest(whole, within, inputs.of_others(texts), np.arange(len(cases)), count)
        if whole.one_file:  # the cases are in every piece, and in hand anyway
            best = best[best.b >= len(cases)]
        records, scores = np.append(records, best.of(side)), np.append(scores, best.scores)
        kept = best_of_each(records, _SPARE * count, -scores)
        others = pa.concat_arrays([others, texts[1 - side].ids.take(best.of(1 - side))]).take(kept)
        records, scores = records[kept], scores[kept]
    return others


def _closest(whole: Outcome, within: Array, inputs: Inputs, records: Array, count: int) -> Scored:
    """`within` says which of the other file's records, in the whole run, may be chosen."""
    side = whole.case_side
    others = whole.numbers(1 - side, inputs.texts[1 - side].ids)
    present = [within[others]] * 2
    present[side] = np.bincount(records, minlength=len(inputs.texts[side])) > 0
    everywhere, partition = make_pass((), [], (present[0], present[1]), ONE_TO_ONE), inputs.partition
    offsets = partition.profile.offsets
    columns = [
        without_offset(column, offsets.get(column.field.name, 0))
        for column in used_columns(inputs)
        if column.kind.is_of_people
    ]
    sweep = replace(rough_sweep(partition, make_grader(columns, {})), shortlist=Shortlist((count, count)))
    if whole.one_file:
        clusters = whole.clusters[others]
        sweep = replace(sweep, bonuses=(*sweep.bonuses, Bonus((clusters, clusters), float(EXCLUDED))))
    with local_threads():
        parts = parallel_map(partial(_best_of_batch, sweep, side), batches(everywhere, longest_side(columns)))
    return _best(Scored.joined(parts or [Scored(NO_PAIRS.a, NO_PAIRS.b, np.zeros(0))]), side, count)


def _best_of_batch(sweep: Sweep, side: int, batch: Batch) -> Scored:
    """A sweep keeps the best of both files' records, and the other file's are many."""
    return _best(sweep_batch(sweep, batch).kept, side, sweep.shortlist.keep[side])


def _best(pairs: Scored, side: int, count: int) -> Scored:
    return pairs[best_of_each(pairs.of(side), count, -pairs.scores)]
