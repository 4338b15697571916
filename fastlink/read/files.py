"""An input on disk: one file, or a folder, a pattern or a list of them, read as one table."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from string import digits
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from fastlink.errors import InputError
from fastlink.job.settings import TextForm
from fastlink.read.cells import TEXT, as_text, without_views
from fastlink.read.fixed_width import Span, open_fixed_width, seems_delimited, spans_of
from fastlink.read.formats import DELIMITED, PARQUET, check_file, format_of, open_file, refusing
from fastlink.read.stream import WHOLE, Share, Stream, caseless, common_type, named_columns

_SPAN = ("name", "start", "width")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Files:
    path: str | list[str]  # as run.json has it
    label: str
    parts: dict[Path, str]  # each one's name within a folder or a pattern, by its absolute path
    encoding: str
    spans: tuple[Span, ...]  # of fixed-width text
    sha256: str = ""


@dataclass(frozen=True)
class Union:
    """What several files are as one table. See Stream."""

    table: pa.Table  # with no rows
    keys: list[str]  # of its columns, in each file's Columns
    layout: str
    warnings: tuple[str, ...]
    row_index: str | None
    own_types: tuple[str, ...]


Section = list[tuple[Path, Share]]  # a run of an input's rows
Map = Callable[[Callable[[Path], str], list[Path]], Iterable[str]]


def on_disk(given: Any) -> bool:
    several = given if isinstance(given, list | tuple) and given else [given]
    return all(isinstance(own, str | os.PathLike) for own in several)


def still_there(path: str | list[str]) -> bool:
    try:
        return all(_parts(Path(own)) for own in ([path] if isinstance(path, str) else path))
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
    listed = [Path(own) for own in (given if isinstance(given, list | tuple) else [given])]
    label = str(listed[0]) + f" and {len(listed) - 1:,} more" * (len(listed) > 1)
    with refusing(label):
        found = [part for path in listed for part in _parts(path).items()]
        if len(parts := dict(found)) < len(found):
            raise InputError(f"{label} name one file twice. Name each once.")
        if form.layout and len(parts) > 1:  # it may be kept beside the files that it describes
            parts = {own: name for own, name in parts.items() if own.resolve() != Path(form.layout).resolve()}
        resolved = [str(path.resolve()) for path in listed]
        files = Files(resolved if len(listed) > 1 else resolved[0], label, parts, form.encoding, ())
        files = replace(files, spans=_spans(files, form))
        return replace(files, sha256=_hash(files, each, alone=len(listed) == 1 and listed[0].is_file()))


def _passed_over(name: Path) -> bool:
    """Writers leave markers and checksums beside the parts, under names that start with _ or a dot."""
    return any(step[0] in "._" for step in name.parts)


def _parts(path: Path) -> dict[Path, str]:
    if path.is_file() or not (path.is_dir() or set(str(path)) & set("*?[")):
        check_file(path)
        return {path.absolute(): path.name}
    folder = next(own for own in (path, *path.parents) if own.is_dir())
    found = folder.rglob("*") if folder == path else folder.glob(str(path.relative_to(folder)))
    names = {own.absolute(): own.relative_to(folder) for own in sorted(found) if own.is_file()}
    parts = {own: name.as_posix() for own, name in names.items() if not _passed_over(name)}
    if not parts:
        raise InputError(
            f"there is no file {'in the folder' if folder == path else 'like'} {path}. Check the path."
        )
    return parts


def _spans(files: Files, form: TextForm) -> tuple[Span, ...]:
    """One layout for two inputs applies to those that may be fixed-width."""
    first = next(iter(files.parts))
    if not form.layout or format_of(first) != DELIMITED:
        return ()
    if form.shared and (
        {".csv", ".tsv"} & {own.lower() for own in first.suffixes} or seems_delimited(first, form.encoding)
    ):
        return ()
    layout = open_files(find_files(form.layout, TextForm()))
    with refusing(form.layout):
        table = pa.Table.from_batches(layout.batches, layout.schema)
    headers = list(map(caseless, table.column_names))
    if not set(_SPAN) <= set(headers):
        raise InputError(f"the layout {form.layout} must be a table with the columns {', '.join(_SPAN)}.")
    cells = zip(
        *(as_text(table[headers.index(own)].combine_chunks()).to_pylist() for own in _SPAN), strict=True
    )
    rows = [
        [f"{form.layout} row {at}", *map(str.strip, row)]
        for at, row in enumerate(cells, layout.header_row + 1)
    ]
    return spans_of([row for row in rows if any(row[1:])], form.layout)


def _hash(files: Files, each: Map, alone: bool) -> str:
    """Of the files with their names, and of the layout."""

    def of_file(path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    hashes = list(each(of_file, list(files.parts)))
    listing = [f"{name} {own}" for name, own in zip(files.parts.values(), hashes, strict=True)]
    listing = [*(hashes if alone else listing), *(ascii(astuple(span)) for span in files.spans)]
    return hashes[0] if listing == hashes else hashlib.sha256(os.fsencode("\n".join(listing))).hexdigest()


def open_files(files: Files) -> Stream:
    return open_section(files, unite(files), [(path, WHOLE) for path in files.parts])


def open_section(files: Files, union: Union | None, section: Section) -> Stream:
    if union is None:
        return _open_part(files, *section[0])
    schema = union.table.schema

    def batches() -> Iterator[pa.RecordBatch]:
        for path, share in section:
            with refusing(str(path)):
                part = _open_part(files, path, share)
                own = _columns(part, files.parts[path])
                sources = list(zip(map(own.get, union.keys), schema, strict=True))
                for batch in part.batches:
                    yield pa.record_batch([_cells(batch, *source) for source in sources], schema)

    return Stream(
        schema, batches(), union.layout, union.warnings, row_index=union.row_index, own_types=union.own_types
    )


def unite(files: Files) -> Union | None:
    """Columns are matched by name. Where their types differ, they become text. A lone file needs no union."""
    first, *others = files.parts
    if not others and not _keys(files.parts[first]):
        return None
    with refusing(files.label):
        return _union(files, first)


def _union(files: Files, first: Path) -> Union:
    _check_formats(files)
    heads = {path: replace(_open_part(files, path, WHOLE), batches=()) for path in files.parts}
    columns = {path: _columns(head, files.parts[path]) for path, head in heads.items()}
    types: dict[str, pa.Field] = {}
    for name, (_, field) in (item for own in columns.values() for item in own.items()):
        known = types.setdefault(name, field)
        if field.type not in (known.type, pa.null()):
            types[name] = _common(known, field)
    warnings = [
        *(warning for head in heads.values() for warning in head.warnings),
        *_check_columns(files, columns, types),
    ]
    empty = pa.Table.from_batches([], pa.schema(types.values()))
    layout = f"{len(files.parts):,} files; the first is {heads[first].layout}"
    own_types = tuple(
        common_type({_own_type(heads[path], own[name][0]) for path, own in columns.items() if name in own})
        for name in types
    )
    return Union(empty, list(types), layout, tuple(warnings), heads[first].row_index, own_types)


def _own_type(head: Stream, place: int | str | None) -> str:
    return head.own_types[place] if head.own_types and isinstance(place, int) else "string"


Columns = dict[str, tuple[int | str | None, pa.Field]]  # by caseless name: its place, or its one value


def _common(one: pa.Field, other: pa.Field) -> pa.Field:
    """Pictures and nested values have no text, so their types are widened."""
    if pa.types.is_nested(one.type) or one.type in (pa.null(), pa.binary(), pa.large_binary()):
        with suppress(pa.ArrowException):
            schemas = [pa.schema([(one.name, own.type)]) for own in (one, other)]
            return pa.unify_schemas(schemas, promote_options="permissive").field(0)
    return one.with_type(TEXT)


def _open_part(files: Files, path: Path, share: Share) -> Stream:
    with refusing(files.label if len(files.parts) == 1 else str(path)):
        if files.spans:
            return open_fixed_width(path, files.encoding, files.spans, share)
        return open_file(path, files.encoding, share)


def _keys(name: str) -> dict[str, str | None]:
    """A subfolder such as area=007 gives a column, which stays text."""
    steps = (step.partition("=") for step in name.split("/")[:-1] if "=" in step)
    return {unquote(key): None if value == _NO_VALUE else unquote(value) for key, _, value in steps}


def _columns(head: Stream, name: str) -> Columns:
    stored = named_columns(head.schema.names, name)
    # Two headers that differ in case alone are both kept.
    key = caseless if len(set(map(caseless, stored))) == len(stored) else str
    columns: Columns = {
        key(header): (place, pa.field(header, without_views(head.schema.field(place).type)))
        for header, place in stored.items()
    }
    return columns | {
        key(own): (value, pa.field(own, TEXT))
        for own, value in _keys(name).items()
        if key(own) not in columns
    }


def _cells(
    batch: pa.RecordBatch, source: tuple[int | str | None, pa.Field] | None, field: pa.Field
) -> pa.Array:
    if source is None or not isinstance(source[0], int):
        return pa.repeat(pa.scalar(source and source[0], field.type), len(batch))
    cells = batch.column(source[0])
    cells = cells if cells.type == source[1].type else cells.cast(source[1].type)
    return (
        cells
        if cells.type == field.type
        else as_text(cells)
        if field.type == TEXT
        else cells.cast(field.type)
    )


def _check_formats(files: Files) -> None:
    """Any text can be cut by a layout, so in a folder only its ending gives a README away."""
    (first, name), *others = files.parts.items()
    by_ending = files.spans and isinstance(files.path, str) and Path(files.path).is_dir()
    for path, other in others:
        endings = {own.suffix.lower().rstrip(digits) for own in (first, path)}
        if format_of(path) != format_of(first) or (by_ending and len(endings) > 1):
            raise InputError(
                f"{files.label} has files of two formats, such as {name} and {other}. Name those of one "
                "format with a pattern in quotes, such as 'census/*.csv'."
            )


def _check_columns(files: Files, columns: dict[Path, Columns], types: dict[str, pa.Field]) -> Sequence[str]:
    """The odd file is the one that differs from most. A Parquet data set may gain columns as it grows."""
    sets = [frozenset(own) for own in columns.values()]
    usual = max(dict.fromkeys(sets), key=sets.count)
    for (path, name), own in zip(files.parts.items(), sets, strict=True):
        if own != usual:
            differences = [
                f"{verb} {', '.join(types[key].name for key in types if key in keys)}"
                for verb, keys in (("lacks", usual - own), ("has", own - usual))
                if keys
            ]
            trouble = f"unlike the other files of {files.label}, {name} {' and '.join(differences)}."
            if format_of(path) == PARQUET and isinstance(files.path, str) and Path(files.path).is_dir():
                return [f"{trouble} Where a file lacks a column, its records have gaps."]
            raise InputError(f"{trouble} Give all files the same columns, or leave it out by a pattern.")
    return []
