"""Arrow strings as the kernels take them: code points, hashes, and weighted words and trigrams (TF-IDF)."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.read.cells import bytes_and_starts
from fastlink.tasks.threads import parallel_map
from fastlink_kernels.hashing import hash_strings
from fastlink_kernels.jit import Array
from fastlink_kernels.levenshtein import Strings, pack
from fastlink_kernels.terms import hash_terms, unit_vectors
from fastlink_kernels.tiles import Terms

_VALUES_AT_ONCE = 40_000


def packed(strings: pa.Array) -> Strings:
    text = bytes_and_starts(strings)[0].tobytes().decode()
    return pack(np.frombuffer(text.encode("utf-32-le"), "<u4"), pc.utf8_length(strings).to_numpy())


def hashed(strings: pa.Array, seed: int) -> Array:
    return hash_strings(*bytes_and_starts(strings), seed)


def weigh_terms(strings: Strings, text_fields: list[tuple[Array, bool]]) -> Terms:
    """`text_fields` has the numbers of each field's values, and whether they are names. Others get none."""
    sizes, distinct = np.zeros(len(strings.starts), np.int64), 0
    numbers, weights = [np.zeros(0, np.uint32)], [np.zeros(0, np.float32)]
    for values, are_names in text_fields:
        parts = [values[at : at + _VALUES_AT_ONCE] for at in range(0, len(values), _VALUES_AT_ONCE)]
        found = parallel_map(partial(_encoded_terms, strings, are_names), parts)
        hashes = pa.chunked_array([own.dictionary for _, own in found]).unique().sort().to_numpy()
        number = np.concatenate(
            [np.searchsorted(hashes, own.dictionary).astype(np.uint32)[own.indices] for _, own in found]
        )
        sizes[values + 1] = np.concatenate([own for own, _ in found])
        rarity, weight = np.log((len(values) + 1) / np.bincount(number)), np.empty(len(number), np.float32)
        unit_vectors(number, sizes[values + 1], rarity, weight)
        numbers.append(number)
        weights.append(weight)
        distinct = max(distinct, len(hashes))
    return Terms(np.concatenate(numbers), np.concatenate(weights), np.cumsum(sizes), distinct)


def _encoded_terms(strings: Strings, are_names: bool, values: Array) -> tuple[Array, pa.DictionaryArray]:
    sizes, hashes = hash_terms(strings, values, are_names)
    return sizes, pa.array(hashes).dictionary_encode()
