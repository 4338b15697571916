"""The hash of an input that is a table in memory, by which a finished run knows it again."""

import hashlib
import json

import numpy as np
import pyarrow as pa

from fastlink.read.cells import as_text, bytes_and_starts


def table_hash(headers: list[str], pieces: list[pa.Table], as_of_old: bool = False) -> str:
    """Of the cells as text, so that neither their layout in memory nor Arrow's version plays a part.

    With `as_of_old`, columns of lists and of UUIDs are left out, as release 1.0 left them.
    """
    digest = hashlib.sha256(json.dumps(headers).encode())
    for header in headers:
        kinds = [piece[header].type for piece in pieces]
        if as_of_old and any(pa.types.is_large_list(kind) or kind == pa.uuid() for kind in kinds):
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
