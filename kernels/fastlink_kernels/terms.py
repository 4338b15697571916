"""The words and character trigrams of each string, as hashes and then as weighted vectors."""

import math

import numpy as np

from fastlink_kernels.hashing import mix
from fastlink_kernels.jit import Array, inlined, kernel
from fastlink_kernels.levenshtein import Strings

_SPACE = np.uint64(ord(" "))
_SYMBOL_BITS = np.uint64(21)


@inlined
def _sort_distinct(hashes: Array) -> int:
    """By Shell's method, as a value has few terms. Returns how many are left."""
    gap = 1
    while gap < len(hashes) // 8:
        gap = 3 * gap + 1
    while gap:
        for at in range(gap, len(hashes)):
            term = hashes[at]
            while at >= gap and hashes[at - gap] > term:
                hashes[at], at = hashes[at - gap], at - gap
            hashes[at] = term
        gap //= 3
    kept = 0
    for term in hashes:
        if not kept or term != hashes[kept - 1]:
            hashes[kept], kept = term, kept + 1
    return kept


@kernel
def _hash_terms(strings: Strings, values: Array, are_names: bool, sizes: Array, hashes: Array) -> int:
    used = 0
    for number, value in enumerate(values):
        first, start, stop = used, strings.starts[value], strings.starts[value + 1]
        word, window = np.uint64(0), _SPACE
        for at in range(start, stop + 1):
            symbol = np.uint64(strings.symbols[at]) if at < stop else _SPACE
            window = ((window << _SYMBOL_BITS) | symbol) & np.uint64(2**63 - 1)
            if word:  # the window now ends one past a character of the word
                hashes[used], used = mix(window), used + 1
            if symbol != _SPACE:
                word = mix(word ^ symbol)
                continue
            if word:
                hashes[used], used = word, used + 1
            if word and are_names and at == stop:
                hashes[used], used = mix(word + np.uint64(strings.symbols[start])), used + 1
            word, window = np.uint64(0), _SPACE
        sizes[number] = _sort_distinct(hashes[first:used])
        used = first + sizes[number]
    return used


def hash_terms(strings: Strings, values: Array, are_names: bool) -> tuple[Array, Array]:
    """How many distinct terms each value has, and their hashes, rising within each value.

    A word has a space at each end. A name's first letter with its last word is a term too.
    """
    most = 2 * int((strings.starts[values + 1] - strings.starts[values]).sum()) + len(values)
    sizes, hashes = np.empty(len(values), np.int64), np.empty(most, np.uint64)
    return sizes, hashes[: _hash_terms(strings, values.astype(np.int64), are_names, sizes, hashes)]


@kernel
def unit_vectors(numbers: Array, sizes: Array, rarity: Array, weights: Array) -> None:
    """Fills the weights of each value's terms, in proportion to their rarity."""
    start = 0
    for size in sizes:
        squares = 0.0
        for at in range(start, start + size):
            squares += rarity[numbers[at]] ** 2
        scale = 1 / math.sqrt(squares)
        for at in range(start, start + size):
            weights[at] = rarity[numbers[at]] * scale
        start += size
