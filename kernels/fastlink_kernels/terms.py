"""The words and character trigrams of each string, as numbers and then as weighted vectors."""

import math

import numpy as np

from fastlink_kernels.hashing import mix
from fastlink_kernels.jit import Array, Number, inlined, kernel
from fastlink_kernels.levenshtein import Strings

_SPACE = np.uint64(ord(" "))
_SYMBOL_BITS = np.uint64(21)
_FEWEST_SLOTS = 1 << 10


@inlined
def _hash_terms(symbols: Array, are_names: bool, hashes: Array) -> int:
    """A word has a space at each end. A name's first letter with its last word is a term too."""
    used, word, window = 0, np.uint64(0), _SPACE
    for at in range(len(symbols) + 1):
        symbol = np.uint64(symbols[at]) if at < len(symbols) else _SPACE
        window = ((window << _SYMBOL_BITS) | symbol) & np.uint64(2**63 - 1)
        if word:  # the window now ends one past a character of the word
            hashes[used], used = mix(window), used + 1
        if symbol != _SPACE:
            word = mix(word ^ symbol)
            continue
        if word:
            hashes[used], used = word, used + 1
        if word and are_names and at == len(symbols):
            hashes[used], used = mix(word + np.uint64(symbols[0])), used + 1
        word, window = np.uint64(0), _SPACE
    return used


@inlined
def _slot(term: Number, known: Array, slots: Array) -> Number:
    """Where the term's number, plus one, stands in the hash table; or the empty place for it."""
    last = np.uint64(len(slots) - 1)
    slot = term & last
    while slots[slot] and known[slots[slot] - np.uint32(1)] != term:
        slot = (slot + np.uint64(1)) & last
    return slot


@kernel
def _number_terms(
    strings: Strings,
    are_names: bool,
    known: Array,
    distinct: int,
    space: tuple[Array, ...],
    out: tuple[Array, ...],
) -> int:
    """Returns how many terms are then known, or -1 if there is no room for them."""
    (slots, last_holders, hashes), (sizes, numbers), used = space, out, 0
    for number in range(distinct):
        slots[_slot(known[number], known, slots)] = number + 1
    for value in range(len(sizes)):
        first, symbols = used, strings.symbols[strings.starts[value] : strings.starts[value + 1]]
        for at in range(_hash_terms(symbols, are_names, hashes)):
            slot = _slot(hashes[at], known, slots)
            if not slots[slot]:
                if distinct == len(known):
                    return -1
                known[distinct], distinct = hashes[at], distinct + 1
                slots[slot] = distinct
            numbers[used] = term = slots[slot] - np.uint32(1)
            used += last_holders[term] != value + 1
            last_holders[term] = value + 1
        sizes[value] = used - first
    return distinct


def number_terms(strings: Strings, are_names: bool, known: Array) -> tuple[Array, Array, Array]:
    """How many distinct terms each string has, their numbers, and the hashes of all terms by their numbers.

    Those that are `known` keep their numbers, and the others follow in the order in which they are met.
    """
    lengths, count = np.diff(strings.starts), -1
    hashes = np.empty(2 * lengths.max(initial=0) + 1, np.uint64)
    out = np.empty(len(lengths), np.int64), np.empty(2 * lengths.sum() + len(lengths), np.uint32)
    slots = max(_FEWEST_SLOTS, 1 << int(2 * len(known) + len(lengths)).bit_length())
    while count < 0:
        room = np.pad(known, (0, slots // 2 - len(known)))
        space = np.zeros(slots, np.uint32), np.zeros(len(room), np.uint32), hashes
        count, slots = _number_terms(strings, are_names, room, len(known), space, out), 4 * slots
    return out[0], out[1][: out[0].sum()].copy(), room[:count]


@kernel
def _count_holders(numbers: Array, holders: Array) -> None:
    for at in range(len(numbers)):
        holders[numbers[at]] += 1


@kernel
def _unit_vectors(numbers: Array, sizes: Array, rarity: Array, weights: Array) -> None:
    start = 0
    for size in sizes:
        squares = 0.0
        for at in range(start, start + size):
            squares += rarity[numbers[at]] ** 2
        scale = 1 / math.sqrt(squares)
        for at in range(start, start + size):
            weights[at] = rarity[numbers[at]] * scale
        start += size


def unit_vectors(numbers: Array, sizes: Array, distinct: int, weights: Array) -> None:
    """Fills the weights of each value's terms, in proportion to their rarity."""
    holders = np.zeros(distinct, np.int64)
    _count_holders(numbers, holders)
    _unit_vectors(numbers, sizes, np.log((len(sizes) + 1) / holders), weights)
