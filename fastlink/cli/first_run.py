"""A first run would compile each kernel when the job reached it, one after another.

The scan takes as long as all the others, so a second process compiles it while this one does those. A kernel
is compiled by calling it, so each process rehearses its part of a job on a few made-up records.
"""

import gc
import os
import subprocess
import sys

import numpy as np
import pyarrow as pa

from fastlink.engine.shuffle import Route, deal
from fastlink.fields.columns import Column
from fastlink.fields.profiling import profile_sample
from fastlink.fields.values import gather_values
from fastlink.job.checks import Options
from fastlink.job.journal import Journal
from fastlink.job.parse import parse_job
from fastlink.job.settings import Field
from fastlink.job.threads import usable_cores
from fastlink.model.fieldwise.method import FIELDWISE
from fastlink.model.method import Sample, Strata
from fastlink.read.records import identify
from fastlink.read.source import read_source
from fastlink.search.automatic import with_passes
from fastlink.search.batches import Batch
from fastlink.search.candidates import Found, Sampled
from fastlink.search.passes import blocked
from fastlink.search.scoring import FieldScore, make_scorer
from fastlink.search.sweep import Shortlist, Sweep, sweep_batch
from fastlink_kernels.assignment import best_matching
from fastlink_kernels.scan import awaits_compiling


def compile_side_by_side() -> None:
    """If the second process fails, the job compiles the scan itself."""
    if usable_cores() == 1 or not awaits_compiling():
        return
    with subprocess.Popen([sys.executable, "-P", "-m", __name__], stderr=subprocess.DEVNULL) as other:
        try:
            rehearse_model()
            other.wait()
        finally:
            other.kill()


def rehearse_scan() -> None:
    one, key = np.zeros(1, np.uint32), np.zeros(1, np.uint64)
    column = Column(Field("name", "name", "name"), "text", pa.array([""]), (one, one), "name")
    sweep = Sweep(make_scorer(gather_values([column]), [FieldScore()]), (key, key), Shortlist((1, 1)))
    sweep_batch(sweep, Batch(one, one, np.array([[0, 1, 0, 1]]), one))


def rehearse_model() -> None:
    from fastlink.verbs.demo.files import make_census

    census = make_census(areas=1, area_size=60, noise=3)
    files = [identify(read_source(table, "a table"), "id") for table in (census.a, census.b)]
    partition = with_passes(
        profile_sample(parse_job(Options({}), one_file=False), files, Journal(heard=False))
    )
    a, b = np.indices(partition.records.sizes, np.uint32).reshape(2, -1)
    zeros = np.zeros(len(a), np.float32)
    pairs = FIELDWISE.grade(partition, Found(a, b, zeros, zeros.astype(np.int16), zeros.astype(np.int64)))
    strata, others = Strata.of_blocks(blocked(partition, ())), Sampled(a[:0], b[:0], zeros[:0], np.zeros(0))
    fit = FIELDWISE.fit(Sample(partition, pairs, strata, others, np.zeros(1, np.int64), len(files[0])))
    FIELDWISE.weigh(fit.model, partition, pairs, strata)
    best_matching(np.arange(1), np.arange(1), np.ones(1))
    next(deal(partition.records, Route(partition.present, strata.of), 1, with_ids=False))


if __name__ == "__main__":
    gc.disable()  # the compiler makes millions of objects, and this process ends with it
    rehearse_scan()
    os._exit(0)
