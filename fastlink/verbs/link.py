"""Link two files."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from fastlink.job.options import Names
from fastlink.read.source import Input
from fastlink.results.run import Run
from fastlink.verbs.linking import read_job, run_job


def link(
    a: Input = None,
    b: Input = None,
    *,
    out: str | os.PathLike[str] | None = None,
    on: Names | None = None,
    ignore: Names | None = None,
    id: str | None = None,
    encoding: str | None = None,
    block: str | Sequence[Names] | None = None,
    max_pairs: int | None = None,
    field: Sequence[Mapping[str, Any]] | None = None,
    method: str | None = None,
    relation: str | None = None,
    model: str | os.PathLike[str] | None = None,
    solver: str | None = None,
    false_link_cost: float | None = None,
    missed_link_cost: float | None = None,
    evolution: Mapping[str, Any] | None = None,
    decisions: Input | Sequence[Input] = None,
    exclude_a: Input | Sequence[Input] = None,
    exclude_b: Input | Sequence[Input] = None,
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
    """Find the records of `a` and `b` that are the same person.

    Each record is linked once at most; with `relation="many-to-one"`, those of `b` any number of times.

    The inputs are paths, or Arrow, pandas or polars tables. The keywords are the options of `fastlink link`
    and override those of the job file `config`. Each item of `block` is one pass. With `out`, the
    results stream into that run folder, and a large job can resume after a fault.

    Raises a `FastlinkError` if the input or the call is wrong.
    """
    return run_job(*read_job("link", "ab", locals()))
