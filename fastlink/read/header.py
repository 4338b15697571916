"""The header row of a sheet or a text file, and the names in it."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

Rows = Sequence[Sequence[str]]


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
