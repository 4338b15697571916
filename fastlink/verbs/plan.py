"""What link would do, and what it would cost."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fastlink.job.options import Names
from fastlink.read.source import Input
from fastlink.shards.opening import open_job
from fastlink.shards.planning import plan_passes
from fastlink.verbs.linking import read_job

# The fit and the results take about as long as the reading did, and half as long as the comparing.
_AFTER_READING, _AFTER_COMPARING = 2.0, 1.5


def plan(
    a: Input = None,
    b: Input = None,
    *,
    on: Names | None = None,
    ignore: Names | None = None,
    id: str | None = None,
    encoding: str | None = None,
    block: str | Sequence[Names] | None = None,
    max_pairs: int | None = None,
    field: Sequence[Mapping[str, Any]] | None = None,
    method: str | None = None,
    model: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    config: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> dict[str, Any]:
    """The fields, the passes and the time that `link` would take with these options on this machine.

    The result holds values of the block keys, so it is as confidential as the records.
    """
    call, job = read_job("plan", "ab", locals())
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
