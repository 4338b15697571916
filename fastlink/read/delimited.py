"""Delimited text. Every cell is read as text, since type inference corrupts identifiers.

An encoding may end in LENIENT, to have UNREADABLE in place of bytes that are not of it.
"""

import codecs
import csv
import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, tee
from pathlib import Path
from typing import Any, cast

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fastlink.errors import InputError
from fastlink.read.byte_ranges import byte_range
from fastlink.read.stream import Share, Stream, filled, header_row, usual_width

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
COMPRESSED = (*_CODECS, ".xz", ".zip")
_HEAD_CHARACTERS, _HEAD_ROWS = 130_000, 100  # the csv module takes no cell of more than 131,072
_BLOCK_BYTES = 1 << 20  # a row must fit in one; Arrow refuses any that is longer than two
LENIENT, UNREADABLE = ":fastlink-unreadable", "\uffff"  # unlike the usual mark, it is in no real text
codecs.register_error(LENIENT[1:], lambda error: (UNREADABLE, cast(UnicodeDecodeError, error).end))


@dataclass(frozen=True)
class Dialect:
    encoding: str
    separator: str
    headers: tuple[str, ...]
    header_line: int  # on which the header ends, from 1; 0 if it lies before the extent
    extent: range | None = None  # the bytes to read, if not all


def open_delimited(path: Path, encoding: str, share: Share) -> Stream:
    whole = _find_dialect(path, encoding)
    extent = byte_range(path, share, whole.separator, 2 * _BLOCK_BYTES)
    dialect = replace(whole, extent=extent, header_line=0 if share.number else whole.header_line)
    if re.search("[\r\n\0]", "".join(dialect.headers)):
        _check_rows(path, dialect)
    words = f"text separated by {SEPARATORS[dialect.separator]}, header on line {whole.header_line}"
    schema = pa.schema([(header, pa.string()) for header in dialect.headers])
    return Stream(schema, _batches(path, dialect), words, header_row=whole.header_line)


def _find_dialect(path: Path, encoding: str) -> Dialect:
    """The separator is the one that cuts most rows into the same number of cells.

    csv.Sniffer does not serve: a title or decimal commas mislead it, and it cannot place the header.
    """
    head = "".join(text_lines(path, encoding, _HEAD_CHARACTERS))
    if head.count("\0") > len(head) / 4 or ("\0" in head and re.search("[\1-\10]", head)):
        raise _not_text(path, encoding)

    def cut(separator: str) -> Any:
        return csv.reader(io.StringIO(head, newline=""), delimiter=separator)

    rows = {separator: list(islice(cut(separator), _HEAD_ROWS)) for separator in SEPARATORS}

    def regularity(separator: str) -> tuple[int, int]:
        width, count = usual_width(rows[separator])
        return (count, width) if width > 1 else (0, 0)

    separator = max(SEPARATORS, key=regularity)
    if not any(map(filled, rows[separator])):
        raise InputError(f"{path} is empty. It needs a header row, and a row for each record.")
    reader = cut(separator)
    headers = next(islice(reader, header_row(rows[separator]), None))
    return Dialect(encoding, separator, tuple(headers), reader.line_num)


def _batches(path: Path, dialect: Dialect) -> Iterator[pa.RecordBatch]:
    """Every row below the header, the empty ones too."""
    if not any(islice(text_lines(path, dialect.encoding, extent=dialect.extent), dialect.header_line, None)):
        return
    done, checked = 0, False
    try:
        for batch in _parsed(path, dialect):
            if not checked and any(_may_hide_rows(cells, dialect) for cells in batch.columns):
                _check_rows(path, dialect)
                checked = True
            done += len(batch)
            yield batch
    except (pa.ArrowInvalid, UnicodeError):
        _check_rows(path, dialect)
        yield from _past_blank_lines(path, dialect, done)


def _past_blank_lines(path: Path, dialect: Dialect, done: int) -> Iterator[pa.RecordBatch]:
    """The rows after the first `done`, in a file whose only fault is blank rows of the wrong width.

    Not the first resort, since Arrow prints a traceback when it has to pass its handler undecodable text.
    """
    blank = []

    def on_ragged(row: Any) -> str:
        blank.append(row)
        return "error" if filled(row.text.split(dialect.separator)) else "skip"

    for batch in _parsed(path, dialect, on_ragged):
        yield batch[done:]
        done = max(done - len(batch), 0)
    yield pa.record_batch([pa.repeat("", len(blank))] * len(dialect.headers), list(dialect.headers))


class _Blocks(io.RawIOBase):
    """The text as UTF-8, never cut after a CR: Arrow would drop the LF that follows, even within quotes."""

    def __init__(self, path: Path, encoding: str, extent: range | None) -> None:
        self._chunks = iter(partial(_open(path, extent).read, _BLOCK_BYTES), b"")
        if encoding != "utf-8":
            self._chunks = map(str.encode, codecs.iterdecode(self._chunks, *encoding.split(":")))
        self._held = b""

    def readable(self) -> bool:
        return True

    def read(self, size: int = _BLOCK_BYTES) -> bytes:
        while len(self._held) < size and (chunk := next(self._chunks, b"")):
            self._held += chunk
        end = size - (self._held[size - 1 : size] == b"\r")
        block, self._held = self._held[:end], self._held[end:]
        return block


