"""What `link`, `dedupe` and `reidentify` share: their arguments, one way in and one way out."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fastlink.errors import OptionError
from fastlink.fields.review import describe_sources
from fastlink.job.checks import Options
from fastlink.job.files import with_job_file
from fastlink.job.options import Input
from fastlink.journal import Journal
from fastlink.read.formats import file_hash
from fastlink.read.source import Source
from fastlink.results.folder import check_writable
from fastlink.results.run import Findings, Run, fingerprint, summarise
from fastlink.scheduler import Scheduler
from fastlink.shards.ingest import File, Ingested, ingest, locate, rough_bytes
from fastlink.shards.opening import count_shards
from fastlink.work.site import Resources, open_site
from fastlink.work.tasks import Work

_NEEDS = {
    "a": "an input. Give A, or name it as `a`",
    "ab": "two inputs. Give A and B, or name them as `a` and `b`",
}


@dataclass(frozen=True)
class Call:
    """`settings` below are whatever decides the results, besides the inputs."""

    verb: str
    files: str  # "ab", or "a" alone
    options: Options
    resources: Resources
    journal: Journal
    out: Path | None

    @classmethod
    def of(
        cls, verb: str, inputs: Mapping[str, Input], given: Mapping[str, Any], known: Collection[str]
    ) -> "Call":
        files = "".join(inputs)
        options = Options(with_job_file({**inputs, **given}), (*files, *known, "quiet", "memory"))
        if any(options.get(file) is None for file in files):
            raise OptionError(f"{verb} needs {_NEEDS[files]} in the job file.")
        out, journal = options.get("out"), Journal(bool(options.get("progress")))
        return cls(verb, files, options, Resources.of(options), journal, Path(out) if out else None)

    @contextmanager
    def reading(self, settings: Mapping[str, Any]) -> Iterator[tuple[list[Ingested], Work]]:
        """With `out`, the work of an earlier call with the same inputs and settings is picked up."""
        journal, encodings = self.journal, self.options.encodings()
        with journal.stage("read"):
            inputs = [
                locate(self.options.get(file), file.upper(), encoding)
                for file, encoding in zip(self.files, encodings, strict=False)
            ]
        with open_site(self.resources, self.out, sum(map(rough_bytes, inputs))) as site:
            with journal.stage("read"):
                inputs = _with_hashes(inputs, site.scheduler)
                paths = [str(given.path) for given in inputs]
                work = site.begin(fingerprint(self.verb, inputs, {**settings, "paths": paths}))
                if site.resumed:
                    journal.say("resuming the earlier run of this job")
                ingested = work.once("inputs", lambda: ingest(inputs, work))
            describe_sources([given.source for given in ingested], journal)
            records = ingested[0].source.records + ingested[-1].source.records
            yield ingested, site.within_memory(work, records) if count_shards(records) > 1 else work

    def claim(self, sources: Sequence[Source], settings: Mapping[str, Any]) -> str:
        """The run's fingerprint. An `out` that it may not take fails now, and not after the work."""
        identity = fingerprint(self.verb, sources, settings)
        if self.out:
            check_writable(self.out, identity, bool(self.options.get("overwrite")))
        return identity

    def publish(self, sources: Sequence[Source], identity: str, findings: Findings) -> Run:
        """Call it while reading, since the tables may lie in the work folder."""
        summary = summarise(self.verb, sources, identity, findings.figures, self.journal)
        run = Run._of(findings, summary, {file: self.options.get(file) for file in self.files})
        if self.out:
            run.save(self.out, overwrite=bool(self.options.get("overwrite")))
        return run._kept_in(self.out)


def _hashed(file: File) -> File:
    return replace(file, sha256=file_hash(file.path, file.label))


def _with_hashes(inputs: Sequence[File | Source], scheduler: Scheduler) -> list[File | Source]:
    files = iter(scheduler.map(_hashed, [given for given in inputs if isinstance(given, File)]))
    return [next(files) if isinstance(given, File) else given for given in inputs]
