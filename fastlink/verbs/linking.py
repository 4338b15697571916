"""A call of `link` or `dedupe`, from its arguments to its run."""

import os
from pathlib import Path
from typing import Any

from fastlink.job.file import LISTS
from fastlink.job.parse import job_options
from fastlink.read.settled import read_settled
from fastlink.results.folder import check_writable
from fastlink.results.run import Run, make_run
from fastlink.shards.driver import Driver
from fastlink.verbs.call import Call, opened_call


def run_linkage(call: Call) -> Run:
    options, journal = call.options, call.journal
    folder, overwrite = options.get("out") and Path(options.get("out")), bool(options.get("overwrite"))
    lists = {name: options.several(name) for name in LISTS}
    settled = read_settled(lists, call.job)
    with opened_call(call, folder, settled.digest()) as (opened, work):
        job, sources = opened.profile.job, opened.profile.heads[: len(call.job.files)]
        identity = call.fingerprint(job, sources, settled.digest())
        if folder:
            check_writable(folder, identity, overwrite)
        driver = Driver(opened, settled, work, journal)
        tables = driver.run()
        given = {side: options.get(side) for side in "ab"}
        given["distances"] = {field.name: field.distance for field in job.declared}
        run = make_run(
            call.verb,
            sources,
            identity,
            journal,
            tables=tables,
            figures=driver.figures(),
            model=driver.model,
            job=job_options(job) | {name: list(map(_recorded, own)) for name, own in lists.items() if own},
            call=given,
        )
        if folder:
            run.save(folder, overwrite=overwrite)
        # The work folder is about to go.
        return run._kept_in(folder)


def _recorded(given: Any) -> str:
    """A list's path for job.toml. A table has none, and its stand-in makes a replay fail, not differ."""
    return str(Path(given).resolve()) if isinstance(given, str | os.PathLike) else "(a table; pass it again)"
