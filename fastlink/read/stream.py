"""What every format's reader returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pyarrow as pa

from fastlink.errors import InputError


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
