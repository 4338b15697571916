"""The stages' inputs, built from a few rows of text."""

import numpy as np
import pyarrow as pa

from fastlink.fields.profiling import profile_sample
from fastlink.job.checks import Options
from fastlink.job.journal import Journal
from fastlink.job.parse import parse_job
from fastlink.read.records import identify
from fastlink.read.source import read_source
from fastlink.search.automatic import with_passes

HEADER = ("id", "area", "surname", "name")


def text_records(rows):
    table = pa.table(list(zip(*(row.split(",") for row in rows), strict=True)), HEADER)
    return identify(read_source(table, "A"), "id")


def partition_of(*files, **options):
    job = parse_job(Options({"on": "surname:name,name:name", **options}), one_file=len(files) == 1)
    return with_passes(profile_sample(job, list(map(text_records, files)), Journal()))


def places(*pairs):
    return tuple(np.array(side, np.uint32) for side in zip(*pairs, strict=True))
