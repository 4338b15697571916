"""What every format's reader returns, and how it finds the header row of a sheet or a text file."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pyarrow as pa

from fastlink.errors import InputError

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Stream:
    """An input's rows, a batch at a time, for one reading. Headers may be blank or repeated."""

    schema: pa.Schema
    batches: Iterable[pa.RecordBatch]
    layout: str  # how the input was understood, in words
    warnings: tuple[str, ...] = ()
    header_row: int = 0  # its number as an editor shows it; 0 if the format has no such row


def optional_reader(module: str, extra: str, path: Path) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"reading {path} needs the `{extra}` extra of fastlink. "
            f"Install it with: pip install {module.replace('_', '-')}"
        ) from error


def filled(row: Sequence[str]) -> int:
    # Old programs end a text file with Ctrl-Z.
    return len([cell for cell in row if cell.strip() not in ("", "\x1a")])


def usual_width(rows: Rows) -> tuple[int, int]:
    """The commonest number of cells in a row that is not empty, and how many rows have it."""
    widths = Counter(len(row) for row in rows if filled(row))
    return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))


def header_row(rows: Rows) -> int:
    """The first row that spans the table. Titles and notes above it fill half of the columns at most."""
    width, _ = usual_width(rows)
    fullest = max(filled(row) for row in rows if len(row) == width)

    def spans(row: Sequence[str]) -> bool:
        if len(row) == width == 2:  # the first may be a row index, which has no name
            return bool(filled(row[1:])) or fullest == filled(row)
        # A header that is one cell short is still the header, to be refused: the next row is a record.
        return len(row) >= width - 1 and 2 * filled(row) > fullest

    return next(at for at, row in enumerate(rows) if spans(row))


def caseless(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
