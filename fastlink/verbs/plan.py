"""What link would do, and what it would cost."""

from dataclasses import replace
from typing import Any, Unpack

from fastlink.job.options import Input, PlanOptions, takes
from fastlink.shards.opening import open_job
from fastlink.shards.planning import plan_passes
from fastlink.verbs.linking import read_job

# The fit and the results take about as long as the reading did, and half as long as the comparing.
_AFTER_READING, _AFTER_COMPARING = 2.0, 1.5


@takes(PlanOptions)
def plan(a: Input = None, b: Input = None, **options: Unpack[PlanOptions]) -> dict[str, Any]:
    """The fields, the passes and the time that `link` would take with these options on this machine.

    The result holds values of the block keys, so it is as confidential as the records.
    """
    call, job = read_job("plan", {"a": a, "b": b}, options)
    journal = call.journal
    with replace(call, out=None).reading({}) as (ingested, work):  # a job file's `out` is that of `link`
        opened = open_job(job, ingested, work, journal)
        planned = plan_passes(opened, work, journal)
    job, heads = opened.profile.job, opened.profile.heads
    comparing = sum(own.seconds for own in planned) / call.resources.workers
    return {
        "records": {"a": heads[0].records, "b": heads[1].records},
        "fields": {field.name: field.kind for field in job.on or ()},
        "automatic_passes": job.chosen,
        "passes": [own.description for own in planned],
        "expected_seconds": _AFTER_READING * sum(journal.seconds.values()) + _AFTER_COMPARING * comparing,
        "warnings": journal.warnings,
    }
