"""The Optimal Threshold Fully Supervised classifier, the yardstick of §6.1."""

from dataclasses import replace

import numpy as np

from fastlink.fields.pairs import Pairs
from fastlink.fields.partition import Partition
from fastlink.job.threads import local_threads
from fastlink.model.beta import method
from fastlink.model.beta.mixture import BINS
from fastlink.quality.scores import measures
from fastlink.search.batches import Batch, batches
from fastlink.search.passes import blocked
from fastlink.search.scoring import longest_side
from fastlink.search.sweep import Shortlist, sweep_batch, sweep_batches
from fastlink_kernels.jit import Array


def best_threshold(partition: Partition, true_a: Array, true_b: Array) -> dict[str, float | None]:
    """The measures of the threshold on the unblocked distance that has the highest F."""
    blocking = blocked(partition, ())
    work = batches(blocking, longest_side(partition.compared))
    with local_threads():
        sweep = method.sweep(partition, blocking, [()], method.standardise(partition, blocking, work))
        sweep = replace(sweep, shortlist=Shortlist((1, 1)))
        every = sweep_batches(sweep, work).histogram

    # Each true pair as a rectangle of its own gets its distance from the same code.
    reached = partition.reaches(Pairs(true_a, true_b))
    first = np.arange(reached.sum())
    bounds = np.column_stack([first, first + 1, first, first + 1])
    alone = Batch(true_a[reached].astype(np.uint32), true_b[reached].astype(np.uint32), bounds, 0 * first)
    true = sweep_batch(sweep, alone).histogram if len(first) else every[:0]
    links, correct = (np.bincount(rows[:, 1], rows[:, 2], BINS + 1).cumsum() for rows in (every, true))
    best = np.argmax(correct / np.maximum(links + len(true_a), 1))
    return measures(int(correct[best]), int(links[best]), len(true_a))
