"""SAS, SPSS and Stata files. A labelled value is read as its code, and a declared missing value as a gap."""

import mmap
import re
import struct
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fastlink.errors import InputError
from fastlink.read.cells import TEXT, as_text
from fastlink.read.day_counts import Count, count_of
from fastlink.read.stream import Stream, optional_reader

PACKAGES = {
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS transport", "read_xport"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".dta": ("Stata", "read_dta"),
}
_BATCH_ROWS = 500_000
_MEMBER = re.compile(rb"HEADER RECORD\*{7}MEMB(?:ER|V8)  HEADER RECORD!{7}")
_DATE_TYPES = {"day": "date32", "moment": "timestamp[us]"}
_SPSS_ASCII = (2, 3)  # of 7 bits and of 8, which say nothing of the other letters
_ICONV_NAMES = {"mac-roman": "macintosh", "utf-8-sig": "utf-8"}


def open_statistical(path: Path, encoding: str) -> Stream:
    package, function = PACKAGES[path.suffix.lower()]
    library = optional_reader("pyreadstat", "stats", path)
    reader = getattr(library, function)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if package == "SAS transport":
            _check_transport(content, path)
        stated = _stated_encoding(package, content, encoding.partition(":")[0])

    def read(**options: Any) -> Any:
        try:
            return reader(
                path, output_format="dict", encoding=stated, disable_datetime_conversion=True, **options
            )
        except (UnicodeError, library.ReadstatError) as error:
            if not isinstance(error, UnicodeError) and "encoding" not in str(error):
                raise
            raise InputError(
                f"{path} has text that is not in {stated or 'its default encoding'}. Name its encoding, as "
                "in --encoding windows-1252 (of_a=of_b if the files differ)."
            ) from error

    described = read(metadataonly=True)[1]
    headers = described.column_names
    row_index = headers[0] if package == "Stata" and _starts_with_row_index(read, described) else None
    schema = pa.schema([(header, TEXT) for header in headers])

    def batches() -> Iterator[pa.RecordBatch]:
        for start in count(0, _BATCH_ROWS):
            columns, _ = read(row_offset=start, row_limit=_BATCH_ROWS)
            # As text, since a batch in which a column is empty does not show its type.
            batch = pa.record_batch(
                [_text(name, cells, package, described) for name, cells in columns.items()], schema
            )
            yield batch
            if len(batch) < _BATCH_ROWS:
                return

    types = tuple(_own_type(header, package, described) for header in headers)
    return Stream(schema, batches(), package, row_index=row_index, own_types=types)


def _date_count(name: str, package: str, described: Any) -> Count | None:
    """What the column counts, if it holds dates or times as numbers."""
    if described.readstat_variable_types[name] == "string":
        return None
    return count_of(package, described.original_variable_types[name] or "")


def _own_type(name: str, package: str, described: Any) -> str:
    """Arrow calls the numbers as ReadStat does. It has no type for a month."""
    counted = _date_count(name, package, described)
    return _DATE_TYPES.get(counted.shown, "string") if counted else described.readstat_variable_types[name]


def _text(name: str, cells: Any, package: str, described: Any) -> pa.Array:
    # Widened to a double, Stata's float 793.35 would be 793.3499755859375.
    single = described.readstat_variable_types[name] == "float"
    values = pa.array(cells, pa.float32() if single else None, from_pandas=True)
    counted = _date_count(name, package, described)
    return counted.text(values) if counted else as_text(values)


def _check_transport(content: mmap.mmap, path: Path) -> None:
    """It does not record its number of rows, so whatever follows them would be read as more."""
    if len(content) % 80:
        raise InputError(f"{path} stops in the middle of an 80-byte record. Check that it is whole.")
    if (members := len(_MEMBER.findall(content))) > 1:
        raise InputError(f"{path} holds {members} data sets. Export the one to link as a file of its own.")


def _stated_encoding(package: str, content: mmap.mmap, encoding: str) -> str | None:
    """--encoding as iconv calls it, for a file that records none. None leaves the choice to pyreadstat."""
    if not encoding or encoding.startswith(("utf-16", "utf-32")) or _records_encoding(package, content):
        return None
    return _ICONV_NAMES.get(encoding, encoding.replace("euc_", "euc-"))


def _records_encoding(package: str, content: mmap.mmap) -> bool:
    """pyreadstat does not say: where a file records none, it reports its own guess."""
    if package == "SAS transport":
        return False
    if package == "Stata":  # format 118, of Stata 14, brought UTF-8
        return content[:11] == b"<stata_dta>" and content[28:31] >= b"118"
    if package == "SAS":  # the codes for none, ASCII and "any"
        return content[70] not in (0, 28, 204)
    order = "<" if content[64] else ">"
    at = content.find(struct.pack(f"{order}4i", 7, 3, 4, 8))  # the record of eight facts about the machine
    return at >= 0 and struct.unpack_from(f"{order}i", content, at + 44)[0] not in _SPSS_ASCII


def _starts_with_row_index(read: Callable[..., Any], described: Any) -> bool:
    """Whether the first column is like the unnamed row index of pandas."""
    name, *others = described.column_names
    if (
        name != ("level_0" if "index" in others else "index")
        or described.readstat_variable_types[name] != "int32"
        or described.column_labels[0]
    ):
        return False
    values = np.sort(np.array(read(usecols=[name])[0][name], float))
    return bool((np.diff(values, prepend=-1) > 0).all())
