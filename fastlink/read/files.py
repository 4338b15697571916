"""An input on disk: the files that a path, a folder, a pattern or a list of them names."""

import glob
import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from fastlink.errors import InputError
from fastlink.job.settings import UTF_8, TextForm
from fastlink.read.fixed_width import Span, read_layout, seems_delimited
from fastlink.read.formats import DELIMITED, check_file, format_of, is_empty, refusing
from fastlink.read.stream import Share

_LEFT_BESIDE = re.compile(r"[._].*|~\$.*|.*~|desktop\.ini|thumbs\.db|icon\r", re.IGNORECASE)
_TABLE_FORMATS = {  # each with what shows it
    "Delta Lake": "_delta_log",
    "Iceberg": "metadata/*.metadata.json",
    "Hudi": ".hoodie/hoodie.properties",
    "Paimon": "snapshot/snapshot-*",
    "DuckLake": "ducklake-*.parquet",
}


@dataclass(frozen=True)
class Files:
    path: str | list[str]  # as run.json has it
    label: str
    parts: dict[Path, str]  # each one's name within a folder or a pattern, by its absolute path
    encoding: str  # see TextForm
    spans: tuple[Span, ...]  # of fixed-width text
    sha256: str = ""


Section = list[tuple[Path, Share]]  # a run of an input's rows
Map = Callable[[Callable[[Path], str], list[Path]], Iterable[str]]


def on_disk(given: Any) -> bool:
    several = given if isinstance(given, list | tuple) and given else [given]
    return all(isinstance(path, str | os.PathLike) for path in several)


def still_there(path: str | list[str]) -> bool:
    try:
        return all(_parts(Path(pattern)) for pattern in ([path] if isinstance(path, str) else path))
    except (InputError, OSError):
        return False


def takes_in(path: str, file: Path) -> bool:
    """Whether this file, folder or pattern has `file` as a part, or would if it were written.

    Both paths are resolved.
    """
    if Path(path).is_dir():
        return file.is_relative_to(path) and not _passed_over(file.relative_to(path))
    # In Python 3.11, `match` takes ** for exactly one folder.
    fits = fnmatchcase(str(file), path.replace("**/", "*")) if "**" in path else file.match(path)
    return file == Path(path) or (fits and not _passed_over(Path(file.name)))


def find_files(given: Any, form: TextForm, each: Map = map) -> Files:
    """The paths are absolute, since a worker has a current folder of its own. `each` hashes the files."""
    listed = [Path(path) for path in (given if isinstance(given, list | tuple) else [given])]
    label = f"{listed[0]} and {len(listed) - 1:,} more" if len(listed) > 1 else str(listed[0])
    with refusing(label):
        found = [part for path in listed for part in _parts(path).items()]
        if len(parts := dict(found)) < len(found):
            raise InputError(f"{label} name one file twice. Name each once.")
        # A writer leaves an empty part for a partition without rows.
        parts = {file: name for file, name in parts.items() if not is_empty(file)} or parts
        if form.layout and len(parts) > 1:  # it may be kept beside the files that it describes
            parts = {
                file: name for file, name in parts.items() if file.resolve() != Path(form.layout).resolve()
            }
        resolved = [str(path.resolve()) for path in listed]
        files = Files(resolved if len(listed) > 1 else resolved[0], label, parts, form.encoding, ())
        files = replace(files, spans=_spans(files, form))
        return replace(files, sha256=_hash(files, each, alone=len(listed) == 1 and listed[0].is_file()))


def _passed_over(name: Path) -> bool:
    """Whether it is one of the markers, checksums, locks and backups that programs leave beside the parts."""
    return any(map(_LEFT_BESIDE.fullmatch, name.parts))


def _parts(path: Path) -> dict[Path, str]:
    if path.is_file() or not (path.is_dir() or set(str(path)) & set("*?[")):
        check_file(path)
        return {path.absolute(): path.name}
    folder = next(above for above in (path, *path.parents) if above.is_dir())
    if folder == path:
        found = _files_within(folder, ())
    else:  # unlike Path.glob, this follows symbolic links
        matches = glob.iglob(str(path.relative_to(folder)), root_dir=folder, recursive=True)  # noqa: PTH207
        found = (folder / name for name in matches if not _passed_over(Path(name)))
    parts = {
        file.absolute(): file.relative_to(folder).as_posix() for file in sorted(found) if not file.is_dir()
    }
    if not parts:
        raise InputError(
            f"there is no file {'in the folder' if folder == path else 'like'} {path}. Check the path."
        )
    for file in parts:
        check_file(file)
    _check_plain_folder(path, parts)
    return parts


def _files_within(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Unlike Path.rglob, this follows symbolic links, and fails on a folder that it may not read."""
    if folder.resolve() in above:
        raise InputError(f"{folder} is a link to a folder that holds it. Remove the link.")
    for path in folder.iterdir():
        if not _passed_over(Path(path.name)):
            yield from _files_within(path, (*above, folder.resolve())) if path.is_dir() else [path]


def _check_plain_folder(path: Path, parts: Iterable[Path]) -> None:
    """A table format leaves deleted and replaced rows in its files, and only its log tells which."""
    for folder in {
        above for parent in {part.parent for part in parts} for above in (parent, *parent.resolve().parents)
    }:
        for name, marker in _TABLE_FORMATS.items():
            if next(glob.iglob(marker, root_dir=folder, include_hidden=True), None):  # noqa: PTH207
                raise InputError(
                    f"{path} lies in a table of {name}, whose files also hold deleted and replaced rows. "
                    "Export the table to plain Parquet files, or in Python pass the table as its own "
                    "library reads it."
                )


def _spans(files: Files, form: TextForm) -> tuple[Span, ...]:
    """One layout for two inputs applies to those that may be fixed-width."""
    first = next(iter(files.parts))
    if not form.layout or format_of(first) != DELIMITED:
        return ()
    if form.shared and (
        {".csv", ".tsv"} & {suffix.lower() for suffix in first.suffixes}
        or seems_delimited(first, form.encoding or UTF_8)
    ):
        return ()
    return read_layout(form.layout)


def _hash(files: Files, each: Map, alone: bool) -> str:
    """Of the files with their names, and of the layout. That of a lone file is its plain SHA-256."""

    def of_file(path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    hashes = list(each(of_file, list(files.parts)))
    if alone and not files.spans:
        return hashes[0]
    named = [f"{name} {digest}" for name, digest in zip(files.parts.values(), hashes, strict=True)]
    listing = [*(hashes if alone else named), *(ascii(astuple(span)) for span in files.spans)]
    return hashlib.sha256(os.fsencode("\n".join(listing))).hexdigest()
