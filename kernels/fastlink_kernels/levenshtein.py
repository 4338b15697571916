"""Levenshtein matrices: Myers' bit-parallel algorithm, with one string in each of 32 lanes.

A lane holds 16 characters, and a longer string takes several words. Two words advance together. Of more, each
runs over the whole of the other string with its state in registers, and hands the next word its carries.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.core.codegen import get_host_cpu_features

from fastlink_kernels.jit import Array, Number, inlined, kernel
from fastlink_kernels.lanes import LANE_BITS, LANES, load, popcount, splat, store

State = tuple[Any, Any, Any, Any]  # the vertical deltas, up and down, of a low word and a high one

LONGEST = 2**LANE_BITS - 1
_MOST_WIPED = 1024  # masks that are quicker to wipe whole than to undo character by character
_ABREAST = 4 if "+avx512bw" in get_host_cpu_features() else 2  # rows whose states fit the registers
_ROWS_AT_ONCE, _SORTED_LENGTHS = 512, 2 * LANE_BITS + 3


class Strings(NamedTuple):
    """Strings laid end to end. Symbols below 128 are ASCII; other characters are numbered from 128."""

    symbols: Array  # uint32
    starts: Array  # int64, one more than the strings
    alphabet: int


class EditSpace(NamedTuple):
    masks: Array  # [word * alphabet + symbol, lane]: where the lane's string has the symbol; zero at rest
    live: Array  # [word, lane]: the bits that stand for a character
    carries: Array  # [position, 2 * lane]: the horizontal deltas that left the word before
    order: Array  # the rows in hand by length, each as its number, its start in the symbols and its length
    places: Array  # for sorting them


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
        np.zeros((_ROWS_AT_ONCE, 3), np.uint64),
        np.zeros(_SORTED_LENGTHS, np.int64),
    )


def levenshtein_matrix(strings: Strings, rows: Array, columns: Array) -> Array:
    """The distance from each string numbered in `rows` to each one numbered in `columns`."""
    out = aligned(len(rows), -(-len(columns) // LANES) * LANES, np.uint16)
    fill_edits(strings, rows.astype(np.uint32), columns.astype(np.uint32), edit_space(strings), out)
    return out[:, : len(columns)]


@inlined
def _advance(equal: Any, up: Any, down: Any, carry_flat: Any, carry_down: Any) -> tuple[Any, Any, Any, Any]:
    """Move one character on: the new vertical deltas, and the horizontal ones before their shift.

    Those are kept as where they do not rise, so that the first word's carries are both zero.
    """
    equal = equal | carry_down
    diagonal = (((equal & up) + up) ^ up) | equal | down
    flat, falls = (diagonal | up) & (down ^ splat(0xFFFF)), diagonal & up
    shifted = (flat + flat) | carry_flat
    up = (falls + falls) | carry_down | (shifted & (diagonal ^ splat(0xFFFF)))
    return up, diagonal & (shifted ^ splat(0xFFFF)), flat, falls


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
def _clear_masks(strings: Strings, group: Array, words: int, space: EditSpace) -> None:
    if words * strings.alphabet > _MOST_WIPED:
        _toggle_masks(strings, group, space)
        return
    for row in range(words * strings.alphabet):
        store(space.masks, row, 0, splat(0))
    for word in range(words):
        store(space.live, word, 0, splat(0))


@inlined
def _distances(up: Any, down: Any, live: Array, word: int) -> Any:
    """What one word's vertical deltas add to the length of the other string."""
    return popcount(up & load(live, word, 0)) - popcount(down & load(live, word, 0))


@inlined
def _step(state: State, symbol: Number, wide: bool, alphabet: int, masks: Array) -> State:
    """One character on, for one word or for two, whose carries need not leave the registers."""
    up, down, high_up, high_down = state
    up, down, flat, falls = _advance(load(masks, symbol, 0), up, down, splat(0), splat(0))
    if wide:
        equal, top = load(masks, alphabet + symbol, 0), splat(LANE_BITS - 1)
        high_up, high_down, _, _ = _advance(equal, high_up, high_down, flat >> top, falls >> top)
    return up, down, high_up, high_down


