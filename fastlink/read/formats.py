"""An input file: which reader it needs, and the one message for one that cannot be read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fastlink.errors import FastlinkError, InputError
from fastlink.job.settings import UTF_8
from fastlink.read.byte_ranges import keeps_ascii
from fastlink.read.columnar import open_arrow, open_parquet
from fastlink.read.delimited import COMPRESSED, LENIENT, open_delimited, text_lines
from fastlink.read.statistical import PACKAGES, open_statistical
from fastlink.read.stream import Share, Stream
from fastlink.read.workbook import open_workbook

_CURE = "Check that it is whole and readable, and of the format that its name says."
_EMPTY_BYTES = 256  # that no packing of nothing reaches
DELIMITED, PARQUET = "text", "Parquet"
_FORMATS = {
    **dict.fromkeys((".parquet", ".pq"), PARQUET),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), "Arrow"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
}
_READERS = {"Arrow": open_arrow, "workbook": open_workbook}


def check_file(path: Path) -> None:
    if not path.exists():
        raise InputError(f"there is no file {path}. Check the path.")
    if not path.is_file() and not path.is_dir():
        raise InputError(
            f"{path} is a pipe or a device, and an input is read more than once. Save it as a file."
        )


def is_empty(path: Path) -> bool:
    """Whether it holds nothing but spaces and line ends, once it is unpacked."""
    size = path.stat().st_size
    if 0 < size < _EMPTY_BYTES and format_of(path) == DELIMITED:
        return not "".join(text_lines(path, UTF_8 + LENIENT)).strip()
    return size == 0


def format_of(path: Path) -> str:
    """By its ending. Hive gives its Parquet files none."""
    suffix = path.suffix.lower()
    if suffix in PACKAGES:
        return PACKAGES[suffix][0]
    if suffix in _FORMATS or suffix in (".csv", ".tsv", ".txt"):
        return _FORMATS.get(suffix, DELIMITED)
    with path.open("rb") as file:
        return PARQUET if file.read(5) == b"PAR1\x15" else DELIMITED


def divisible(path: Path, encoding: str) -> bool:
    """Whether a share of it can be read alone."""
    if (format := format_of(path)) == DELIMITED:
        return path.suffix.lower() not in COMPRESSED and keeps_ascii(encoding or UTF_8)
    return format == PARQUET


def open_file(path: Path, encoding: str, share: Share) -> Stream:
    """Open it, and draw its batches, under `refusing`. The share is the whole, unless it is `divisible`."""
    if (format := format_of(path)) == DELIMITED:
        return open_delimited(path, encoding or UTF_8, share)
    if format == PARQUET:
        return open_parquet(path, share)
    return _READERS[format](path) if format in _READERS else open_statistical(path, encoding)


@contextmanager
def refusing(label: str, cure: str = _CURE) -> Iterator[None]:
    """The libraries that read and decompress have no class of errors in common."""
    try:
        yield
    except (FastlinkError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise InputError(f"cannot read {label}: {cause}. {cure}") from error
