"""An input file: which reader it needs, and the one message for one that cannot be read; a table's hash."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

from fastlink.errors import FastlinkError, InputError
from fastlink.read.byte_ranges import keeps_ascii
from fastlink.read.cells import as_text, bytes_and_starts
from fastlink.read.columnar import open_arrow, open_parquet
from fastlink.read.delimited import COMPRESSED, open_delimited
from fastlink.read.statistical import PACKAGES, open_statistical
from fastlink.read.stream import Share, Stream
from fastlink.read.workbook import open_workbook

_CURE = "Check that it is whole and readable, and of the format that its name says."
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
        return path.suffix.lower() not in COMPRESSED and keeps_ascii(encoding)
    return format == PARQUET


def open_file(path: Path, encoding: str, share: Share) -> Stream:
    """Open it, and draw its batches, under `refusing`. The share is the whole, unless it is `divisible`."""
    if (format := format_of(path)) == DELIMITED:
        return open_delimited(path, encoding, share)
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


def table_hash(headers: list[str], pieces: list[pa.Table], as_of_old: bool = False) -> str:
    """Of the cells as text, so that neither their layout in memory nor Arrow's version plays a part.

    `as_of_old`, columns of lists and of UUIDs are left out, as release 1.0 left them.
    """
    digest = hashlib.sha256(json.dumps(headers).encode())
    for header in headers:
        kinds = [piece[header].type for piece in pieces]
        if as_of_old and any(pa.types.is_large_list(own) or own == pa.uuid() for own in kinds):
            continue
        lengths, characters = hashlib.sha256(), hashlib.sha256()
        for cells in (chunk for piece in pieces for chunk in piece[header].chunks):
            try:
                text = as_text(cells)
            except pa.ArrowException:  # a picture, say, which cannot be compared either
                break
            data, starts = bytes_and_starts(text)
            lengths.update(np.diff(starts).astype("<i8").data)
            characters.update(data.data)
        else:
            digest.update(lengths.digest() + characters.digest())
    return digest.hexdigest()
