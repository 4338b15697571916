"""Link two files."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fastlink.job.parse import job_options
from fastlink.read.settled import read_settled
from fastlink.read.source import Input
from fastlink.results.folder import check_writable
from fastlink.results.run import Run, make_run
from fastlink.shards.driver import Driver
from fastlink.verbs.call import SETTLING_OPTIONS, Names, opened_call, read_call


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
    model: str | os.PathLike[str] | None = None,
    solver: str | None = None,
    false_link_cost: float | None = None,
    missed_link_cost: float | None = None,
    evolution: Mapping[str, Any] | None = None,
    decisions: Input | Sequence[Input] = None,
    exclude_a: Input = None,
    exclude_b: Input = None,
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
    """Find the records of `a` and `b` that are the same person, each record at most once.

    The inputs are paths, or Arrow, pandas or polars tables. The keywords are the options of `fastlink link`
    and override those of the job file `config`. Each item of `block` is one pass. With `out`, the
    results stream into that run folder, and a large job can resume after a fault.

    Raises a `FastlinkError` if the input or the call is wrong.
    """
    call = read_call("link", locals())
    options, journal = call.options, call.journal
    folder, overwrite = options.get("out") and Path(options.get("out")), bool(options.get("overwrite"))
    lists = {name: options.get(name) for name in SETTLING_OPTIONS}
    if lists["decisions"] is not None and not isinstance(lists["decisions"], list | tuple):
        lists["decisions"] = [lists["decisions"]]
    settled = read_settled(
        lists["decisions"] or [], lists["exclude_a"], lists["exclude_b"], call.job.encoding
    )
    with opened_call(call, folder, settled.digest()) as (opened, work):
        job, sources = opened.profile.job, opened.profile.heads
        identity = call.fingerprint(job, sources, settled.digest())
        if folder:
            check_writable(folder, identity, overwrite)
        driver = Driver(opened, settled, work, journal)
        tables = driver.run()
        given = {side: options.get(side) for side in "ab"}
        given["distances"] = {field.name: field.distance for field in job.declared}
        run = make_run(
            "link",
            sources,
            identity,
            journal,
            tables=tables,
            figures=driver.figures(),
            model=driver.model,
            job=job_options(job)
            | {name: _recorded(value) for name, value in lists.items() if value is not None},
            call=given,
        )
        if folder:
            run.save(folder, overwrite=overwrite)
        # The work folder is about to go.
        return run._kept_in(folder)


def _recorded(given: Any) -> str | list[Any]:
    """A list's path for job.toml. A table has none, and its stand-in makes a replay fail, not differ."""
    if isinstance(given, list | tuple):
        return list(map(_recorded, given))
    return str(Path(given).resolve()) if isinstance(given, str | os.PathLike) else "(a table; pass it again)"
