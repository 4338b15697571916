"""Find the duplicates within one file."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from fastlink.job.options import Names
from fastlink.read.source import Input
from fastlink.results.run import Run
from fastlink.verbs.linking import read_job, run_job


def dedupe(
    a: Input = None,
    *,
    out: str | os.PathLike[str] | None = None,
    on: Names | None = None,
    ignore: Names | None = None,
    id: str | None = None,
    encoding: str | None = None,
    block: str | Sequence[Names] | None = None,
    max_pairs: int | None = None,
    field: Sequence[Mapping[str, Any]] | None = None,
    model: str | os.PathLike[str] | None = None,
    false_link_cost: float | None = None,
    missed_link_cost: float | None = None,
    decisions: Input | Sequence[Input] = None,
    exclude_a: Input | Sequence[Input] = None,
    format: str | None = None,
    seed: int | None = None,
    config: str | os.PathLike[str] | None = None,
    overwrite: bool | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    client: Any = None,
    memory: int | str | None = None,
    work_dir: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> Run:
    """Group the records of `a` by person. The run has their `clusters`, and the `surplus` to leave out.

    The input and the keywords are as for `link`. A file without duplicates gives no surplus.
    """
    return run_job(*read_job("dedupe", "a", locals()))
