"""The result of a verb, whether it was just computed or loaded from its folder."""

import hashlib
import json
import os
import platform
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol, cast

import numba
import numpy as np
import pyarrow as pa

from fastlink.errors import InputError, OptionError
from fastlink.job.files import job_file_text, read_job_file
from fastlink.job.journal import Journal, warnings_and_notes
from fastlink.job.options import FORMATS, Input
from fastlink.job.saved_model import MODEL_FORMAT
from fastlink.job.threads import local_threads, parallel_map
from fastlink.read.source import Source
from fastlink.run.folder import (
    JOB_FILES,
    RUN_FORMAT,
    check_ids_stay,
    make_private,
    publishing,
    read_manifest,
)
from fastlink.run.formats import Pieces
from fastlink.run.stored_tables import (
    TableFile,
    Written,
    check_file,
    check_without_checksums,
    checksum,
    damaged,
    in_pieces,
    reading,
    write_checked,
)
from fastlink.run.summary import Summary
from fastlink.version import __version__

Writer = Callable[[Mapping[str, Path]], list[Written]]  # of the tables, each to its path


@dataclass(frozen=True)
class Findings:
    """What a verb has to show."""

    tables: Mapping[str, Pieces]
    figures: Mapping[str, Any]  # for run.json
    model: Mapping[str, Any]
    job: Mapping[str, Any] = field(default_factory=dict)  # the options, with every automatic choice resolved
    distances: Mapping[str, Any] = field(default_factory=dict)  # the user's functions, by field
    write: Writer | None = None  # of the tables, if that is better done where they are


class Run:
    """A finished run. Get one from a verb or from `load`; its constructor is not public."""

    def __init__(
        self,
        tables: Mapping[str, Pieces],
        summary: Summary,
        model: dict[str, Any],
        job: dict[str, Any],
        call: Mapping[str, Any] | None = None,
        files: Mapping[str, TableFile] | None = None,
    ) -> None:
        self._tables, self._files = tables, files or {}
        self._call = call or {}  # the inputs and functions of the call, which no file can hold
        self.summary = summary
        """What run.json holds."""
        self.model = model
        """What model.json holds."""
        self.job = job
        """What job.toml holds."""

    @classmethod
    def _of(cls, findings: Findings, summary: dict[str, Any], inputs: Mapping[str, Input]) -> "Run":
        model = {"format_version": MODEL_FORMAT, **findings.model}
        return cls(
            findings.tables,
            cast(Summary, summary),
            model,
            dict(findings.job),
            {**inputs, "distances": findings.distances},
        )

    def _table(self, name: str) -> pa.Table:
        if name not in self._tables:
            raise AttributeError(f"a run of {self.summary['verb']} has no {name}")
        return pa.concat_tables(piece() for piece in self._tables[name])

    def _pieces(self, name: str) -> Iterator[pa.Table]:
        """One at least, and only one in memory."""
        if name in self._files:
            return self._files[name].pieces()
        return (piece for part in self._tables[name] for piece in in_pieces(part().to_reader()))

    @property
    def links(self) -> pa.Table:
        return self._table("links")

    @property
    def candidates(self) -> pa.Table:
        """The rival pairs that were kept and not linked."""
        return self._table("candidates")

    @property
    def unlinked_a(self) -> pa.Table:
        return self._table("unlinked_a")

    @property
    def unlinked_b(self) -> pa.Table:
        return self._table("unlinked_b")

    @property
    def clusters(self) -> pa.Table:
        """Of `dedupe`: each record's `id` and `cluster`, which is the id of the cluster's fullest record."""
        return self._table("clusters")

    @property
    def surplus(self) -> pa.Table:
        """Of `dedupe`: the `id` of every record but the fullest of its cluster."""
        return self._table("surplus")

    @property
    def people(self) -> pa.Table:
        """Of `resolve`: each record's `source`, `id` and `person`."""
        return self._table("people")

    @property
    def changes(self) -> pa.Table:
        """Of `resolve`: `source`, `id`, `was`, `person` and `reason`, where a record's person changed."""
        return self._table("changes")

    @property
    def households(self) -> pa.Table:
        """With `household`: `household_a`, `household_b`, their `links` and their `probability`."""
        return self._table("households")

    @property
    def conflicts(self) -> pa.Table:
        """With rules: `id_a`, `id_b`, `reason` and `rule` of each pair that is asked for and is no link."""
        return self._table("conflicts")

    @property
    def blocks(self) -> pa.Table:
        return self._table("blocks")

    def save(
        self, folder: str | os.PathLike[str], *, format: str | None = None, overwrite: bool = False
    ) -> None:
        """Write the run folder. It replaces a different run only with `overwrite`."""
        self._save(Path(folder), format, overwrite, self._write_tables)

    def _write_tables(self, paths: Mapping[str, Path]) -> list[Written]:
        """On threads of their own, so that after a fault none writes while the folder is tidied."""
        with local_threads():
            return parallel_map(lambda name: write_checked(self._tables[name], paths[name]), list(paths))

    def _save(self, folder: Path, format: str | None, overwrite: bool, write: Writer) -> None:
        job = self.job | {"format": format or self.job["format"]}
        if job["format"] not in FORMATS:
            raise OptionError(f"the option format must be one of {', '.join(FORMATS)}, not {format!r}.")
        with publishing(folder, self.summary["fingerprint"], overwrite) as new:
            check_ids_stay(folder, self.summary)
            paths = {name: new / f"{name}.{job['format']}" for name in self._tables}
            listed, checksums = {}, {}
            for (name, path), written in zip(paths.items(), write(paths), strict=True):
                listed[name], checksums[path.name] = (
                    {"file": path.name, "columns": written.types},
                    written.checksum,
                )
            for name in JOB_FILES:
                (new / name).write_text(job_file_text(job), encoding="utf-8")
            _write_json(self.model, new / "model.json")
            checksums |= {name: checksum(new / name) for name in (*JOB_FILES, "model.json")}
            _write_json({**self.summary, "tables": listed, "checksums": checksums}, new / "run.json")
            for file in new.iterdir():
                if (
                    self.summary["verb"] == "resolve"
                    or file.stem in ("households", "verdicts")
                    or file.name in JOB_FILES
                ):
                    make_private(file)

    def _kept_in(self, folder: Path | None) -> "Run":
        """This run with its tables in the folder that it was saved to, or else in memory."""
        if folder:
            saved = load(folder)
            return Run(saved._tables, self.summary, self.model, self.job, self._call, saved._files)
        tables = {name: in_memory(self._table(name)) for name in self._tables}
        return Run(tables, self.summary, self.model, self.job, self._call)

    def __repr__(self) -> str:
        return f"<fastlink.Run of {self.summary['verb']}: {self.summary['links']:,} links>"

    def _repr_html_(self) -> str:
        # A notebook asks the run itself, so this import goes up the layers. pyproject.toml allows it by name.
        from fastlink.verbs.report.html import notebook_view

        return notebook_view(self)