def _parsed(path: Path, dialect: Dialect, on_ragged: Callable[[Any], str] | None = None) -> Any:
    return pyarrow.csv.open_csv(
        _Blocks(path, dialect.encoding, dialect.extent),
        pyarrow.csv.ReadOptions(
            skip_rows=dialect.header_line,
            column_names=dialect.headers,
            block_size=_BLOCK_BYTES,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=on_ragged,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(dialect.headers, pa.string())),
    )


def _may_hide_rows(cells: pa.Array, dialect: Dialect) -> bool:
    """Whether a cell has the separators of rows that a stray quote swallowed, or the NULs of zeroed ones."""
    raw = bytes(cells.buffers()[2] or b"")
    if b"\0" in raw:
        return True
    if b"\n" not in raw and b"\r" not in raw:
        return False
    broken = cells.filter(pc.match_substring_regex(cells, "[\r\n]"))
    return (
        pc.greater_equal(pc.count_substring(broken, dialect.separator), len(dialect.headers) - 1).true_count
        > 0
    )


def _check_rows(path: Path, dialect: Dialect) -> None:
    """Refuse the first faulty row by its line, which Arrow cannot give. Slow, so run only on suspicion."""
    width = len(dialect.headers)
    after = f" after byte {dialect.extent.start:,}" if dialect.extent and dialect.extent.start else ""
    lines, again = tee(text_lines(path, dialect.encoding, extent=dialect.extent))
    reader = csv.reader(lines, delimiter=dialect.separator)
    while True:
        start, row = reader.line_num + 1, None
        with suppress(csv.Error):
            row = next(reader, [])
        record_lines = list(islice(again, reader.line_num + 1 - start))
        if not record_lines:
            return
        where = f"line {start:,}{after} of {path}"
        if "\0" in "".join(record_lines):
            raise InputError(
                f"{where} holds a NUL character (byte 0). If the file is not damaged, remove it, as "
                "`tr -d '\\000'` does."
            )
        if len(record_lines) > 1 and (row is None or _left_open(record_lines, row, dialect, start)):
            raise InputError(
                f"{where} opens a quote that it does not close: {record_lines[0].strip()[:200]!r}. "
                "Close the quote, or remove it."
            )
        if len(record_lines[0]) > _BLOCK_BYTES:
            raise InputError(f"{where} is over a million characters long. Shorten or remove its long value.")
        if start > dialect.header_line and row and filled(row) and len(row) != width:
            raise InputError(
                f"{where} has {len(row)} cells under a header of {width}: {record_lines[0].strip()[:200]!r}. "
                "Mend the row, or put quotes around a value that holds the separator."
            )


def _left_open(lines: list[str], row: list[str], dialect: Dialect, start: int) -> bool:
    """Whether a stray quote made these lines one row.

    A row that would raise no suspicion itself passes, so that its fate does not depend on its neighbours.
    """
    separator, width = dialect.separator, len(dialect.headers)
    hiding = any(re.search("[\r\n]", cell) and cell.count(separator) >= width - 1 for cell in row)
    if start > dialect.header_line and len(row) == width and not hiding:
        return False
    try:
        next(csv.reader(lines, delimiter=separator, strict=True))
    except csv.Error:
        return True
    return all(line.count(separator) == width - 1 for line in lines)


def text_lines(
    path: Path, encoding: str, characters: int | None = None, extent: range | None = None
) -> Iterator[str]:
    name, _, errors = encoding.partition(":")
    try:
        with io.TextIOWrapper(_open(path, extent), name, errors or None, newline="") as file:
            lines = file if characters is None else io.StringIO(file.read(characters), newline="")
            yield from (first.removeprefix("\ufeff") for first in islice(lines, 1))
            yield from lines
    except UnicodeError as error:
        raise _not_text(path, encoding) from error


def _open(path: Path, extent: range | None) -> Any:
    """The bytes, decompressed. The extent of a compressed file is all of it."""
    if path.suffix.lower() == ".xz":
        import lzma

        return lzma.open(path)
    if path.suffix.lower() == ".zip":
        import zipfile

        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not re.search("/$|^__MACOSX/", name)]
            if len(names) != 1:
                raise InputError(f"{path} holds {len(names)} files. Unpack it, and name the one to link.")
            return archive.open(names[0])
    file = pa.OSFile(os.fsencode(path))
    raw = file if extent is None else file.get_stream(extent.start, len(extent))
    return pa.input_stream(raw, _CODECS.get(path.suffix.lower()))


def _not_text(path: Path, encoding: str) -> InputError:
    return InputError(
        f"{path} is not text in {encoding.removesuffix(LENIENT)}. If it is text, save it as UTF-8, or name "
        "its encoding, as in --encoding windows-1252 or --encoding utf-16 (of_a=of_b if the files differ). "
        "If not, give it its real format's ending."
    )
