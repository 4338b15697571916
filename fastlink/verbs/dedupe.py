"""Find the duplicates within one file."""

from typing import Unpack

from fastlink.job.options import DedupeOptions, Input, takes
from fastlink.results.run import Run
from fastlink.verbs.linking import read_job, run_job


@takes(DedupeOptions)
def dedupe(a: Input = None, **options: Unpack[DedupeOptions]) -> Run:
    """Group the records of `a` by person. The run has their `clusters`, and the `surplus` to leave out.

    The input and the keywords are as for `link`. A file without duplicates gives no surplus.
    """
    return run_job(*read_job("dedupe", {"a": a}, options))
