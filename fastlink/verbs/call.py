"""The arguments of a verb that takes a linkage job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fastlink.errors import OptionError
from fastlink.job.file import with_job_file
from fastlink.job.options import Options
from fastlink.job.parse import JOB_OPTIONS, parse_job
from fastlink.job.settings import Job
from fastlink.journal import Journal
from fastlink.read.source import Input
from fastlink.scheduler import usable_cores

Names = str | Sequence[str]
_CALL_OPTIONS = ("a", "b", "out", "overwrite", "workers", "scheduler", "client", "progress", "quiet")


@dataclass(frozen=True)
class Call:
    a: Input
    b: Input
    job: Job
    workers: int
    journal: Journal
    options: Options


def read_call(verb: str, arguments: Mapping[str, Any]) -> Call:
    given = {name: value for name, value in arguments.items() if name != "config"}
    options = Options(with_job_file(arguments["config"], given), (*_CALL_OPTIONS, *JOB_OPTIONS))
    job = parse_job({name: options.get(name) for name in JOB_OPTIONS})
    if options.get("a") is None or options.get("b") is None:
        raise OptionError(
            f"{verb} needs two inputs. Give A and B, or name them as `a` and `b` in the job file."
        )
    workers = options.whole("workers", usable_cores(), least=1)
    return Call(
        options.get("a"), options.get("b"), job, workers, Journal(bool(options.get("progress"))), options
    )
