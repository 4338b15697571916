"""Arrow strings as the kernels take them: code points, hashes, and weighted words and trigrams (TF-IDF)."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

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
    found = [parallel_map(partial(_found_terms, names), _pieces(values)) for _, values, names in text_fields]
    sizes, distinct = np.zeros(first[-1] + 1, np.int64), 0
    for (field, *_), pieces in zip(text_fields, found, strict=True):
        sizes[first[field] + 1 : first[field + 1] + 1] = np.concatenate([own for own, *_ in pieces])
    starts = np.cumsum(sizes)
    numbers, weights = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.float32)
    for (field, values, _), pieces in zip(text_fields, found, strict=True):
        start, end = starts[first[field : field + 2]]
        holders = _number_terms(pieces, numbers[start:end])
        own_sizes = sizes[first[field] + 1 : first[field + 1] + 1]
        unit_vectors(numbers[start:end], own_sizes, np.log((len(values) + 1) / holders), weights[start:end])
        distinct = max(distinct, len(holders))
    return Terms(numbers, weights, starts, distinct)


def _found_terms(are_names: bool, values: pa.Array) -> tuple[Array, Array, Array]:
    """How many terms each value has, the distinct hashes, and each term's place among them."""
    starts = np.append(0, np.cumsum(pc.utf8_length(values).to_numpy(), dtype=np.int64))
    strings = Strings(_code_points(values).copy(), starts, _CODE_POINTS)
    sizes, hashes = hash_terms(strings, np.arange(len(values)), are_names)
    encoded = pa.array(hashes).dictionary_encode()
    places = encoded.indices.to_numpy().astype(np.min_scalar_type(len(encoded.dictionary)))
    return sizes, encoded.dictionary.to_numpy(), places


def _number_terms(pieces: list[tuple[Array, Array, Array]], numbers: Array) -> Array:
    """Fills `numbers`, using up the pieces to free their memory. Returns how many values have each term."""
    hashes = pa.chunked_array([own for _, own, _ in pieces]).unique().sort().to_numpy()
    holders, end = np.zeros(len(hashes), np.int64), len(numbers)
    while pieces:
        _, own, places = pieces.pop()
        renumbered = np.searchsorted(hashes, own)
        holders[renumbered] += np.bincount(places, minlength=len(own))
        numbers[end - len(places) : end] = renumbered[places]
        end -= len(places)
    return holders
