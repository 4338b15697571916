"""Arrow strings as the kernels take them: code points, hashes, and weighted words and trigrams (TF-IDF)."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.read.cells import bytes_and_starts
from fastlink_kernels.hashing import hash_strings
from fastlink_kernels.jit import Array
from fastlink_kernels.levenshtein import Strings, pack
from fastlink_kernels.terms import hash_terms, unit_vectors
from fastlink_kernels.tiles import Terms


def packed(strings: pa.Array) -> Strings:
    text = bytes_and_starts(strings)[0].tobytes().decode()
    return pack(np.frombuffer(text.encode("utf-32-le"), "<u4"), pc.utf8_length(strings).to_numpy())


def hashed(strings: pa.Array, seed: int) -> Array:
    return hash_strings(*bytes_and_starts(strings), seed)


def weigh_terms(strings: Strings, text_fields: list[Array]) -> Terms:
    """`text_fields` holds the numbers of each text field's values. Every other value gets no terms."""
    sizes, distinct = np.zeros(len(strings.starts), np.int64), 0
    numbers, weights = [np.zeros(0, np.uint32)], [np.zeros(0, np.float32)]
    for values in text_fields:
        cells, hashes = hash_terms(strings, values)
        encoded = pa.array(hashes).dictionary_encode()
        ranks = np.argsort(np.argsort(encoded.dictionary.to_numpy())).astype(np.uint32)
        cells <<= 32
        cells |= ranks[encoded.indices.to_numpy()]
        cells.sort()
        number, weight = unit_vectors(cells, len(ranks), len(values), sizes[1:])
        numbers.append(number)
        weights.append(weight)
        distinct = max(distinct, len(ranks))
    return Terms(np.concatenate(numbers), np.concatenate(weights), np.cumsum(sizes), distinct)
