"""Two names aligned word by word, in any order, and the level of agreement that follows.

Words are paired greedily, by the closest fate first. Among equals, the words that stand first meet.
"""

from typing import NamedTuple

import numpy as np

from fastlink_kernels.jit import Array, Number, inlined, kernel
from fastlink_kernels.levels import FAR, common_prefix, count_edits
from fastlink_kernels.levenshtein import Strings

FATES = EQUAL, JOINED, MISTYPED, INITIALS, NICKNAME, SHORTENED, LOOSE, SOME_INITIALS, DROPPED = range(9)
MOST_WORDS = 12  # of a name; the last, and the first of the others
MOST_LETTERS = 64  # of a word, that are compared
LISTED = np.uint64(1 << 63)  # the bit of a word that is in some pair of short forms
WEAK = 11  # the level from which on no whole word agrees


class Words(NamedTuple):
    """A field's values as sequences of words. A word's place is its index in `codes`."""

    codes: Array  # uint32
    starts: Array  # int64, one more than the values
    strings: Strings  # [code]
    unspoken: Array  # [code]: whether it could be a run of initials
    letter_sets: Array  # uint64 [code]: a bit for each of its letters, and LISTED
    short_forms: Array  # int64, sorted: the lower code of a pair times 2^32, plus the higher
    exact: bool  # whether only equal words meet, as the items of a list do


class Aligned(NamedTuple):
    """For each pair in turn, the words of its A and then those of its B."""

    places: Array  # int64
    fates: Array  # uint8
    met: Array  # int64: the place of the word that it met, or of the first of several; its own if dropped


@inlined
def _span(words: Words, place: Number) -> slice:
    start, stop = words.strings.starts[words.codes[place]], words.strings.starts[words.codes[place] + 1]
    return slice(start, min(stop, start + MOST_LETTERS))


@inlined
def _count_bits(bits: Number) -> int:
    count = 0
    while bits:
        bits, count = bits & (bits - np.uint64(1)), count + 1
    return count


@inlined
def _listed(words: Words, one: Number, other: Number) -> bool:
    key, low, high = (np.int64(min(one, other)) << 32) + max(one, other), 0, len(words.short_forms)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if words.short_forms[middle] < key else (low, middle)
    return low < len(words.short_forms) and words.short_forms[low] == key


@inlined
def _fate(words: Words, one: Number, other: Number, masks: Array) -> int:
    """Of two words that differ."""
    x, y = words.strings.symbols[_span(words, one)], words.strings.symbols[_span(words, other)]
    longer, shorter, prefix = max(len(x), len(y)), min(len(x), len(y)), common_prefix(x, y)
    if shorter == 1:
        return DROPPED
    # An edit changes two letters at most, so most pairs of words need no counting.
    sets = words.letter_sets[words.codes[one]], words.letter_sets[words.codes[other]]
    near = 5 * _count_bits((sets[0] ^ sets[1]) & ~LISTED) <= 4 * longer + 2
    edits = count_edits(x, y, masks) if prefix or near else longer
    if longer > 3 and (edits == 1 or 9 * edits <= 2 * longer):
        return MISTYPED
    if sets[0] & sets[1] & LISTED and _listed(words, words.codes[one], words.codes[other]):
        return NICKNAME
    contracted = prefix > 0 and edits == longer - shorter and (shorter > 2 or x[-1] == y[-1])
    if prefix == shorter or contracted:
        return SHORTENED
    return LOOSE if 5 * edits <= 2 * longer or prefix >= 4 else DROPPED


@inlined
def _meet(out: Aligned, one: Number, other: Number, fate: int) -> None:
    """`one` keeps the first word that it met."""
    if out.fates[one] == DROPPED:
        out.met[one] = out.places[other]
    out.fates[one] = out.fates[other] = fate
    out.met[other] = out.places[one]


@inlined
def _join(words: Words, whole: int, first: int, stop: int, out: Aligned) -> None:
    """Look for a run of the other name's free words that spells this one."""
    letters = words.strings.symbols[_span(words, out.places[whole])]
    for start in range(first, stop - 1):
        at, end = 0, start
        while end < stop and out.fates[end] == DROPPED and at < len(letters):
            part = words.strings.symbols[_span(words, out.places[end])]
            if common_prefix(letters[at:], part) < len(part):
                break
            at, end = at + len(part), end + 1
        if at == len(letters):
            for part_at in range(start, end):
                _meet(out, whole, part_at, JOINED)
            return


@inlined
def _initials(words: Words, token: int, first: int, stop: int, partly: bool, out: Aligned) -> None:
    """Read a word as the initials of the other name's free words, in their order."""
    letters, found, chosen = words.strings.symbols[_span(words, out.places[token])], 0, 0
    for other in range(first, stop):
        free = found < len(letters) and out.fates[other] == DROPPED
        if free and words.strings.symbols[_span(words, out.places[other])][0] == letters[found]:
            found, chosen = found + 1, chosen | 1 << (other - first)
    if (found and words.unspoken[words.codes[out.places[token]]]) if partly else found == len(letters) > 1:
        for other in range(first, stop):
            if chosen >> (other - first) & 1:
                _meet(out, token, other, INITIALS if found == len(letters) else SOME_INITIALS)


