"""The words and character trigrams of each string, as hashes and then as weighted vectors."""

import math

import numpy as np

from fastlink_kernels.hashing import mix
from fastlink_kernels.jit import Array, kernel
from fastlink_kernels.levenshtein import Strings

_SPACE = np.uint64(ord(" "))
_SYMBOL_BITS = np.uint64(21)


@kernel
def _hash_terms(strings: Strings, values: Array, owners: Array, hashes: Array) -> int:
    used = 0
    for value in values:
        stop = strings.starts[value + 1]
        word, window = np.uint64(0), _SPACE
        for at in range(strings.starts[value], stop + 1):
            symbol = np.uint64(strings.symbols[at]) if at < stop else _SPACE
            window = ((window << _SYMBOL_BITS) | symbol) & np.uint64(2**63 - 1)
            if word:  # the window now ends one past a character of the word
                owners[used], hashes[used] = value, mix(window)
                used += 1
            if symbol != _SPACE:
                word = mix(word ^ symbol)
            else:
                if word:
                    owners[used], hashes[used] = value, word
                    used += 1
                word, window = np.uint64(0), _SPACE
    return used


def hash_terms(strings: Strings, values: Array) -> tuple[Array, Array]:
    """For each term of the given values, its value and its hash. A word has a space at each end."""
    most = 2 * int((strings.starts[values + 1] - strings.starts[values]).sum())
    owners, hashes = np.empty(most, np.int64), np.empty(most, np.uint64)
    used = _hash_terms(strings, values.astype(np.int64), owners, hashes)
    return owners[:used], hashes[:used]


@kernel
def _unit_vectors(
    cells: Array, values: int, rarity: Array, sizes: Array, numbers: Array, weights: Array
) -> int:
    used = 0
    for at in range(len(cells)):
        if at == 0 or cells[at] != cells[at - 1]:
            numbers[used] = cells[at] & 0xFFFFFFFF
            rarity[numbers[used]] += 1
            sizes[cells[at] >> 32] += 1
            used += 1
    for term in range(len(rarity)):
        rarity[term] = math.log((values + 1) / rarity[term])
    start = 0
    for value in range(cells[0] >> 32 if used else 0, (cells[-1] >> 32) + 1 if used else 0):
        squares = 0.0
        for at in range(start, start + sizes[value]):
            squares += rarity[numbers[at]] ** 2
        for at in range(start, start + sizes[value]):
            weights[at] = rarity[numbers[at]] / math.sqrt(squares)
        start += sizes[value]
    return used


def unit_vectors(cells: Array, terms: int, values: int, sizes: Array) -> tuple[Array, Array]:
    """Each value's distinct terms, and their weights by rarity (IDF). Their count is added to its `sizes`.

    A cell is a value's number times 2^32 plus that of one of its terms. The cells are sorted.
    """
    numbers, weights = np.empty(len(cells), np.uint32), np.empty(len(cells), np.float32)
    used = _unit_vectors(cells, values, np.zeros(terms), sizes, numbers, weights)
    return numbers[:used], weights[:used]
