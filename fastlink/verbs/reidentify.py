"""Link two numeric files that share no column."""

import os
from typing import Any

from fastlink.job.options import Names
from fastlink.read.source import Input
from fastlink.reidentification.attack import attack, check_size
from fastlink.reidentification.settings import OPTIONS, parse_settings
from fastlink.results.run import Run
from fastlink.verbs.call import Call


def reidentify(
    a: Input = None,
    b: Input = None,
    *,
    out: str | os.PathLike[str] | None = None,
    ignore: Names | None = None,
    id: str | None = None,
    encoding: str | None = None,
    method: str | None = None,
    scaling: str | None = None,
    quantifier: str | None = None,
    format: str | None = None,
    seed: int | None = None,
    config: str | os.PathLike[str] | None = None,
    overwrite: bool | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    client: Any = None,
    work_dir: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> Run:
    """Guess which rows of two numeric tables are the same person, though no column is in both.

    The inputs and keywords are as for `link`, with the options of `fastlink reidentify`. The run's links
    come most confident first. A good fit does not prove them right, and few hits do not prove a table safe.
    """
    call = Call.of("reidentify", "ab", locals(), OPTIONS)
    settings = parse_settings(call.options)
    with call.reading(settings.as_options()) as (ingested, work):
        sources = [given.source for given in ingested]
        check_size(settings, sources)
        identity = call.claim(sources, settings.as_options())
        findings = attack(
            settings, [given.whole() for given in ingested], work.subtasks("pair"), call.journal
        )
        return call.publish(sources, identity, findings)