@inlined
def _align(words: Words, bounds: tuple[int, int, int], masks: Array, fates: Array, out: Aligned) -> None:
    first, middle, stop = bounds
    free = stop - first
    for one in range(first, middle):
        for other in range(middle, stop):
            if out.fates[other] == DROPPED and words.codes[out.places[one]] == words.codes[out.places[other]]:
                _meet(out, one, other, EQUAL)
                free -= 2
                break
    if not free or words.exact:
        return
    for word in range(first, stop):
        if out.fates[word] == DROPPED:
            _join(words, word, middle if word < middle else first, stop if word < middle else middle, out)
    found = 0  # a bit for each fate that some two words have
    for one in range(first, middle):
        for other in range(middle, stop):
            both = out.fates[one] == DROPPED and out.fates[other] == DROPPED
            fate = _fate(words, out.places[one], out.places[other], masks) if both else DROPPED
            fates[one - first, other - middle] = fate
            found |= 1 << fate
    for fate in range(MISTYPED, DROPPED):
        if fate in (INITIALS, SOME_INITIALS):
            for word in range(first, stop):
                if out.fates[word] == DROPPED:
                    others = (middle, stop) if word < middle else (first, middle)
                    _initials(words, word, others[0], others[1], fate == SOME_INITIALS, out)
            continue
        for one in range(first, middle if found >> fate & 1 else first):
            for other in range(middle, stop):
                both = out.fates[one] == DROPPED and out.fates[other] == DROPPED
                if both and fates[one - first, other - middle] == fate:
                    _meet(out, one, other, fate)


@inlined
def _level(words: Words, bounds: tuple[int, int, int], out: Aligned) -> int:
    first, middle, stop = bounds
    worst = dropped_a = dropped_b = whole = 0
    for word in range(first, stop):
        fate = out.fates[word]
        if fate == DROPPED:
            dropped_a, dropped_b = dropped_a + (word < middle), dropped_b + (word >= middle)
        else:
            worst = max(worst, fate)
            span = _span(words, out.places[word])
            whole += fate not in (INITIALS, SOME_INITIALS, LOOSE) and span.stop - span.start > 1
    met = max(middle - first - dropped_a, stop - middle - dropped_b)
    if not dropped_a + dropped_b and (whole or met > 1 or worst == LOOSE):
        return 1 if worst <= JOINED else 2 if worst == MISTYPED else 5 if worst == SOME_INITIALS else 3
    if not whole:
        return WEAK if met else FAR
    if not dropped_a or not dropped_b:
        return 7 if met == 1 else 4 if worst <= MISTYPED else 5
    last_a, last_b = out.fates[middle - 1] != DROPPED, out.fates[stop - 1] != DROPPED
    if met == 1:
        return 9 if last_a and last_b else 10
    return 6 if (last_a and out.fates[first] != DROPPED) or (last_b and out.fates[middle] != DROPPED) else 8


@inlined
def _lay_out(words: Words, value: Number, at: int, out: Aligned) -> int:
    for place in range(words.starts[value], words.starts[value + 1]):
        out.places[at], out.fates[at], out.met[at] = place, DROPPED, place
        at += 1
    return at


@kernel
def _align_pairs(
    words: Words, a: Array, b: Array, keep: bool, masks: Array, fates: Array, out: Aligned, levels: Array
) -> None:
    first = 0
    for pair in range(len(levels)):
        middle = _lay_out(words, a[pair], first, out)
        stop = _lay_out(words, b[pair], middle, out)
        _align(words, (first, middle, stop), masks, fates, out)
        levels[pair] = 0 if a[pair] == b[pair] else _level(words, (first, middle, stop), out)
        first = stop if keep else 0


def _run(words: Words, a: Array, b: Array, size: int, keep: bool) -> tuple[Aligned, Array]:
    out = Aligned(np.empty(size, np.int64), np.empty(size, np.uint8), np.empty(size, np.int64))
    levels, fates = np.empty(len(a), np.uint8), np.empty((MOST_WORDS, MOST_WORDS), np.uint8)
    masks = np.zeros(words.strings.alphabet, np.uint64)
    _align_pairs(words, a.astype(np.uint32), b.astype(np.uint32), keep, masks, fates, out, levels)
    return out, levels


def make_words(
    codes: Array, starts: Array, strings: Strings, unspoken: Array, forms: Array, exact: bool
) -> Words:
    """`forms` are the two codes of each pair of short forms, as two rows."""
    bits = np.append(np.uint64(1) << (strings.symbols % 63).astype(np.uint64), np.uint64(0))
    letter_sets = np.bitwise_or.reduceat(bits, strings.starts)[:-1]
    letter_sets[forms] |= LISTED
    low, high = np.sort(forms, axis=0).astype(np.int64)
    return Words(codes, starts, strings, unspoken, letter_sets, np.unique(low << 32 | high), exact)


def word_levels(words: Words, a: Array, b: Array) -> Array:
    """Of pairs of values, none of which is missing. The names of the levels are in fastlink.fields.kinds."""
    return _run(words, a, b, 2 * MOST_WORDS, False)[1]


def align(words: Words, a: Array, b: Array) -> Aligned:
    sizes = np.diff(words.starts)
    return _run(words, a, b, int(sizes[a].sum() + sizes[b].sum()), True)[0]
