"""Link two files."""

from typing import Unpack

from fastlink.job.options import Input, LinkOptions, takes
from fastlink.results.run import Run
from fastlink.verbs.linking import read_job, run_job


@takes(LinkOptions)
def link(a: Input = None, b: Input = None, **options: Unpack[LinkOptions]) -> Run:
    """Find the records of `a` and `b` that are the same person.

    Each record is linked once at most; with `relation="many-to-one"`, those of `b` any number of times.

    The inputs are paths, or Arrow, pandas or polars tables. The keywords are the options of `fastlink link`
    and override those of the job file `config`. Each item of `block` is one pass. With `out`, the
    results stream into that run folder, and a large job can resume after a fault.

    Raises a `FastlinkError` if the input or the call is wrong.
    """
    return run_job(*read_job("link", {"a": a, "b": b}, options))
