"""What a job has learned of some words or values: which sound alike, and which stand for each other."""

from typing import NamedTuple

import numpy as np

from fastlink_kernels.jit import Array, Number, inlined
from fastlink_kernels.levenshtein import Strings


class Spellings(NamedTuple):
    respelt: Strings  # empty for one that is not respelt
    sounds: Array  # uint32: equal where those are; 0 where they are empty
    scripts: Array  # uint8: that from which it was put into Latin letters, or 0
    is_listed: Array  # whether it is in some pair of short forms
    short_forms: Array  # int64, sorted: the lower code of a pair times 2^32, plus the higher


@inlined
def meet_respelt(spellings: Spellings, x: Number, y: Number) -> bool:
    """Whether their respellings may be compared. Two of one foreign script meet only in their own letters."""
    if spellings.sounds[x] == 0 or spellings.sounds[y] == 0:
        return False
    return spellings.scripts[x] == 0 or spellings.scripts[x] != spellings.scripts[y]


@inlined
def stand_for_each_other(spellings: Spellings, x: Number, y: Number) -> bool:
    if not (spellings.is_listed[x] and spellings.is_listed[y]):
        return False
    pairs, key = spellings.short_forms, (np.int64(min(x, y)) << 32) + np.int64(max(x, y))
    low, high = 0, len(pairs)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if pairs[middle] < key else (low, middle)
    return low < len(pairs) and pairs[low] == key


def make_spellings(respelt: Strings, sounds: Array, scripts: Array, forms: Array) -> Spellings:
    """`forms` are the two codes of each pair of short forms, as two rows."""
    is_listed = np.zeros(len(sounds), np.bool_)
    is_listed[forms] = True
    low, high = np.sort(forms, axis=0).astype(np.int64)
    pairs = np.unique(low << 32 | high)
    return Spellings(respelt, sounds.astype(np.uint32), scripts.astype(np.uint8), is_listed, pairs)
