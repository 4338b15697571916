"""What `link`, `dedupe` and `reidentify` share: their arguments, one way in and one way out."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from fastlink.engine.cluster import on_workers
from fastlink.engine.codec import Functions
from fastlink.engine.resources import Resources, open_scheduler
from fastlink.engine.scheduler import Scheduler
from fastlink.engine.stages.read import Streamed, rough_size, stream
from fastlink.errors import OptionError
from fastlink.fields.diagnostics import describe_source
from fastlink.job.checks import Options, refuse_unused
from fastlink.job.files import with_job_file
from fastlink.job.journal import Journal
from fastlink.job.options import Input
from fastlink.job.settings import TextForm
from fastlink.job.threads import local_threads, parallel_map
from fastlink.read.files import Files, Map
from fastlink.read.partitions import count_partitions, locate
from fastlink.read.source import Source
from fastlink.run.finished import Findings, Run, fingerprint, load, summarise
from fastlink.run.folder import check_writable
from fastlink.run.outcome import GivenRun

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
    def reading(
        self, settings: Mapping[str, Any], functions: Functions = ()
    ) -> Iterator[tuple[list[Streamed], Scheduler]]:
        """With `out`, the work of an earlier call with the same inputs and settings is picked up."""
        journal, resources = self.journal, self.resources
        if self.out:  # whether its run is this one shows only later
            check_writable(self.out, "", overwrite=True)
        with resources.cluster() as client:
            with journal.stage("hash"), local_threads(resources.workers):
                inputs = self._located(partial(on_workers, client) if client else parallel_map)
            identity = fingerprint(
                self.verb, inputs, {**settings, "paths": [str(given.path) for given in inputs]}
            )
            size = rough_size(inputs)
            with open_scheduler(resources, self.out, size, identity, functions, journal, client) as scheduler:
                with journal.stage("read"):
                    files = stream(inputs, scheduler, resources.budget)
                for name, file in zip(self.files.upper(), files, strict=True):
                    describe_source(name, file.source, journal)
                keep_within_memory(scheduler, resources, files)
                yield files, scheduler

    def _located(self, each: Map) -> list[Files | Source]:
        """The inputs, whose files `each` hashes."""
        forms = TextForm.of_files(self.files, self.options.encodings(), self.options.layouts())
        given = zip(map(self.options.get, self.files), self.files.upper(), forms, strict=True)
        inputs = parallel_map(lambda described: locate(*described, each), list(given))
        if self.options.layouts() and not any(isinstance(files, Files) and files.spans for files in inputs):
            raise OptionError(
                "--layout was given, and no input seems to be fixed-width text. To say that A is, write "
                "--layout FILE=, and for B, --layout =FILE."
            )
        return inputs

    def claim(self, sources: Sequence[Source], settings: Mapping[str, Any]) -> str:
        """The run's fingerprint. An `out` that it may not take fails now, and not after the work."""
        identity = fingerprint(self.verb, sources, settings)
        if self.out:
            check_writable(self.out, identity, bool(self.options.get("overwrite")))
        return identity

    def publish(self, sources: Sequence[Source], identity: str, findings: Findings) -> Run:
        """Call it while reading, since the tables may lie in the work folder."""
        summary = summarise(
            self.verb, dict(zip(self.files, sources, strict=True)), identity, findings.figures, self.journal
        )
        paths = {file: source.path for file, source in zip(self.files, sources, strict=True) if source.path}
        inputs = {file: self.options.get(file) for file in self.files}
        findings = replace(findings, job=paths | dict(findings.job))
        return published(findings, summary, inputs, self.out, bool(self.options.get("overwrite")))


def published(
    findings: Findings,
    summary: dict[str, Any],
    inputs: Mapping[str, Input],
    out: Path | None,
    overwrite: bool,
) -> Run:
    """The run, with its tables in the folder `out`, or else in memory."""
    run = Run._of(findings, summary, inputs)
    if out:
        run._save(out, None, overwrite, findings.write or run._write_tables)
    return run._kept_in(out)


def keep_within_memory(scheduler: Scheduler, resources: Resources, files: Sequence[Streamed]) -> None:
    """Limit the partitions that this machine works on at once."""
    records = files[0].source.records + files[-1].source.records
    if count_partitions(records) > 1 and not resources.remote:
        scheduler.at_once = resources.partitions_at_once(records)


def opened(given: GivenRun, a: Input = None, b: Input = None, memory: int | str | None = None) -> Run:
    """The run, if these options apply to it. A verb holds one piece of it, and a few bytes a record."""
    resources = Resources.of(Options({"memory": memory}))
    run = given if isinstance(given, Run) else load(given)
    if run.summary["verb"] == "resolve":
        refuse_unused("to a register, which holds its records and is read whole", a=a, b=b, memory=memory)
        return run
    if run.summary["verb"] == "dedupe":
        refuse_unused("to a run of `dedupe`, which has one input", b=b)
    sizes = [file["records"] for file in run.summary["inputs"].values()]
    if resources.memory and count_partitions(records := sizes[0] + sizes[-1]) > 1:
        resources.partitions_at_once(records)
    return run
