"""A call of `link` or `dedupe`, from its arguments to its run."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fastlink.job.files import LISTS
from fastlink.job.options import Input, LinkOptions, TwoFiles, names_of
from fastlink.job.parse import job_options, parse_job
from fastlink.job.settings import Job
from fastlink.read.settled import read_settled
from fastlink.results.run import Findings, Run
from fastlink.shards.driver import Driver
from fastlink.shards.opening import open_job
from fastlink.verbs.call import Call


def read_job(verb: str, inputs: Mapping[str, Input], given: Mapping[str, Any]) -> tuple[Call, Job]:
    within = len(inputs) == 1
    known = [name for name in names_of(LinkOptions) if not (within and name in names_of(TwoFiles))]
    call = Call.of(verb, inputs, given, known)
    return call, parse_job(call.options, within)


def run_job(call: Call, job: Job) -> Run:
    lists = {name: call.options.several(name) for name in LISTS}
    settled = read_settled(lists, job)

    def settings(job: Job) -> dict[str, Any]:
        # Nothing shows whether a function has changed, so a job with one is never taken for an earlier one.
        once = job.evolution.loss or any(field.distance for field in job.declared)
        return job_options(job) | {
            "model": job.model and job.model.content,
            "settled": settled.digest(),
            "call": call.journal.token if once else None,
        }

    with call.reading(settings(job)) as (ingested, work):
        opened = open_job(job, ingested, work, call.journal)
        job, sources = opened.profile.job, [given.source for given in ingested]
        identity = call.claim(sources, settings(job))
        driver = Driver(opened, settled, work, call.journal)
        tables = driver.run()
        recorded = {name: list(map(_recorded, own)) for name, own in lists.items() if own}
        distances = {field.name: field.distance for field in job.declared if field.distance}
        findings = Findings(tables, driver.figures(), driver.model, job_options(job) | recorded, distances)
        return call.publish(sources, identity, findings)


def _recorded(given: Any) -> str:
    """A list's path for job.toml. A table has none, and its stand-in makes a replay fail, not differ."""
    return str(Path(given).resolve()) if isinstance(given, str | os.PathLike) else "(a table; pass it again)"
