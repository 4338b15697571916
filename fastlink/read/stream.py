"""What every format's reader returns, and how it finds the header row of a sheet or a text file."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pyarrow as pa

from fastlink.errors import InputError
from fastlink.job.journal import Caution

Rows = Sequence[Sequence[str]]
# What pandas, Dask and R's readr call a row index. Compared, it would link records by their positions.
_UNNAMED = re.compile(r"|__index_level_\d+__|Unnamed: \d+(\.\d+)*|__null_dask_index__|\.\.\.\d+")
_TITLE_ROWS = 10
_WHOLE = ("int8", "int16", "int32", "int64")
_WIDER = {"int64": _WHOLE, "double": (*_WHOLE, "float"), "timestamp[us]": ("date32",)}


@dataclass(frozen=True)
class Stream:
    """An input's rows, a batch at a time, for one reading. Headers may be blank or repeated."""

    schema: pa.Schema
    batches: Iterable[pa.RecordBatch]
    description: str  # how the input was understood, in words
    warnings: tuple[Caution, ...] = ()
    header_row: int = 0  # its number as an editor shows it; 0 if the format has no such row
    row_index: str | None = None  # a column that only numbers the rows, and is compared only if named
    own_types: tuple[str, ...] = ()  # if typed cells were read as text: Arrow's name for each column's type


@dataclass(frozen=True)
class Share:
    """One of `count` runs of a file's rows, which together are all of them, in order."""

    number: int
    count: int


WHOLE = Share(0, 1)


def common_type(types: set[str]) -> str:
    """The one of `own_types` that holds the values of all these. That of an empty column is "null"."""
    types = types - {"null"} or types
    if len(types) == 1:
        return next(iter(types))
    return next((wide for wide, narrow in _WIDER.items() if types <= {wide, *narrow}), "string")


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
    if width == 1:  # a title fills the one column too, so only a list of ids shows where it starts
        cells = [caseless("".join(row)) for row in rows[:_TITLE_ROWS]]
        if "id" in cells:
            return cells.index("id")
    fullest = max(filled(row) for row in rows if len(row) == width)

    def spans(row: Sequence[str]) -> bool:
        if len(row) == width == 2:  # the first may be a row index, which has no name
            return bool(filled(row[1:])) or fullest == filled(row)
        # A header that is one cell short is still the header, to be refused: the next row is a record.
        return len(row) >= width - 1 and 2 * filled(row) > fullest

    return next(at for at, row in enumerate(rows) if spans(row))


def named_columns(headers: list[str], label: str) -> dict[str, int]:
    """Each name, with its spacing tidied, and its place among the headers."""
    named: dict[str, int] = {}
    for place, header in enumerate(" ".join(header.split()) for header in headers):
        if header in named:
            raise InputError(
                f"{label} has more than one column named {header!r}: columns {named[header] + 1} and "
                f"{place + 1}. Rename all but one; or, if it has no header, put one above that row."
            )
        if not _UNNAMED.fullmatch(header):
            named[header] = place
    return named


def caseless(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
