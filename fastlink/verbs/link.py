"""Link two files."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fastlink.errors import OptionError
from fastlink.job.file import with_job_file
from fastlink.job.options import Options
from fastlink.job.parse import JOB_OPTIONS, job_options, parse_job
from fastlink.journal import Journal
from fastlink.linkage import prepare
from fastlink.pipeline import run_rounds
from fastlink.read.source import Input
from fastlink.results.folder import check_writable
from fastlink.results.run import Run, fingerprint, make_run
from fastlink.results.tables import link_figures, link_tables
from fastlink.scheduler import open_scheduler, usable_cores

Names = str | Sequence[str]
_CALL_OPTIONS = ("a", "b", "out", "overwrite", "workers", "scheduler", "client", "progress", "quiet")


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
    field: Sequence[Mapping[str, Any]] | None = None,
    method: str | None = None,
    solver: str | None = None,
    false_link_cost: float | None = None,
    missed_link_cost: float | None = None,
    evolution: Mapping[str, Any] | None = None,
    format: str | None = None,
    seed: int | None = None,
    config: str | os.PathLike[str] | None = None,
    overwrite: bool | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    client: Any = None,
    progress: bool | None = None,
) -> Run:
    """Find the records of `a` and `b` that are the same person, each record at most once.

    The inputs are paths, or Arrow, pandas or polars tables. The keywords are the options of `fastlink link`
    and override those of the job file `config`. Each item of `block` is one pass. With `out`, the run
    folder is written there too. Raises a `FastlinkError` if the input or the call is wrong.
    """
    given = dict(locals())
    options = Options(with_job_file(given.pop("config"), given), (*_CALL_OPTIONS, *JOB_OPTIONS))
    job = parse_job({name: options.get(name) for name in JOB_OPTIONS})
    a, b, out = options.get("a"), options.get("b"), options.get("out")
    if a is None or b is None:
        raise OptionError("link needs two inputs. Give A and B, or name them as `a` and `b` in the job file.")
    workers, overwrite = options.whole("workers", usable_cores(), least=1), bool(options.get("overwrite"))
    journal = Journal(bool(options.get("progress")))

    with open_scheduler(workers, options.text("scheduler"), options.get("client")) as tasks:
        linkage = prepare(job, a, b, journal, workers)
        sources = [records.source for records in linkage.records]
        identity = fingerprint("link", sources, job_options(job))
        if out is not None:
            check_writable(Path(out), identity, overwrite)
        rules = job.block or ((),)
        rounds = run_rounds(linkage, rules, tasks, journal)
    with journal.stage("results"):
        tables = link_tables(linkage, rounds)
    resolved = replace(job, on=tuple(column.field for column in linkage.compared), ignore=(), block=rules)
    run = make_run(
        "link",
        sources,
        identity,
        journal,
        tables=tables,
        figures=link_figures(rounds),
        model={"method": job.method, "fits": [done.weighed.model for done in rounds]},
        job=job_options(resolved),
        call={"a": a, "b": b, "distances": {field.name: field.distance for field in job.declared}},
    )
    if out is not None:
        run.save(out, overwrite=overwrite)
    return run
