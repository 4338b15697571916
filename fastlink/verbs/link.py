"""The verbs that compare fields: link, dedupe and plan."""

import uuid
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack, cast

from fastlink.engine import driver
from fastlink.fields.kinds import check_kinds
from fastlink.job.checks import refuse_unused
from fastlink.job.files import LISTS, recorded_path, with_job_file
from fastlink.job.options import (
    DedupeOptions,
    Input,
    LinkOptions,
    OfRegister,
    PlanOptions,
    TwoFiles,
    names_of,
    takes,
)
from fastlink.job.parse import job_options, parse_job
from fastlink.job.settings import Job
from fastlink.read.verdicts import read_lists
from fastlink.run.finished import Run
from fastlink.run.stored_tables import check_if_of_a_run
from fastlink.verbs.call import Call
from fastlink.verbs.planning import described_plan
from fastlink.verbs.returns import Plan


@takes(LinkOptions)
def link(a: Input = None, b: Input = None, **options: Unpack[LinkOptions]) -> Run:
    """Find the records of `a` and `b` that are the same person.

    Each record is linked once at most; with `relation="many-to-one"`, those of `b` any number of times.

    The inputs are paths, or Arrow, pandas or polars tables. The keywords are the options of `fastlink link`
    and override those of the job file `config`. Each item of `block` is one pass. With `out`, the
    results stream into that run folder, and a large job can resume after a fault.

    Raises a `FastlinkError` if the input or the call is wrong.
    """
    return _run_job(*_read_job("link", {"a": a, "b": b}, options))


@takes(DedupeOptions)
def dedupe(a: Input = None, **options: Unpack[DedupeOptions]) -> Run:
    """Group the records of `a` by person. The run has their `clusters`, and the `surplus` to leave out.

    The input and the keywords are as for `link`. A file without duplicates gives no surplus.
    """
    return _run_job(*_read_job("dedupe", {"a": a}, options))


@takes(PlanOptions)
def plan(a: Input = None, b: Input = None, **options: Unpack[PlanOptions]) -> Plan:
    """The fields, the passes and the time that `link` would take with these options on this machine.

    The result holds values of the block keys, so it is as confidential as the records. Given the `files`
    of `resolve`, or its job file, it has `comparisons`: such a plan for each two sources.
    """
    stated = with_job_file(options)
    if "files" in stated or "register" in stated:
        from fastlink.verbs.resolve.verb import plan_register  # no other job waits for the register's code

        refuse_unused("beside the files of a register", a=a, b=b)
        return cast(Plan, plan_register(options))
    refuse_unused("to two files", **{name: stated.get(name) for name in names_of(OfRegister)})
    given = {name: value for name, value in options.items() if value is not None}
    call, job = _read_job("plan", {"a": a, "b": b}, given)
    with replace(call, out=None).reading({}, job.functions) as (files, scheduler):  # `out` is that of `link`
        return described_plan(driver.prepare(job, files, scheduler, call.journal), call.resources.workers)


def _read_job(verb: str, inputs: Mapping[str, Input], given: Mapping[str, Any]) -> tuple[Call, Job]:
    one_file = len(inputs) == 1
    known = [name for name in names_of(LinkOptions) if not (one_file and name in names_of(TwoFiles))]
    call = Call.of(verb, inputs, given, known)
    for stored in (
        call.options.get("model"),
        *(file for name in LISTS for file in call.options.several(name)),
    ):
        check_if_of_a_run(stored)
    job = parse_job(call.options, one_file)
    check_kinds(job)
    # A run's job.toml keeps these beside the passes and the solver that they led to, so only the call counts.
    if job.block:
        refuse_unused("where the passes are stated, as by --block", max_pairs=given.get("max_pairs"))
    if job.solver != "evolution":
        refuse_unused("to the exact solver", evolution=given.get("evolution"))
    return call, job


def _run_job(call: Call, job: Job) -> Run:
    given = {name: call.options.several(name) for name in LISTS}
    lists = read_lists(given, job)
    # Nothing shows whether a function has changed, so a job with one is never taken for an earlier one.
    once = uuid.uuid4().hex if job.functions else None

    def settings(job: Job) -> dict[str, Any]:
        return job_options(job) | {
            "model": job.model and job.model.content,
            "settled": lists.digest(),
            "call": once,
        }

    with call.reading(settings(job), job.functions) as (files, scheduler):
        dataset = driver.prepare(job, files, scheduler, call.journal)
        sources = [file.source for file in files]
        identity = call.claim(sources, settings(dataset.job))
        recorded = {name: list(map(recorded_path, files)) for name, files in given.items() if files}
        distances = {field.name: field.distance for field in job.declared if field.distance}
        findings = replace(
            driver.link(dataset, lists).findings(scheduler),
            job=job_options(dataset.job) | recorded,
            distances=distances,
        )
        return call.publish(sources, identity, findings)
