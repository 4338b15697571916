"""One word of each of many strings of UTF-8, whose words are parted by spaces."""

import numpy as np

from fastlink_kernels.jit import Array, inlined, kernel

FIRST, LAST, LONGEST = range(3)
_SPACE = ord(" ")


@inlined
def _starts_a_character(byte: np.uint8) -> bool:
    return byte & 0xC0 != 0x80


@inlined
def _is_later(data: Array, word: tuple[int, int], other: tuple[int, int]) -> bool:
    """In the alphabet, of two words that are equally long."""
    for at in range(min(word[1] - word[0], other[1] - other[0])):
        if data[word[0] + at] != data[other[0] + at]:
            return data[word[0] + at] > data[other[0] + at]
    return False


@kernel
def _one_word(data: Array, starts: Array, which: int, size: int, out: Array, ends: Array) -> None:
    used = 0
    for string in range(len(starts) - 1):
        start, stop = starts[string], starts[string + 1]
        chosen, most, characters = (start, start), -1, 0
        for at in range(start, stop + 1):
            if at < stop and data[at] != _SPACE:
                characters += _starts_a_character(data[at])
                continue
            is_longest = characters > most or (characters == most and _is_later(data, (start, at), chosen))
            if most < 0 or which == LAST or (which == LONGEST and is_longest):
                chosen, most = (start, at), characters
            start, characters = at + 1, 0
        for at in range(chosen[0], chosen[1]):
            characters += _starts_a_character(data[at])
            if characters <= size:
                out[used], used = data[at], used + 1
        ends[string + 1] = used


def one_word(data: Array, starts: Array, which: int, size: int) -> tuple[Array, Array]:
    """The bytes and the starts of new strings: the first `size` characters of that word of each.

    Of equally long words, the longest is the last in the alphabet, wherever it stands.
    """
    out, ends = np.empty(len(data), np.uint8), np.zeros(len(starts), np.int64)
    _one_word(data.astype(np.uint8), starts, which, size, out, ends)
    return out[: ends[-1]], ends
