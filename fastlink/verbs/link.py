"""Link two files."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fastlink.job.parse import job_options
from fastlink.linkage import prepare
from fastlink.pipeline import run_rounds, with_passes
from fastlink.read.source import Input
from fastlink.results.folder import check_writable
from fastlink.results.run import Run, fingerprint, make_run
from fastlink.results.tables import link_figures, link_tables
from fastlink.scheduler import open_scheduler
from fastlink.verbs.call import Names, read_call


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
    call = read_call("link", locals())
    out, overwrite = call.options.get("out"), bool(call.options.get("overwrite"))
    journal = call.journal
    with open_scheduler(call.workers, call.options.text("scheduler"), call.options.get("client")) as tasks:
        linkage = prepare(call.job, call.a, call.b, journal, call.workers)
        sources = [records.source for records in linkage.records]
        linkage = with_passes(linkage, journal)
        resolved = job_options(linkage.resolved_job)
        identity = fingerprint(
            "link", sources, resolved | {"model": call.job.model and call.job.model.content}
        )
        if out is not None:
            check_writable(Path(out), identity, overwrite)
        rounds = run_rounds(linkage, tasks, journal)
    with journal.stage("results"):
        tables = link_tables(linkage, rounds)
    fitted = {name: value for done in rounds for name, value in done.weighed.model.items()}
    run = make_run(
        "link",
        sources,
        identity,
        journal,
        tables=tables,
        figures=link_figures(linkage, rounds),
        model={"method": call.job.method, **fitted},
        job=resolved,
        call={
            "a": call.a,
            "b": call.b,
            "distances": {field.name: field.distance for field in call.job.declared},
        },
    )
    if out is not None:
        run.save(out, overwrite=overwrite)
    return run
