"""The verbs that compare fields: link, dedupe and plan."""

import uuid
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack, cast

from fastlink.engine import driver
from fastlink.fields.kinds import check_kinds
from fastlink.fields.pairing.fields import describe_pairs
from fastlink.job.checks import refuse_unused
from fastlink.job.files import LISTS, recorded_path
from fastlink.job.options import DedupeOptions, Input, LinkOptions, PlanOptions, TwoFiles, names_of, takes
from fastlink.job.parse import job_options, parse_job, spelling_options
from fastlink.job.settings import Job
from fastlink.read.verdicts import read_lists
from fastlink.run.finished import Run
from fastlink.run.stored_tables import check_if_of_a_run
from fastlink.verbs.call import Call
from fastlink.verbs.returns import Plan, PlannedPass

# The fit and the results take about as long as the reading did, and half as long as the comparing.
_AFTER_READING, _AFTER_COMPARING = 2.0, 1.5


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

    The result holds values of the block keys, so it is as confidential as the records.
    """
    call, job = _read_job("plan", {"a": a, "b": b}, options)
    with replace(call, out=None).reading({}, job.functions) as (files, scheduler):  # `out` is that of `link`
        dataset = driver.prepare(job, files, scheduler, call.journal)
        passes, seconds = zip(*driver.plan(dataset), strict=True)
    reading, comparing = sum(call.journal.seconds.values()), sum(seconds) / call.resources.workers
    return {
        "records": dict(zip("ab", dataset.profile.totals, strict=True)),
        "fields": {field.name: field.kind for field in dataset.job.on or ()},
        "lasting": {field.name: field.lasting for field in dataset.job.on or () if field.lasting is not None},
        "paired_columns": describe_pairs(dataset.job),
        "unused_columns": dataset.profile.unused,
        "codes": {
            field.name: {file: dict(codes) for file, codes in zip("ab", field.codes, strict=True) if codes}
            for field in dataset.job.declared
            if any(field.codes)
        },
        "placeholders": list(dataset.job.placeholders or ()),
        "short_forms": list(map(list, dataset.job.short_forms)),
        "spelling": spelling_options(dataset.job.respellings or {}),
        "automatic_passes": dataset.job.automatic_passes,
        "passes": cast(list[PlannedPass], list(passes)),
        "expected_seconds": _AFTER_READING * reading + _AFTER_COMPARING * comparing,
        "warnings": call.journal.warnings,
    }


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
