"""The arguments of a verb that takes a linkage job, and the job opened from them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fastlink.errors import OptionError
from fastlink.job.file import LISTS, with_job_file
from fastlink.job.options import Options
from fastlink.job.parse import JOB_OPTIONS, job_options, parse_job
from fastlink.job.settings import Job
from fastlink.journal import Journal
from fastlink.read.source import Source, file_hash
from fastlink.results.run import fingerprint
from fastlink.shards.ingest import File, locate, rough_bytes
from fastlink.shards.profile import Opened, count_shards, open_job, read_inputs
from fastlink.work.site import SITE_OPTIONS, Resources, open_site
from fastlink.work.tasks import Work

Names = str | Sequence[str]
CALL_OPTIONS = ("a", "b", "out", "overwrite", "progress", "quiet", *SITE_OPTIONS)
_OF_TWO_FILES = ("b", "exclude_b", "relation")


@dataclass(frozen=True)
class Call:
    verb: str
    job: Job
    resources: Resources
    journal: Journal
    options: Options

    def fingerprint(self, job: Job, inputs: Sequence[File | Source], settled: str) -> str:
        options = job_options(job) | {"model": job.model and job.model.content, "settled": settled}
        # Nothing shows whether a function has changed, so a job with one is never taken for an earlier one.
        if job.evolution.loss or any(field.distance for field in job.declared):
            options["call"] = self.journal.token
        return fingerprint(self.verb, [given.sha256 for given in inputs], options)


def read_call(verb: str, arguments: Mapping[str, Any]) -> Call:
    given = {name: value for name, value in arguments.items() if name != "config"}
    within = verb == "dedupe"
    known = [name for name in (*CALL_OPTIONS, *LISTS, *JOB_OPTIONS) if not (within and name in _OF_TWO_FILES)]
    options = Options(with_job_file(arguments["config"], given), known)
    job = parse_job({name: options.get(name) for name in JOB_OPTIONS}, within)
    if within and options.get("a") is None:
        raise OptionError("dedupe needs an input. Give A, or name it as `a` in the job file.")
    if not within and (options.get("a") is None or options.get("b") is None):
        raise OptionError(
            f"{verb} needs two inputs. Give A and B, or name them as `a` and `b` in the job file."
        )
    return Call(verb, job, Resources.of(options), Journal(bool(options.get("progress"))), options)


def _hashed(file: File) -> File:
    return replace(file, sha256=file_hash(file.path, file.label))


@contextmanager
def opened_call(call: Call, out: Path | None = None, settled: str = "") -> Iterator[tuple[Opened, Work]]:
    """With `out`, the work of an earlier call with the same inputs and settings is picked up."""
    job, journal = call.job, call.journal
    with journal.stage("read"):
        inputs = [locate(call.options.get("ab"[side]), "AB"[side], job.encoding[side]) for side in job.files]
    with open_site(call.resources, out, sum(map(rough_bytes, inputs))) as site:
        with journal.stage("read"):
            files = iter(site.scheduler.map(_hashed, [given for given in inputs if isinstance(given, File)]))
            inputs = [next(files) if isinstance(given, File) else given for given in inputs]
            paths = [str(given.path) for given in inputs]
            work = site.begin(call.fingerprint(job, inputs, f"{settled} {paths}"))
        if site.resumed:
            journal.say("resuming the earlier run of this job")
        ingested = read_inputs(inputs, work, journal)
        records = ingested[0].source.records + ingested[-1].source.records
        work = site.within_memory(work, records) if count_shards(records) > 1 else work
        yield open_job(job, ingested, work, journal), work
