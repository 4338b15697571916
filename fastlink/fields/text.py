"""Arrow strings as the plain arrays that kernels take."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink_kernels.hashing import hash_strings
from fastlink_kernels.jit import Array
from fastlink_kernels.levenshtein import Strings, pack


def _bytes_and_starts(strings: pa.Array) -> tuple[Array, Array]:
    strings = strings.cast(pa.large_string())
    if not len(strings):
        return np.zeros(0, np.uint8), np.zeros(1, np.int64)
    _, offsets, data = strings.buffers()
    starts = np.frombuffer(offsets, np.int64)[strings.offset : strings.offset + len(strings) + 1]
    return np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]], starts - starts[0]


def packed(strings: pa.Array) -> Strings:
    text = _bytes_and_starts(strings)[0].tobytes().decode()
    return pack(np.frombuffer(text.encode("utf-32-le"), "<u4"), pc.utf8_length(strings).to_numpy())


def hashed(strings: pa.Array, seed: int) -> Array:
    return hash_strings(*_bytes_and_starts(strings), seed)
