"""A run folder's files, each checked before it is believed."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.fields.text import hashed
from fastlink.read.source import pieces_of
from fastlink.run.folder import flush, read_manifest
from fastlink.run.formats import Pieces, open_stored, write_table
from fastlink_kernels.jit import Array

_ZEROED = "\0" * 8


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Written(NamedTuple):
    """What run.json says of a table's file."""

    types: dict[str, str]
    checksum: str


def write_checked(pieces: Pieces, path: Path) -> Written:
    schema = write_table(pieces, path)
    flush(path)  # here, where the tables do so side by side
    return Written({field.name: str(field.type) for field in schema}, checksum(path))


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is damaged: {cause}. Restore it from a copy, or run the job again.")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Ask its owner for the right.") from error
    except (OSError, ValueError, pa.ArrowException) as error:
        raise damaged(path, getattr(error, "strerror", None) or error) from error


def check_file(path: Path, stored: str | None) -> None:
    """Refuse a file whose checksum is not the stored one. Releases up to 2.0 stored none."""
    with reading(path):
        if stored and checksum(path) != stored:
            raise damaged(path, "it is not the file that its run.json describes")


def check_if_of_a_run(given: object) -> None:
    """Refuse a damaged file of a run folder that is named by itself, as a surplus or a model is."""
    if isinstance(given, str | os.PathLike):
        path, checksums = Path(given) / "model.json" if Path(given).is_dir() else Path(given), {}
        with suppress(InputError):
            checksums = read_manifest(path.parent).get("checksums", {})
        check_file(path, checksums.get(path.name))


@dataclass(frozen=True)
class TableFile:
    """A table in a run folder."""

    path: Path
    types: dict[str, str]
    checksum: str | None

    def read(self) -> pa.Table:
        """Whole, and only once."""
        return self._whole

    @cached_property
    def _whole(self) -> pa.Table:
        with reading(self.path):
            return self._open().read_all()

    def pieces(self, rows: int | None = None) -> Iterator[pa.Table]:
        with reading(self.path):
            held = "_whole" in vars(self)  # and then the folder may be gone
            yield from in_pieces(self._whole.to_reader() if held else self._open(), rows)

    def _open(self) -> pa.RecordBatchReader:
        found = self.path.stat()
        # A verb reads a table many times, and another run may replace it meanwhile.
        if (state := (found.st_ino, found.st_size, found.st_mtime_ns)) != vars(self).get("_checked"):
            check_file(self.path, self.checksum)
            vars(self)["_checked"] = state
        return open_stored(self.path, self.types)


def in_pieces(reader: pa.RecordBatchReader, rows: int | None = None) -> Iterator[pa.Table]:
    """One at least."""
    pieces = pieces_of(reader, rows)
    return chain([next(pieces, reader.schema.empty_table())], pieces)


RunTable: TypeAlias = TableFile | pa.Table  # on disk, or of a run that has no folder


def table_pieces(table: RunTable, rows: int | None = None) -> Iterator[pa.Table]:
    return table.pieces(rows) if isinstance(table, TableFile) else in_pieces(table.to_reader(), rows)


def check_without_checksums(files: Mapping[str, TableFile], summary: Mapping[str, Any]) -> None:
    """Refuse a folder of 1.0 or 2.0 whose tables are unsound, or at odds with run.json or each other."""
    rows = {name: _sound_rows(file) for name, file in files.items()}
    expected = _stated_rows(summary) | {"evidence": rows["links"] + rows.get("candidates", 0)}
    for name, count in rows.items():
        if count != expected.get(name, count):
            path = files["candidates" if name == "evidence" and count > expected[name] else name].path
            raise damaged(path, f"{name} has {count:,} rows, and the run had {expected[name]:,}")
    if summary["verb"] in ("link", "dedupe"):
        _check_ids(files, summary)


def _sound_rows(file: TableFile) -> int:
    """Its number of rows. Arrow would follow a damaged offset out of the process's memory."""
    rows = 0
    with reading(file.path):
        reader = open_stored(file.path, file.types)
        if reader.schema.names != list(file.types):
            raise damaged(file.path, "its columns are not those that the run had")
        for batch in reader:
            batch.validate(full=True)
            rows += len(batch)
            for name, cells in zip(batch.schema.names, batch.columns, strict=True):
                is_text = cells.type in (pa.string(), pa.large_string())
                if is_text and pc.match_substring(cells, _ZEROED).true_count:
                    raise damaged(file.path, f"its column {name} holds a stretch of zeros")
    return rows


def _stated_rows(summary: Mapping[str, Any]) -> dict[str, int]:
    rows = {"links": summary["links"], "surplus": summary["links"]}
    rows |= {f"unlinked_{side}": count for side, count in summary.get("unlinked", {}).items()}
    if "household_links" in summary:
        rows["households"] = summary["household_links"]
    if summary["verb"] == "dedupe":
        rows["clusters"] = summary["inputs"]["a"]["records"]
    if summary["verb"] == "resolve":
        sizes = [source["records"] for source in summary["sources"].values()]
        rows |= {f"records_{number}": size for number, size in enumerate(sizes, 1)}
        rows |= {"people": sum(sizes), "changes": sum(summary["changes"].values())}
    return rows


def _check_ids(files: Mapping[str, TableFile], summary: Mapping[str, Any]) -> None:
    """Each file's records must be listed once, and no pair may name another."""

    def ids(name: str, column: str) -> Array:
        return np.concatenate([hashed(piece[column].combine_chunks(), 0) for piece in files[name].pieces()])

    for side in "ab":
        if summary["verb"] == "dedupe":
            listing, records = {"clusters": "id"}, summary["inputs"]["a"]["records"]
        else:
            listing, records = (
                {"links": f"id_{side}", f"unlinked_{side}": "id"},
                summary["inputs"][side]["records"],
            )
        known = np.unique(np.concatenate([ids(name, column) for name, column in listing.items()]))
        if len(known) != records:
            names = " and ".join(files[name].path.name for name in listing)
            raise damaged(files["links"].path.parent, f"{names} name {len(known):,} records of {records:,}")
        for name in ("links", "candidates"):
            if not np.isin(ids(name, f"id_{side}"), known).all():
                raise damaged(files[name].path, "it names records that the run did not have")
