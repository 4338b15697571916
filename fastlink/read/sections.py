"""An input on disk, cut into sections that tasks can read side by side."""

from pathlib import Path

from fastlink.read.files import Files, Section
from fastlink.read.formats import divisible, refusing
from fastlink.read.stream import Share

SECTION_BYTES = 32_000_000  # a fifth of a second of reading, beside which the search for a cut is cheap
_PLAIN_TEXT, _PACKING = (".csv", ".tsv", ".txt", ".dat"), 8
_USUAL_ROW_BYTES = 100


def unpacked_bytes(path: Path) -> int:
    """About what its rows take in memory."""
    return path.stat().st_size * (1 if path.suffix.lower() in _PLAIN_TEXT else _PACKING)


def rough_rows(path: Path) -> int:
    """About how many it has, by the length of its first lines."""
    if path.suffix.lower() not in _PLAIN_TEXT:
        return unpacked_bytes(path) // _USUAL_ROW_BYTES
    with path.open("rb") as file:
        head = file.read(1 << 16)
    return unpacked_bytes(path) * len(head.splitlines()) // max(len(head), 1)


def sections_of(files: Files) -> list[Section]:
    """In the order of the rows. A large file is shared out, and small ones go together."""
    sections: dict[int, Section] = {}
    done = 0
    with refusing(files.label):
        for path in files.parts:
            size = unpacked_bytes(path)
            count = size // SECTION_BYTES
            count = count if count > 1 and divisible(path, files.encoding) else 1
            for number in range(count):
                start = done + size * number // count
                sections.setdefault(start // SECTION_BYTES, []).append((path, Share(number, count)))
            done += size
    return list(sections.values())
