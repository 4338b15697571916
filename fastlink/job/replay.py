"""From a Job back to the options that give it again."""

import re
from typing import Any

from fastlink.job.settings import (
    Field,
    Job,
)


def job_options(job: Job) -> dict[str, Any]:
    """The options that parse_job turns into this job, as TOML can hold them."""
    used = job.named_fields
    # A name that a flag could not spell needs a table of its own.
    awkward = [field for field in used if field.name != "=".join(dict.fromkeys((field.a, field.b)))]
    awkward += [field for field in used if re.search(r"[=:,]|^none$", f"{field.a}\n{field.b}", re.I | re.M)]
    tables = {field.name: field for field in (*awkward, *job.declared)}
    return _without_gaps(
        on=job.on and [field.name + (f":{field.kind}" if field.kind else "") for field in job.on],
        ignore=list(job.ignore),
        id=job.id and job.id.name,
        encoding="=".join(dict.fromkeys(job.encoding)),
        block=job.block and [[str(key) for key in rule] or ["none"] for rule in job.block],
        max_pairs=job.max_pairs,
        method=job.method,
        relation=None if job.within else job.relation,
        model=job.model and str(job.model.path),
        solver=job.solver,
        false_link_cost=job.costs and job.costs[0],
        missed_link_cost=job.costs and job.costs[1],
        format=job.format,
        seed=job.seed,
        field=[_field_options(field) for field in tables.values()],
        evolution=_without_gaps(**vars(job.evolution)) if job.solver == "evolution" else None,
    )


def _field_options(field: Field) -> dict[str, Any]:
    formats = [spelling or "" for spelling in field.date_format] if any(field.date_format) else None
    return _without_gaps(**vars(field) | {"missing": list(field.missing), "date_format": formats})


def _without_gaps(**options: Any) -> dict[str, Any]:
    """A function is written as its name, so that a replay fails rather than run without it."""
    return {
        name: getattr(value, "__qualname__", type(value).__qualname__) if callable(value) else value
        for name, value in options.items()
        if value is not None and value != []
    }
