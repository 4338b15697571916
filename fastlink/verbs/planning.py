"""What a job would do and cost, once its records are read and profiled."""

from typing import cast

from fastlink.engine import driver
from fastlink.engine.dataset import Dataset
from fastlink.fields.pairing.fields import describe_pairs
from fastlink.job.journal import warnings_and_notes
from fastlink.job.parse import spelling_options
from fastlink.verbs.returns import Plan

# The fit and the results take about as long as the reading did, and half as long as the comparing.
_AFTER_READING, _AFTER_COMPARING = 2.0, 1.5


def described_plan(dataset: Dataset, workers: int) -> Plan:
    passes, seconds = zip(*driver.plan(dataset), strict=True)
    reading, comparing = sum(dataset.journal.seconds.values()), sum(seconds) / workers
    plan = {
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
        "rules": dataset.job.rules,
        "automatic_passes": dataset.job.automatic_passes,
        "passes": list(passes),
        "expected_seconds": _AFTER_READING * reading + _AFTER_COMPARING * comparing,
    }
    return cast(Plan, plan | warnings_and_notes(dataset.journal.cautions))
