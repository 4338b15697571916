"""Levenshtein matrices: Myers' bit-parallel algorithm, with one string in each of 32 lanes.

A lane holds 16 characters. A longer string takes several words, each of which runs over the whole of the
other string with its state in registers, and hands the next word its carries.
"""

from typing import Any, NamedTuple

import numpy as np

from fastlink_kernels.jit import Array, inlined, kernel
from fastlink_kernels.lanes import LANE_BITS, LANES, load, popcount, splat, store

LONGEST = 2**LANE_BITS - 1


class Strings(NamedTuple):
    """Strings laid end to end. Symbols below 128 are ASCII; other characters are numbered from 128."""

    symbols: Array  # uint32
    starts: Array  # int64, one more than the strings
    alphabet: int


class EditSpace(NamedTuple):
    masks: Array  # [word * alphabet + symbol, lane]: where the lane's string has the symbol; zero at rest
    live: Array  # [word, lane]: the bits that stand for a character
    carries: Array  # [position, 2 * lane]: the horizontal deltas that left the word before


def pack(code_points: Array, lengths: Array) -> Strings:
    """Number the characters densely, so that the match masks stay small in any script."""
    symbols = code_points.astype(np.uint32)
    beyond_ascii = symbols >= 128
    characters, numbers = np.unique(symbols[beyond_ascii], return_inverse=True)
    symbols[beyond_ascii] = 128 + numbers
    return Strings(symbols, np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]), 128 + len(characters))


def aligned(rows: int, columns: int, dtype: type) -> Array:
    """A matrix of zeros that starts on a cache line, so that no vector straddles two."""
    size = rows * columns * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(rows, columns)


def edit_space(strings: Strings) -> EditSpace:
    longest = int(np.diff(strings.starts).max(initial=1))
    if longest > LONGEST:
        raise ValueError(f"a distance must fit a lane, so a string may have {LONGEST} characters at most")
    words = -(-longest // LANE_BITS)
    return EditSpace(
        aligned(words * strings.alphabet, LANES, np.uint16),
        aligned(words, LANES, np.uint16),
        aligned(longest, 2 * LANES, np.uint16),
    )


def levenshtein_matrix(strings: Strings, rows: Array, columns: Array) -> Array:
    """The distance from each string numbered in `rows` to each one numbered in `columns`."""
    out = aligned(len(rows), -(-len(columns) // LANES) * LANES, np.uint16)
    fill_edits(strings, rows.astype(np.uint32), columns.astype(np.uint32), edit_space(strings), out)
    return out[:, : len(columns)]


@inlined
def _advance(equal: Any, up: Any, down: Any, carry_up: Any, carry_down: Any) -> tuple[Any, Any, Any, Any]:
    """Move one character on: the new vertical deltas, and the horizontal ones before their shift."""
    ones = splat(0xFFFF)
    vertical = equal | down
    equal = equal | carry_down
    horizontal = (((equal & up) + up) ^ up) | equal
    rises = down | ((horizontal | up) ^ ones)
    falls = up & horizontal
    shifted = (rises + rises) | carry_up
    return (falls + falls) | carry_down | ((vertical | shifted) ^ ones), shifted & vertical, rises, falls


@inlined
def _toggle_masks(strings: Strings, group: Array, space: EditSpace) -> int:
    """Set the masks of up to 32 strings, or clear them again. Returns the words that they take."""
    longest = 0
    for lane in range(len(group)):
        start = strings.starts[group[lane]]
        length = strings.starts[group[lane] + 1] - start
        longest = max(longest, length)
        for at in range(length):
            row = (at // LANE_BITS) * strings.alphabet + strings.symbols[np.uint64(start + at)]
            space.masks[np.uint64(row), lane] ^= 1 << (at % LANE_BITS)
        for word in range((length + LANE_BITS - 1) // LANE_BITS):
            space.live[word, lane] ^= (1 << min(length - word * LANE_BITS, LANE_BITS)) - 1
    return (longest + LANE_BITS - 1) // LANE_BITS


@inlined
def _one_word(symbols: Array, start: int, stop: int, space: EditSpace) -> Any:
    up, down = splat(0xFFFF), splat(0)
    for at in range(start, stop):
        equal = load(space.masks, symbols[np.uint64(at)], 0)
        up, down, _, _ = _advance(equal, up, down, splat(1), splat(0))
    live = load(space.live, 0, 0)
    return splat(stop - start) + popcount(up & live) - popcount(down & live)


@inlined
def _many_words(strings: Strings, start: int, stop: int, words: int, space: EditSpace) -> Any:
    carries, top = space.carries, splat(LANE_BITS - 1)
    for at in range(stop - start):
        store(carries, at, 0, splat(1))
        store(carries, at, LANES, splat(0))
    distance = splat(stop - start)
    for word in range(words):
        up, down = splat(0xFFFF), splat(0)
        for at in range(stop - start):
            equal = load(space.masks, word * strings.alphabet + strings.symbols[np.uint64(start + at)], 0)
            up, down, rises, falls = _advance(equal, up, down, load(carries, at, 0), load(carries, at, LANES))
            store(carries, at, 0, rises >> top)
            store(carries, at, LANES, falls >> top)
        live = load(space.live, word, 0)
        distance = distance + popcount(up & live) - popcount(down & live)
    return distance


@kernel
def fill_edits(strings: Strings, rows: Array, columns: Array, space: EditSpace, out: Array) -> None:
    """Write the distances to `out`, whose rows must have room for whole groups of 32 columns."""
    for first in range(0, len(columns), LANES):
        group = columns[first : first + LANES]
        words = _toggle_masks(strings, group, space)
        for row in range(len(rows)):
            start, stop = strings.starts[rows[row]], strings.starts[rows[row] + 1]
            if words <= 1:
                store(out, row, first, _one_word(strings.symbols, start, stop, space))
            else:
                store(out, row, first, _many_words(strings, start, stop, words, space))
        _toggle_masks(strings, group, space)
