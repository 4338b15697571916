"""Arrow strings as the plain arrays that kernels take."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.read.cells import bytes_and_starts
from fastlink_kernels.hashing import hash_strings
from fastlink_kernels.jit import Array
from fastlink_kernels.levenshtein import Strings, pack


def packed(strings: pa.Array) -> Strings:
    text = bytes_and_starts(strings)[0].tobytes().decode()
    return pack(np.frombuffer(text.encode("utf-32-le"), "<u4"), pc.utf8_length(strings).to_numpy())


def hashed(strings: pa.Array, seed: int) -> Array:
    return hash_strings(*bytes_and_starts(strings), seed)