def _write_json(content: Mapping[str, Any], path: Path) -> None:
    path.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def load(folder: str | os.PathLike[str]) -> Run:
    """Open a run folder. Its tables are checked and read on first use."""
    path, summary = Path(folder).absolute(), read_manifest(Path(folder))
    checksums = summary.pop("checksums", {})
    files = {
        name: TableFile(path / table["file"], table["columns"], checksums.get(table["file"]))
        for name, table in summary.pop("tables").items()
    }
    check_file(path / "model.json", checksums.get("model.json"))
    with reading(path / "model.json"):
        model = json.loads((path / "model.json").read_bytes())
    job = read_job_file(_unedited_job_file(path, checksums))
    if not checksums:
        if "seed" not in job:
            raise damaged(path / "job.toml", "it lacks settings that every run has")
        check_without_checksums(files, summary)
    job = {name: str(value) if isinstance(value, Path) else value for name, value in job.items()}
    return Run(
        {name: [file.read] for name, file in files.items()}, cast(Summary, summary), model, job, files=files
    )


def _unedited_job_file(folder: Path, checksums: Mapping[str, str]) -> Path:
    """The user may edit job.toml to make the next run from, and then its copy has this run's settings."""
    shown, copy = (folder / name for name in JOB_FILES)
    try:
        check_file(shown, checksums.get(shown.name))
    except InputError:
        if not copy.exists():
            raise
        check_file(copy, checksums[shown.name])
        return copy
    return shown


def in_memory(table: pa.Table) -> Pieces:
    return [partial(pa.Table.slice, table)]


class Hashed(Protocol):
    @property
    def sha256(self) -> str: ...


def fingerprint(verb: str, inputs: Sequence[Hashed], settings: Mapping[str, Any]) -> str:
    """Equal for two calls that give the same run."""
    call = json.dumps([verb, [given.sha256 for given in inputs], settings], sort_keys=True)
    return hashlib.sha256(call.encode()).hexdigest()


def summarise(
    verb: str, sources: Mapping[str, Source], identity: str, figures: Mapping[str, Any], journal: Journal
) -> dict[str, Any]:
    libraries = {module.__name__: module.__version__ for module in (numba, np, pa)}
    return {
        "format_version": RUN_FORMAT,
        "verb": verb,
        "fingerprint": identity,
        "inputs": {
            side: {
                "path": source.path,
                "sha256": source.sha256,
                "records": source.records,
                "empty_rows": source.skipped.empty,
                "repeated_headers": source.skipped.headers,
                "rows_of_totals": source.skipped.totals,
            }
            for side, source in sources.items()
        },
        "versions": {"fastlink": __version__, "python": platform.python_version(), **libraries},
        "timings": journal.seconds,
        **figures,
        **warnings_and_notes(journal.cautions),
        "warning_codes": [caution.code for caution in journal.cautions if caution.cure],
    }
