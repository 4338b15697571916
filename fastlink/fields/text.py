"""Arrow strings as the kernels take them: code points, hashes, and weighted words and trigrams (TF-IDF)."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.read.cells import bytes_and_starts
from fastlink_kernels.hashing import hash_strings
from fastlink_kernels.jit import Array
from fastlink_kernels.levenshtein import Strings, pack
from fastlink_kernels.terms import number_terms, unit_vectors
from fastlink_kernels.tiles import Terms

_BYTES_AT_ONCE = 1 << 20  # work on text takes some twenty times its size
_CODE_POINTS = 0x110000


def packed(strings: pa.Array) -> Strings:
    return pack(_code_points(strings), pc.utf8_length(strings).to_numpy())


def _code_points(strings: pa.Array) -> Array:
    return np.frombuffer(bytes_and_starts(strings)[0].tobytes().decode().encode("utf-32-le"), "<u4")


def _pieces(strings: pa.Array) -> list[pa.Array]:
    starts = bytes_and_starts(strings)[1]
    cuts = np.searchsorted(starts[:-1], np.arange(_BYTES_AT_ONCE, starts[-1], _BYTES_AT_ONCE))
    return [strings[start:end] for start, end in pairwise([0, *np.unique(cuts), len(strings)])]


def hashed(strings: pa.Array, seed: int) -> Array:
    return np.concatenate([hash_strings(*bytes_and_starts(piece), seed) for piece in _pieces(strings)])


def weigh_terms(first: Array, text_fields: Sequence[tuple[int, pa.Array, bool]]) -> Terms:
    """`first` numbers each field's first value. `text_fields` has the place of each field that gets terms,
    its values, and whether they are names.
    """
    sizes, pieces, distinct = np.zeros(first[-1] + 1, np.int64), [np.zeros(0, np.uint32)], []
    for field, values, are_names in text_fields:
        known, start = np.zeros(0, np.uint64), first[field] + 1
        for piece in _pieces(values):
            sizes[start : start + len(piece)], numbers, known = number_terms(_plain(piece), are_names, known)
            pieces.append(numbers)
            start += len(piece)
        distinct.append(len(known))
    starts, numbers = np.cumsum(sizes), np.concatenate(pieces)
    pieces.clear()
    weights = np.empty(len(numbers), np.float32)
    for (field, *_), count in zip(text_fields, distinct, strict=True):
        run = slice(*starts[first[field : field + 2]])
        unit_vectors(numbers[run], sizes[first[field] + 1 : first[field + 1] + 1], count, weights[run])
    return Terms(numbers, weights, starts, max(distinct, default=0))


def _plain(values: pa.Array) -> Strings:
    """With code points for symbols, which mean the same in every piece."""
    starts = np.append(0, np.cumsum(pc.utf8_length(values).to_numpy(), dtype=np.int64))
    return Strings(_code_points(values).copy(), starts, _CODE_POINTS)
