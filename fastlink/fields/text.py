"""Arrow strings as the kernels take them: code points, hashes, and weighted words and trigrams (TF-IDF)."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.read.cells import bytes_and_starts
from fastlink_kernels.hashing import hash_strings
from fastlink_kernels.jit import Array
from fastlink_kernels.levenshtein import Strings, pack
from fastlink_kernels.terms import hash_terms
from fastlink_kernels.tiles import Terms


def packed(strings: pa.Array) -> Strings:
    text = bytes_and_starts(strings)[0].tobytes().decode()
    return pack(np.frombuffer(text.encode("utf-32-le"), "<u4"), pc.utf8_length(strings).to_numpy())


def hashed(strings: pa.Array, seed: int) -> Array:
    return hash_strings(*bytes_and_starts(strings), seed)


def weigh_terms(strings: Strings, text_fields: list[Array]) -> Terms:
    """`text_fields` holds the numbers of each text field's values. Every other value gets no terms."""
    none: Array = np.zeros(0, np.int64)
    owners, numbers, weights, distinct = [none], [none], [none], 0
    for values in text_fields:
        owner, hashes = hash_terms(strings, values)
        terms, number = np.unique(hashes, return_inverse=True)
        cells = np.sort(owner * len(terms) + number)
        owner, number = np.divmod(cells[np.diff(cells, prepend=-1) > 0], max(len(terms), 1))
        weight = np.log((len(values) + 1) / np.bincount(number))[number]
        owners.append(owner)
        numbers.append(number)
        weights.append(weight / np.sqrt(np.bincount(owner, weight**2))[owner])
        distinct = max(distinct, len(terms))
    starts = np.searchsorted(np.concatenate(owners), np.arange(len(strings.starts)))
    return Terms(
        np.concatenate(numbers).astype(np.uint32),
        np.concatenate(weights).astype(np.float32),
        starts,
        distinct,
    )
