"""An input's files, read as one table."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from string import digits
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from fastlink.errors import InputError
from fastlink.job.journal import Caution
from fastlink.job.settings import UTF_8
from fastlink.read.cells import TEXT, as_text, without_views
from fastlink.read.files import Files, Section
from fastlink.read.fixed_width import open_fixed_width
from fastlink.read.formats import PARQUET, format_of, open_file, refusing
from fastlink.read.stream import WHOLE, Share, Stream, caseless, common_type, named_columns

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Union:
    """What several files are as one table. See Stream."""

    table: pa.Table  # with no rows
    keys: list[str]  # of its columns, in each file's Columns
    description: str
    warnings: tuple[Caution, ...]
    row_index: str | None
    own_types: tuple[str, ...]


class _Column(NamedTuple):
    """A column of one file. One that its subfolder gives has no place, and the same value throughout."""

    field: pa.Field
    place: int | None
    value: str | None = None


Columns = dict[str, _Column]  # by caseless name
Keys = dict[str, str | None]


def open_files(files: Files) -> Stream:
    return open_section(files, unite(files), [(path, WHOLE) for path in files.parts])


def open_section(files: Files, union: Union | None, section: Section) -> Stream:
    if union is None:
        return _open_part(files, *section[0])
    schema, keys = union.table.schema, _partition_keys(files)

    def batches() -> Iterator[pa.RecordBatch]:
        for path, share in section:
            with refusing(str(path)):
                part = _open_part(files, path, share)
                of_part = _columns(part, files.parts[path], keys[path])
                sources = list(zip(map(of_part.get, union.keys), schema, strict=True))
                for batch in part.batches:
                    yield pa.record_batch([_cells(batch, *source) for source in sources], schema)

    return Stream(
        schema,
        batches(),
        union.description,
        union.warnings,
        row_index=union.row_index,
        own_types=union.own_types,
    )


def unite(files: Files) -> Union | None:
    """Columns are matched by name. Where their types differ, they become text. A lone file needs no union."""
    first, *others = files.parts
    if not others and not _partition_keys(files)[first]:
        return None
    with refusing(files.label):
        return _union(files, first)


def _union(files: Files, first: Path) -> Union:
    _check_formats(files)
    heads = {path: replace(_open_part(files, path, WHOLE), batches=()) for path in files.parts}
    keys = _partition_keys(files)
    columns = {path: _columns(head, files.parts[path], keys[path]) for path, head in heads.items()}
    types: dict[str, pa.Field] = {}
    for name, (field, *_) in (item for of_file in columns.values() for item in of_file.items()):
        known = types.setdefault(name, field)
        if field.type not in (known.type, pa.null()):
            types[name] = _common(known, field)
    warnings = [
        *(warning for head in heads.values() for warning in head.warnings),
        *_check_columns(files, columns, types),
    ]
    empty = pa.Table.from_batches([], pa.schema(types.values()))
    description = f"{len(files.parts):,} files; the first is {heads[first].description}"
    own_types = tuple(
        common_type(
            {
                _own_type(heads[path], of_file[name].place)
                for path, of_file in columns.items()
                if name in of_file
            }
        )
        for name in types
    )
    return Union(empty, list(types), description, tuple(warnings), heads[first].row_index, own_types)


def _own_type(head: Stream, place: int | None) -> str:
    return head.own_types[place] if head.own_types and place is not None else "string"


def _common(one: pa.Field, other: pa.Field) -> pa.Field:
    """Whole numbers, pictures and nested values get a wider type. Any others become text."""
    whole = all(pa.types.is_integer(kind) and kind != pa.uint64() for kind in (one.type, other.type))
    if whole or pa.types.is_nested(one.type) or one.type in (pa.null(), pa.binary(), pa.large_binary()):
        with suppress(pa.ArrowException):
            schemas = [pa.schema([(one.name, field.type)]) for field in (one, other)]
            return pa.unify_schemas(schemas, promote_options="permissive").field(0)
    return one.with_type(TEXT)


def _open_part(files: Files, path: Path, share: Share) -> Stream:
    with refusing(files.label if len(files.parts) == 1 else str(path)):
        if files.spans:
            return open_fixed_width(path, files.encoding or UTF_8, files.spans, share)
        return open_file(path, files.encoding, share)


def _partition_keys(files: Files) -> dict[Path, Keys]:
    """The columns that each file's folders give. In a list, so do those above it, if all files have them."""
    keys = {path: _keys_of(name.split("/")[:-1]) for path, name in files.parts.items()}
    if isinstance(files.path, str):
        return keys
    above = {path: _keys_of(takewhile(lambda step: "=" in step, path.parts[-2::-1])) for path in keys}
    common = set.intersection(*map(set, above.values()))
    return {path: {key: above[path][key] for key in sorted(common)} | keys[path] for path in keys}


