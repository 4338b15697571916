"""Link two numeric files that share no column."""

from dataclasses import replace
from typing import Unpack

import pyarrow as pa

from fastlink.job.options import Input, ReidentifyOptions, names_of, takes
from fastlink.run.finished import Run
from fastlink.verbs.call import Call
from fastlink.verbs.reidentify.attack import attack, check_size
from fastlink.verbs.reidentify.settings import parse_settings


@takes(ReidentifyOptions)
def reidentify(a: Input = None, b: Input = None, **options: Unpack[ReidentifyOptions]) -> Run:
    """Guess which rows of two numeric tables are the same person, though no column is in both.

    The inputs and keywords are as for `link`, with the options of `fastlink reidentify`. The run's links
    come most confident first. A good fit does not prove them right, and few hits do not prove a table safe.
    """
    call = Call.of("reidentify", {"a": a, "b": b}, options, names_of(ReidentifyOptions))
    settings = parse_settings(call.options)
    with call.reading(settings.as_options()) as (files, scheduler):
        sources = [file.source for file in files]
        check_size(settings, sources)
        identity = call.claim(sources, settings.as_options())
        whole = [
            replace(file.source, table=pa.concat_tables(scheduler.values(file.pieces))) for file in files
        ]
        return call.publish(sources, identity, attack(settings, whole, scheduler, call.journal))
