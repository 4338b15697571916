"""Which reader a file needs, and the one message for a file that its reader cannot take."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fastlink.errors import FastlinkError, InputError
from fastlink.read.columnar import open_arrow, open_parquet, open_parquet_folder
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