def _keys_of(folders: Iterable[str]) -> Keys:
    """A folder such as area=007 gives a column, which stays text."""
    steps = (folder.partition("=") for folder in folders if "=" in folder)
    return {unquote(key): None if value == _NO_VALUE else unquote(value) for key, _, value in steps}


def _columns(head: Stream, name: str, keys: Keys) -> Columns:
    stored = named_columns(head.schema.names, name)
    # Two headers that differ in case alone are both kept.
    key = caseless if len(set(map(caseless, stored))) == len(stored) else str
    columns: Columns = {
        key(header): _Column(pa.field(header, without_views(head.schema.field(place).type)), place)
        for header, place in stored.items()
    }
    return columns | {
        key(name): _Column(pa.field(name, TEXT), None, value)
        for name, value in keys.items()
        if key(name) not in columns
    }


def _cells(batch: pa.RecordBatch, column: _Column | None, field: pa.Field) -> pa.Array:
    """In the type of the union's `field`. A column that the file lacks is null."""
    if column is None or column.place is None:
        return pa.repeat(pa.scalar(column.value if column else None, field.type), len(batch))
    cells = batch.column(column.place)
    if cells.type != column.field.type:
        cells = cells.cast(column.field.type)
    if cells.type == field.type:
        return cells
    return as_text(cells) if field.type == TEXT else cells.cast(field.type)


def _check_formats(files: Files) -> None:
    """Any text can be cut by a layout, so in a folder only its ending gives a README away."""
    (first, name), *others = files.parts.items()
    by_ending = files.spans and isinstance(files.path, str) and Path(files.path).is_dir()
    for path, other in others:
        endings = {file.suffix.lower().rstrip(digits) for file in (first, path)}
        if format_of(path) != format_of(first) or (by_ending and len(endings) > 1):
            raise InputError(
                f"{files.label} has files of two formats, such as {name} and {other}. Name those of one "
                "format with a pattern in quotes, such as 'census/*.csv'."
            )


def _check_columns(files: Files, columns: dict[Path, Columns], types: dict[str, pa.Field]) -> list[Caution]:
    """The odd file is the one that differs from most. A Parquet data set may gain columns as it grows."""
    sets = [frozenset(of_file) for of_file in columns.values()]
    usual = max(dict.fromkeys(sets), key=sets.count)
    for (path, name), headers in zip(files.parts.items(), sets, strict=True):
        if headers != usual:
            differences = [
                f"{verb} {', '.join(types[key].name for key in types if key in keys)}"
                for verb, keys in (("lacks", usual - headers), ("has", headers - usual))
                if keys
            ]
            trouble = f"unlike the other files of {files.label}, {name} {' and '.join(differences)}."
            if format_of(path) == PARQUET and isinstance(files.path, str) and Path(files.path).is_dir():
                return [
                    Caution("uneven_files", f"{trouble} Where a file lacks a column, its records have gaps.")
                ]
            raise InputError(f"{trouble} Give all files the same header, or leave it out by a pattern.")
    return []
