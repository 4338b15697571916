"""What `resolve` would compare, for each two sources."""

from collections.abc import Iterator, Mapping
from itertools import combinations_with_replacement
from typing import Any

from fastlink.engine import driver
from fastlink.errors import NoFieldsError
from fastlink.job.journal import Journal
from fastlink.run.register import Catalogue
from fastlink.verbs.planning import described_plan
from fastlink.verbs.resolve.comparing import job_of, whole_options
from fastlink.verbs.resolve.holdings import Holdings
from fastlink.verbs.resolve.settings import Between


def planned_comparisons(
    holdings: Holdings, catalogue: Catalogue, job: Mapping[str, Any], workers: int
) -> Iterator[dict[str, Any]]:
    """The plan of each, on the whole of its sources. Those that have nothing to compare are left out."""
    for a, b in combinations_with_replacement(holdings.sources, 2):
        sources = {name: holdings.sources[name] for name in (a, b)}
        if (a == b and a in (*catalogue.distinct, *job["distinct"])) or not all(
            any(source.sizes) for source in sources.values()
        ):
            continue
        between, journal = (
            Between(job, {name: source.headers for name, source in sources.items()}),
            Journal(heard=False),
        )
        known = None if job.get("rebuild") else catalogue.comparisons.get((a, b))
        files = [source.as_input(letter) for source, letter in zip(sources.values(), "AB", strict=False)]
        try:
            dataset = driver.prepare(
                job_of(whole_options(between, known), between), files, holdings.scheduler, journal
            )
        except NoFieldsError:
            continue
        yield {"a": a, "b": b, **described_plan(dataset, workers)}
