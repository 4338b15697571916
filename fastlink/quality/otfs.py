"""The Optimal Threshold Fully Supervised classifier, the yardstick of §6.1."""

from dataclasses import replace

import numpy as np

from fastlink.blocking.batches import Batch
from fastlink.compare.sweep import sweep_batch, sweep_pass
from fastlink.journal import Journal
from fastlink.linkage import Linkage
from fastlink.model.beta.method import Beta
from fastlink.model.beta.mixture import BINS
from fastlink.quality.truth import measures
from fastlink.scheduler import open_scheduler
from fastlink_kernels.jit import Array


def best_threshold(linkage: Linkage, true_a: Array, true_b: Array) -> dict[str, float | None]:
    """The measures of the threshold on the unblocked distance that has the highest F."""
    blocking, journal = linkage.blocked(()), Journal()
    with open_scheduler() as scheduler:
        method = Beta(linkage, scheduler, journal)
        sweep = replace(method.standardising_sweep(blocking), keep=1)
        every = sweep_pass(method.scorer, blocking, sweep, scheduler, journal).histogram

    # Each true pair as a rectangle of its own gets its distance from the same code.
    reached = blocking.reaches(true_a, true_b)
    first = np.arange(reached.sum())
    bounds = np.column_stack([first, first + 1, first, first + 1])
    alone = Batch(true_a[reached].astype(np.uint32), true_b[reached].astype(np.uint32), bounds, 0 * first)
    true = sweep_batch(method.scorer, sweep, alone).histogram if len(first) else every[:0]
    links, correct = (np.bincount(rows[:, 1], rows[:, 2], BINS + 1).cumsum() for rows in (every, true))
    best = np.argmax(correct / np.maximum(links + len(true_a), 1))
    return measures(int(correct[best]), int(links[best]), len(true_a))
