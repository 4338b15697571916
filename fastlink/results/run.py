"""The result of a verb, whether it was just computed or loaded from its folder."""

import hashlib
import json
import os
import platform
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, Protocol

import numba
import numpy as np
import pyarrow as pa

from fastlink.errors import InputError, OptionError
from fastlink.job.files import job_file_text, read_job_file
from fastlink.job.options import FORMATS, Input
from fastlink.job.saved_model import MODEL_FORMAT
from fastlink.journal import Journal
from fastlink.read.source import Source, pieces_of
from fastlink.results.folder import RUN_FORMAT, publishing, read_manifest
from fastlink.results.formats import Pieces, open_stored, write_tables
from fastlink.version import __version__


@dataclass(frozen=True)
class TableFile:
    """A table in a run folder."""

    path: Path
    types: dict[str, str]

    def read(self) -> pa.Table:
        """Whole, and only once."""
        return self._whole

    @cached_property
    def _whole(self) -> pa.Table:
        with _reading(self.path):
            return open_stored(self.path, self.types).read_all()

    def pieces(self, rows: int | None = None) -> Iterator[pa.Table]:
        with _reading(self.path):
            held = "_whole" in vars(self)  # and then the folder may be gone
            yield from in_pieces(
                self._whole.to_reader() if held else open_stored(self.path, self.types), rows
            )


def in_pieces(reader: pa.RecordBatchReader, rows: int | None = None) -> Iterator[pa.Table]:
    """One at least."""
    pieces = pieces_of(reader, rows)
    return chain([next(pieces, reader.schema.empty_table())], pieces)


@dataclass(frozen=True)
class Findings:
    """What a verb has to show."""

    tables: Mapping[str, Pieces]
    figures: Mapping[str, Any]  # for run.json
    model: Mapping[str, Any]
    job: Mapping[str, Any] = field(default_factory=dict)  # the options, with every automatic choice resolved
    distances: Mapping[str, Any] = field(default_factory=dict)  # the user's functions, by field


class Run:
    """A finished run. Get one from a verb or from `load`; its constructor is not public."""

    def __init__(
        self,
        tables: Mapping[str, Pieces],
        summary: dict[str, Any],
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
            summary,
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
    def blocks(self) -> pa.Table:
        return self._table("blocks")

    def save(
        self, folder: str | os.PathLike[str], *, format: str | None = None, overwrite: bool = False
    ) -> None:
        """Write the run folder. It replaces a different run only with `overwrite`."""
        job = self.job | {"format": format or self.job["format"]}
        if job["format"] not in FORMATS:
            raise OptionError(f"the option format must be one of {', '.join(FORMATS)}, not {format!r}.")
        with publishing(Path(folder), self.summary["fingerprint"], overwrite) as new:
            files = {new / f"{name}.{job['format']}": pieces for name, pieces in self._tables.items()}
            listed = {
                file.stem: {"file": file.name, "columns": {own.name: str(own.type) for own in schema}}
                for file, schema in zip(files, write_tables(files), strict=True)
            }
            (new / "job.toml").write_text(job_file_text(job), encoding="utf-8")
            for name, content in (("model", self.model), ("run", self.summary | {"tables": listed})):
                (new / f"{name}.json").write_text(json.dumps(content, indent=1, allow_nan=False) + "\n")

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
        from fastlink.page.html import notebook_view

        return notebook_view(self)


def load(folder: str | os.PathLike[str]) -> Run:
    """Open a run folder. Its tables are read on first use."""
    path = Path(folder).absolute()
    summary = read_manifest(Path(folder))
    files = {
        name: TableFile(path / table["file"], table["columns"])
        for name, table in summary.pop("tables").items()
    }
    with _reading(path / "model.json"):
        model = json.loads((path / "model.json").read_bytes())
    job = {
        name: str(value) if isinstance(value, Path) else value
        for name, value in read_job_file(path / "job.toml").items()
    }
    return Run({name: [file.read] for name, file in files.items()}, summary, model, job, files=files)


def in_memory(table: pa.Table) -> Pieces:
    return [partial(pa.Table.slice, table)]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot read {path}: {error}. The run folder is damaged; run the job again."
        ) from error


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
                "empty_rows": source.empty_rows,
            }
            for side, source in sources.items()
        },
        "versions": {"fastlink": __version__, "python": platform.python_version(), **libraries},
        "timings": journal.seconds,
        **figures,
        "warnings": journal.warnings,
    }
