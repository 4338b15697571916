"""Fixed-width text, which a layout cuts into columns."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.read.byte_ranges import byte_range
from fastlink.read.cells import TEXT, as_text
from fastlink.read.delimited import SEPARATORS, text_lines
from fastlink.read.formats import check_file, open_file, refusing
from fastlink.read.stream import WHOLE, Share, Stream, caseless

_LAYOUT_COLUMNS = ("name", "start", "width")
_TITLE_LINES, _HEAD_LINES, _BATCH_LINES = 10, 1000, 50_000
_MOSTLY = 0.9
_LINE_BYTES = 1 << 16  # in which a cut is sought; any line end will do, since quotes mean nothing here


@dataclass(frozen=True)
class Span:
    name: str
    start: int  # from 0
    stop: int


def read_layout(path: str) -> tuple[Span, ...]:
    """The columns that a table of name, start and width describes. It counts from 1."""
    with refusing(path):
        check_file(Path(path))
        stream = open_file(Path(path), "utf-8", WHOLE)
        table = pa.Table.from_batches(stream.batches, stream.schema)
    headers = list(map(caseless, table.column_names))
    if not set(_LAYOUT_COLUMNS) <= set(headers):
        raise InputError(f"the layout {path} must be a table with the columns {', '.join(_LAYOUT_COLUMNS)}.")
    columns = (as_text(table[headers.index(own)].combine_chunks()).to_pylist() for own in _LAYOUT_COLUMNS)
    rows = ([cell.strip() for cell in row] for row in zip(*columns, strict=True))
    spans = tuple(
        _span(f"{path} row {number}", *row)
        for number, row in enumerate(rows, stream.header_row + 1)
        if any(row)
    )
    if not spans:
        raise InputError(f"the layout {path} has no rows. Give it one for each column.")
    return spans


def _span(place: str, name: str, start: str, width: str) -> Span:
    if not name or not all(re.fullmatch(r"0*[1-9][0-9]{0,8}(\.0*)?", own) for own in (start, width)):
        raise InputError(f"{place} needs a name, and a start and a width of 1 or more. Count from 1.")
    first = int(float(start)) - 1
    return Span(name, first, first + int(float(width)))


def seems_delimited(path: Path, encoding: str) -> bool:
    """Whether its lines differ in length, and hold one separator equally often outside quotes."""
    lines = [line.rstrip("\r\n") for line in islice(text_lines(path, encoding), _HEAD_LINES) if line.strip()]
    lengths, bare = list(map(len, lines)), [re.sub('"[^"]*"', "", line) for line in lines]
    counts = ([line.count(separator) for line in bare] for separator in SEPARATORS)
    # Delimited codes may have one length, but their header has another.
    return len(set(lengths)) > 1 and any(
        _usual(own) > 1 and (len(set(own)) == 1 or not _usual(lengths)) for own in counts
    )


def open_fixed_width(path: Path, encoding: str, spans: Sequence[Span], share: Share) -> Stream:
    """It need have no header. One that repeats the layout's names is passed over, with a title above it."""
    head = [line.rstrip("\r\n") for line in islice(text_lines(path, encoding), _HEAD_LINES)]
    header = next((line for line in head if _is_header(line, spans)), "")
    skipped = head.index(header) + 1 if header and header in head[: _TITLE_LINES + 1] else 0
    filled = [line for line in head[skipped:] if line.strip(" \x1a") and line != header]
    length, end = _usual_length(filled, encoding), max(span.stop for span in spans)
    if len(head) == 1 and len(head[0]) >= 2 * end:
        raise InputError(f"{path} is one long line. Save it with a line for each record.")
    if filled and max(map(len, filled)) <= min(span.start for span in spans):
        raise InputError(f"the lines of {path} end before the layout's first column starts. Check --layout.")
    if length and len(filled[0].encode()) < length <= min(map(len, map(str.encode, filled[1:])), default=0):
        raise InputError(
            f"line {head.index(filled[0]) + 1} of {path} is shorter than the rest. If it is a title, remove "
            "it; if it is a record, fill it up with spaces."
        )

    def batches() -> Iterator[pa.RecordBatch]:
        extent, done = byte_range(path, share, "", _LINE_BYTES), 0 if share.number else skipped
        lines = islice(text_lines(path, encoding, extent=extent), done, None)
        while batch := list(islice(lines, _BATCH_LINES)):
            text = pc.utf8_rtrim(pa.array(batch, TEXT), "\r\n\x1a")
            text = pc.if_else(pc.equal(text, header), "", text)  # files that were joined have it again
            if length:
                _check_lengths(text, length, end, done, path)
            done += len(batch)
            yield _cut(text, spans, length, encoding)

    schema = pa.schema([(span.name, TEXT) for span in spans])
    return Stream(schema, batches(), "fixed-width text", header_row=skipped)


def _check_lengths(lines: pa.Array, usual: int, layout_end: int, lines_before: int, path: Path) -> None:
    long = pc.greater(pc.utf8_length(pc.utf8_rtrim(lines, " ")), max(usual, layout_end))
    if long.true_count:
        raise InputError(
            f"line {lines_before + pc.index(long, True).as_py() + 1:,} of {path} is longer than the {usual} "
            "characters of the others, so its columns may have shifted. Mend it."
        )


def _usual(counts: Sequence[int]) -> int:
    """The count that nearly all have, or 0."""
    [(count, lines)] = Counter(counts).most_common(1) or [(0, 0)]
    return count if lines > max(_MOSTLY * len(counts), 1) else 0


def _usual_length(lines: Sequence[str], encoding: str) -> int:
    """Where every name is Greek, say, no line is plain, and only characters or only bytes come out even."""
    return (
        _usual([len(line) for line in lines if line.isascii()])
        or _usual(list(map(len, lines)))
        or _usual([len(line.encode(encoding.removesuffix("-sig"))) for line in lines])
    )


def _is_header(line: str, spans: Sequence[Span]) -> bool:
    cells = [caseless(line[span.start : span.stop]) for span in spans]
    return all(cell and caseless(span.name).startswith(cell) for span, cell in zip(spans, cells, strict=True))


def _cut(lines: pa.Array, spans: Sequence[Span], length: int, encoding: str) -> pa.RecordBatch:
    """SAS counts widths in bytes, which shows where a line with accents has the usual number of those."""
    by_bytes = ~np.asarray(pc.string_is_ascii(lines)) & (np.asarray(pc.utf8_length(lines)) < length)
    raw, in_utf8 = lines.filter(by_bytes).cast(pa.large_binary()), encoding.startswith("utf-8")
    if not in_utf8:
        raw = pa.array([line.decode().encode(encoding) for line in raw.to_pylist()], raw.type)
    fits = (np.asarray(pc.binary_length(raw)) == length) & (not encoding.startswith(("utf-16", "utf-32")))
    by_bytes[np.flatnonzero(by_bytes)], raw = fits, raw.filter(fits)
    columns = []
    for span in spans:
        cells = pc.utf8_slice_codeunits(lines, span.start, span.stop)
        if len(raw):
            own = pc.binary_slice(raw, span.start, span.stop)
            own = own if in_utf8 else pa.array([cell.decode(encoding) for cell in own.to_pylist()])
            cells = pc.replace_with_mask(cells, by_bytes, own.cast(TEXT))
        columns.append(pc.utf8_trim_whitespace(cells))
    return pa.record_batch(columns, [span.name for span in spans])