@inlined
def _total(state: State, length: int, wide: bool, live: Array) -> Any:
    low = splat(length) + _distances(state[0], state[1], live, 0)
    return low + _distances(state[2], state[3], live, 1) if wide else low


@inlined
def _few_words(strings: Strings, count: int, wide: bool, left: int, space: EditSpace, out: Array) -> None:
    """Several rows of one length at once, since each step of a row has to wait for the step before."""
    order, symbols, alphabet, k = space.order, strings.symbols, strings.alphabet, 0
    while k < count:
        length, last = order[k, 2], k
        while last < min(k + _ABREAST - 1, count - 1) and order[last + 1, 2] == length:
            last += 1
        w, x, y, z = order[k], order[min(k + 1, last)], order[min(k + 2, last)], order[last]
        of_w = of_x = of_y = of_z = splat(0xFFFF), splat(0), splat(0xFFFF), splat(0)
        for at in range(length):
            of_w = _step(of_w, symbols[w[1] + at], wide, alphabet, space.masks)
            if _ABREAST > 2:
                of_x = _step(of_x, symbols[x[1] + at], wide, alphabet, space.masks)
                of_y = _step(of_y, symbols[y[1] + at], wide, alphabet, space.masks)
            of_z = _step(of_z, symbols[z[1] + at], wide, alphabet, space.masks)
        for row, state in ((w[0], of_w), (z[0], of_z), (x[0], of_x), (y[0], of_y))[:_ABREAST]:
            store(out, row, left, _total(state, length, wide, space.live))
        k = last + 1


@inlined
def _many_words(text: Array, alphabet: int, words: int, space: EditSpace) -> Any:
    carries, top = space.carries, splat(LANE_BITS - 1)
    for at in range(len(text)):
        store(carries, at, 0, splat(0))
        store(carries, at, LANES, splat(0))
    distance = splat(len(text))
    for word in range(words):
        up, down = splat(0xFFFF), splat(0)
        for at in range(len(text)):
            equal = load(space.masks, word * alphabet + text[at], 0)
            up, down, flat, falls = _advance(equal, up, down, load(carries, at, 0), load(carries, at, LANES))
            store(carries, at, 0, flat >> top)
            store(carries, at, LANES, falls >> top)
        distance = distance + _distances(up, down, space.live, word)
    return distance


@inlined
def _by_length(strings: Strings, rows: Array, first: int, space: EditSpace) -> None:
    """Loops of one length then follow each other, and the processor can foresee where they end."""
    places = space.places
    for length in range(len(places)):
        places[length] = 0
    for row in rows:
        places[min(strings.starts[row + 1] - strings.starts[row] + 1, len(places) - 1)] += 1
    for length in range(1, len(places)):
        places[length] += places[length - 1]
    for k in range(len(rows)):
        start, stop = strings.starts[rows[k]], strings.starts[rows[k] + 1]
        length = min(stop - start, len(places) - 2)
        line = space.order[places[length]]
        line[0], line[1], line[2] = first + k, start, stop - start
        places[length] += 1


@kernel
def fill_edits(strings: Strings, rows: Array, columns: Array, space: EditSpace, out: Array) -> None:
    """Write the distances to `out`, whose rows must have room for whole groups of 32 columns."""
    symbols, order = strings.symbols, space.order
    for top in range(0, len(rows), len(order)):
        count = min(len(rows) - top, len(order))
        _by_length(strings, rows[top : top + count], top, space)
        for left in range(0, len(columns), LANES):
            group = columns[left : left + LANES]
            words = _toggle_masks(strings, group, space)
            # Two calls with constants, so that each is compiled without the branch.
            if words <= 1:
                _few_words(strings, count, False, left, space, out)
            elif words == 2:
                _few_words(strings, count, True, left, space, out)
            else:
                for k in range(count):
                    text = symbols[order[k, 1] : order[k, 1] + order[k, 2]]
                    store(out, order[k, 0], left, _many_words(text, strings.alphabet, words, space))
            _clear_masks(strings, group, words, space)
