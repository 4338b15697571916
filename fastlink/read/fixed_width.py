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
from fastlink_kernels.jit import Array

_LAYOUT_COLUMNS = ("name", "start", "width")
_TITLE_LINES, _HEAD_LINES, _BATCH_LINES = 10, 1000, 50_000
_MOSTLY = 0.9
_CLEAR_LEAD = 3.0  # nats, of one unit of width over the other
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
        stream = open_file(Path(path), "", WHOLE)
        table = pa.Table.from_batches(stream.batches, stream.schema)
    headers = list(map(caseless, table.column_names))
    if not set(_LAYOUT_COLUMNS) <= set(headers):
        raise InputError(f"the layout {path} must be a table with the columns {', '.join(_LAYOUT_COLUMNS)}.")
    columns = (
        as_text(table[headers.index(column)].combine_chunks()).to_pylist() for column in _LAYOUT_COLUMNS
    )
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
    if not name or not all(re.fullmatch(r"0*[1-9][0-9]{0,8}(\.0*)?", number) for number in (start, width)):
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
        _usual(of_lines) > 1 and (len(set(of_lines)) == 1 or not _usual(lengths)) for of_lines in counts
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
            yield _cut(text, spans, _counted_in_bytes(text, spans, length, encoding, path), encoding)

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


def _encoded(lines: pa.Array, encoding: str) -> pa.Array:
    if encoding.startswith("utf-8"):
        return lines.cast(pa.large_binary())
    return pa.array([line.encode(encoding) for line in lines.to_pylist()], pa.large_binary())


def _counted_in_bytes(
    lines: pa.Array, spans: Sequence[Span], length: int, encoding: str, path: Path
) -> Array:
    """Which lines have their widths in bytes, as SAS writes them, and not in characters.

    A line with accents shows it by having the usual `length` in bytes. Where trailing blanks were cut there
    is none, and it is the unit in which the columns line up.
    """
    accented, characters = ~np.asarray(pc.string_is_ascii(lines)), np.asarray(pc.utf8_length(lines))
    if encoding.startswith(("utf-16", "utf-32")) or not accented.any():
        return np.zeros(len(lines), np.bool_)
    sizes = characters.copy()
    sizes[accented] = pc.binary_length(_encoded(lines.filter(accented), encoding))
    wider = sizes > characters
    if length:
        return wider & (sizes == length)
    by_characters = _cut(lines, spans, np.zeros_like(wider), encoding)
    try:
        by_bytes = _cut(lines, spans, wider, encoding)
    except (UnicodeError, pa.ArrowInvalid):  # which cuts a letter in two
        return np.zeros_like(wider)
    if by_bytes.equals(by_characters):
        return wider
    as_characters = pc.replace_substring_regex(lines, r"[^\x00-\x7f]", "x").cast(pa.large_binary())
    lead = _disorder(as_characters, spans) - _disorder(_encoded(lines, encoding), spans)
    if abs(lead) < _CLEAR_LEAD:
        raise InputError(
            f"the lines of {path} differ in length, and do not show whether the layout counts bytes or "
            "characters. Save it with its lines filled up with spaces."
        )
    return wider & (lead > 0)


def _disorder(lines: pa.Array, spans: Sequence[Span]) -> float:
    """The entropy of all lines, in where they have blanks, digits and other bytes at the columns' edges."""
    data, starts = np.frombuffer(lines.buffers()[2], np.uint8), np.frombuffer(lines.buffers()[1], np.int64)
    starts, entropy = starts[lines.offset : lines.offset + len(lines) + 1], 0.0
    for edge in {place for span in spans for place in (span.start, span.stop - 1, span.stop)}:
        places = starts[:-1] + edge
        found = data[places[places < starts[1:]]]
        digits, filled = np.count_nonzero((found >= 48) & (found <= 57)), np.count_nonzero(found != 32)
        counts = np.array([digits, filled - digits, len(lines) - filled])
        entropy -= counts @ np.log(counts.clip(1) / len(lines))
    return float(entropy)


def _cut(lines: pa.Array, spans: Sequence[Span], in_bytes: Array, encoding: str) -> pa.RecordBatch:
    raw, columns = _encoded(lines.filter(in_bytes), encoding), []
    for span in spans:
        cells = pc.utf8_slice_codeunits(lines, span.start, span.stop)
        if len(raw):
            sliced = pc.binary_slice(raw, span.start, span.stop)
            if not encoding.startswith("utf-8"):
                sliced = pa.array([cell.decode(encoding) for cell in sliced.to_pylist()])
            cells = pc.replace_with_mask(cells, in_bytes, sliced.cast(TEXT))
        columns.append(pc.utf8_trim_whitespace(cells))
    return pa.record_batch(columns, [span.name for span in spans])
