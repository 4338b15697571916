"""What tells one input from another, so that a later command can know it again."""

import hashlib
import json
import os
from pathlib import Path

import numpy as np
import pyarrow as pa

from fastlink.read.cells import as_text, bytes_and_starts
from fastlink.read.columnar import folder_files
from fastlink.read.formats import check_file, refusing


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


def table_hash(headers: list[str], pieces: list[pa.Table]) -> str:
    """Of the cells as text, so that neither their layout in memory nor Arrow's version plays a part."""
    digest = hashlib.sha256(json.dumps(headers).encode())
    for header in headers:
        lengths, characters = hashlib.sha256(), hashlib.sha256()
        for cells in (chunk for piece in pieces for chunk in piece[header].chunks):
            try:
                text = as_text(cells)
            except pa.ArrowException:  # a list or a picture, which cannot be compared either
                break
            data, starts = bytes_and_starts(text)
            lengths.update(np.diff(starts).astype("<i8").data)
            characters.update(data.data)
        else:
            digest.update(lengths.digest() + characters.digest())
    return digest.hexdigest()
