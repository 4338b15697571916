"""The kinds of field, a module for each; and which of them a column's values suggest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import OptionError
from fastlink.fields.canonical import as_ages, as_suggested
from fastlink.fields.kinds import (
    category,
    date,
    household,
    identifier,
    items,
    name,
    number,
    point,
    text,
    words,
)
from fastlink.fields.kinds.kind import SampledValues
from fastlink.fields.samples import Sample, Understanding
from fastlink.job.settings import Field, Job
from fastlink_kernels.jit import Array

_MOST_VALUES_SEEN = 4096
_MOST_BYTES_SEEN = 4_000_000  # so that a column of long notes is not copied whole

# Those that a job may state. A field that states none is of the first that fits it.
KINDS = {
    "point": point.POINT,
    "list": items.LIST,
    "date": date.DATE,
    "category": category.CATEGORY,
    "identifier": identifier.IDENTIFIER,
    "number": number.NUMBER,
    "words": words.WORDS,
    "text": text.TEXT,
    "name": name.NAME,
}
ALL_KINDS = KINDS | {"household": household.HOUSEHOLD, "housemates": household.HOUSEMATES}


def check_kinds(job: Job) -> None:
    """Refuse a kind that the job states and that does not exist."""
    for stated in (*job.declared, *(job.on or ())):
        if stated.kind and stated.kind not in KINDS:
            raise OptionError(
                f"{stated.name} is given the kind {stated.kind!r}; the kinds are {', '.join(KINDS)}. "
                "A column whose name holds a colon needs a [[field]] table in a job file."
            )


def detect_kind(form: str, values: pa.Array, counts: Array) -> str:
    """`counts` says how many records have each of the distinct `values`, none of which is missing."""
    records = np.cumsum(counts)
    seen = min(_MOST_VALUES_SEEN, _MOST_BYTES_SEEN * len(values) // max(values.nbytes, 1))
    spaced = np.searchsorted(records, np.linspace(1, counts.sum(), seen))
    seen_values = values.take(spaced)
    sample = SampledValues(
        form, len(counts), counts.sum(), seen_values, pc.utf8_length(seen_values).to_numpy()
    )
    return next(called for called, kind in KINDS.items() if kind.fits(sample))


def understand(
    field: Field, a: pa.Array, b: pa.Array, counts: Sequence[Array] | None = None
) -> Understanding:
    """How the field is read in each file. `counts` says how many records have each distinct value."""
    counts = counts or (np.ones(len(a)), np.ones(len(b)))
    samples = [
        Sample.of(values, of_values, field.missing, codes)
        for values, of_values, codes in zip((a, b), counts, field.codes, strict=True)
    ]
    found = _understood(field, samples)
    a, b = (replace(reading, codes=codes) for reading, codes in zip(found.readings, field.codes, strict=True))
    return replace(found, readings=(a, b))


def _understood(field: Field, samples: Sequence[Sample]) -> Understanding:
    """A stated kind reads as the values alone would, where they suggest that kind: a replay depends on it."""
    if field.age_on:
        return as_ages(field, samples)
    if field.kind:
        return ALL_KINDS[field.kind].read(field, samples)
    recognised = (kind.recognise(field, samples) for kind in KINDS.values() if kind.recognise)
    return next(filter(None, recognised), None) or as_suggested(field, samples)
