"""An input file: which reader it needs, its hash, and the one message for a file that cannot be read."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

from fastlink.errors import FastlinkError, InputError
from fastlink.read.cells import as_text, bytes_and_starts
from fastlink.read.columnar import folder_files, open_arrow, open_parquet, open_parquet_folder
from fastlink.read.delimited import open_delimited
from fastlink.read.statistical import PACKAGES, open_statistical
from fastlink.read.stream import Stream
from fastlink.read.workbook import open_workbook

_CURE = "Check that it is whole and readable, and of the format that its name says."
_READERS = {
    **dict.fromkeys((".parquet", ".pq"), open_parquet),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), open_arrow),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), open_workbook),
}


def check_file(path: Path) -> None:
    if not path.exists():
        raise InputError(f"there is no file {path}. Check the path.")
    if not path.is_file() and not path.is_dir():
        raise InputError(
            f"{path} is a pipe or a device, and an input is read more than once. Save it as a file."
        )


def open_file(path: Path, encoding: str) -> Stream:
    """Open it, and draw its batches, under `refusing`."""
    if path.is_dir():
        return open_parquet_folder(path)
    suffix = path.suffix.lower()
    if suffix in PACKAGES:
        return open_statistical(path, encoding)
    return _READERS[suffix](path) if suffix in _READERS else open_delimited(path, encoding)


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


def file_hash(path: Path, label: str) -> str:
    with refusing(label):
        check_file(path)
        return _path_hash(path)


def _path_hash(path: Path) -> str:
    if path.is_dir():
        listing = [f"{part.relative_to(path).as_posix()} {_path_hash(part)}" for part in folder_files(path)]
        return hashlib.sha256(os.fsencode("\n".join(listing))).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def table_hash(headers: list[str], pieces: list[pa.Table], with_lists: bool = True) -> str:
    """Of the cells as text, so that neither their layout in memory nor Arrow's version plays a part.

    Release 1.0 left columns of lists out.
    """
    digest = hashlib.sha256(json.dumps(headers).encode())
    for header in headers:
        if not with_lists and any(pa.types.is_large_list(piece[header].type) for piece in pieces):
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
