"""Two names aligned word by word, in any order, and the level of agreement that follows.

Words are paired greedily, by the closest fate first. Among equals, the words that stand first meet.
"""

from typing import NamedTuple

import numpy as np

from fastlink_kernels.jit import Array, Number, inlined, kernel, step
from fastlink_kernels.levels import FAR, common_prefix, count_edits
from fastlink_kernels.levenshtein import Strings
from fastlink_kernels.spellings import Spellings, meet_respelt, stand_for_each_other

FATES = range(10)
EQUAL, RESPELT, JOINED, MISTYPED, INITIALS, NICKNAME, SHORTENED, LOOSE, SOME_INITIALS, DROPPED = FATES
MOST_WORDS = 12  # of a name; the last, and the first of the others
MOST_LETTERS = 64  # of a word, that are compared
WEAK = 11  # the level from which on no whole word agrees


class Words(NamedTuple):
    """A field's values as sequences of words. A word's place is its index in `codes`."""

    codes: Array  # uint32
    starts: Array  # int64, one more than the values
    strings: Strings  # [code]
    unspoken: Array  # [code]: whether it could be a run of initials
    letter_sets: Array  # uint64 [code]: a bit for each of its letters
    spellings: Spellings  # [code]
    exact: bool  # whether only equal words meet, as the items of a list do


class Aligned(NamedTuple):
    """For each pair in turn, the words of its A and then those of its B."""

    places: Array  # int64
    fates: Array  # uint8
    met: Array  # int64: the place of the word that it met, or of the first of several; its own if dropped


@inlined
def _span(strings: Strings, code: Number) -> slice:
    start, stop = strings.starts[code], strings.starts[code + 1]
    return slice(start, min(stop, start + MOST_LETTERS))


@inlined
def _count_bits(bits: Number) -> int:
    count = 0
    while bits:
        bits, count = bits & (bits - np.uint64(1)), count + 1
    return count


@inlined
def _near_respelt(spellings: Spellings, one: Number, other: Number, masks: Array) -> bool:
    """Whether their respellings are one edit apart."""
    if not meet_respelt(spellings, one, other):
        return False
    respelt = spellings.respelt
    x, y = respelt.symbols[_span(respelt, one)], respelt.symbols[_span(respelt, other)]
    return max(len(x), len(y)) > 3 and abs(len(x) - len(y)) < 2 and count_edits(x, y, masks) == 1


@inlined
def _is_particle(words: Words, one: Number, other: Number) -> bool:
    """Whether one is so much the shorter that it is rather a part of the other, as `al` is of `alali`."""
    starts = words.strings.starts
    length, other_length = starts[one + 1] - starts[one], starts[other + 1] - starts[other]
    is_latin = words.spellings.scripts[one if length < other_length else other] == 0
    return is_latin and min(length, other_length) <= 2 and abs(length - other_length) > 1


@inlined
def _code(words: Words, out: Aligned, word: Number) -> Number:
    return words.codes[out.places[word]]


@inlined
def _fate(words: Words, one: Number, other: Number, masks: Array) -> int:
    """Of two words that differ, by their codes."""
    strings = words.strings
    x, y = strings.symbols[_span(strings, one)], strings.symbols[_span(strings, other)]
    longer, shorter, prefix = max(len(x), len(y)), min(len(x), len(y)), common_prefix(x, y)
    if shorter == 1:
        return DROPPED
    # An edit changes two letters at most, so most pairs of words need no counting.
    sets = words.letter_sets[one], words.letter_sets[other]
    near = 5 * _count_bits(sets[0] ^ sets[1]) <= 4 * longer + 2
    edits = count_edits(x, y, masks) if prefix or near else longer
    if longer > 3 and (edits == 1 or 9 * edits <= 2 * longer):
        return MISTYPED
    if stand_for_each_other(words.spellings, one, other):
        return NICKNAME
    contracted = prefix > 0 and edits == longer - shorter and (shorter > 2 or x[-1] == y[-1])
    if prefix == shorter or contracted:
        return SHORTENED
    if 5 * edits <= 2 * longer or prefix >= 4:
        return LOOSE
    return LOOSE if _near_respelt(words.spellings, one, other, masks) else DROPPED


@inlined
def _meet(out: Aligned, one: Number, other: Number, fate: int) -> None:
    """`one` keeps the first word that it met."""
    if out.fates[one] == DROPPED:
        out.met[one] = out.places[other]
    out.fates[one] = out.fates[other] = fate
    out.met[other] = out.places[one]


@step
def _join(
    words: Words, strings: Strings, starts: tuple[int, int], bounds: tuple[int, int, int], out: Aligned
) -> None:
    """Look for runs of free words, from one of each name on, that have the same letters in these strings.

    Where two words are joined, a letter that ends one and starts the next may be written once.
    """
    (one, other), (_, middle, stop), symbols = starts, bounds, strings.symbols
    x, y = _span(strings, _code(words, out, one)), _span(strings, _code(words, out, other))
    at_x, at_y = x.start, y.start
    while at_x < x.stop or at_y < y.stop:
        if at_x == x.stop:
            one += 1
            if one == middle or out.fates[one] != DROPPED:
                return
            x, last = _span(strings, _code(words, out, one)), symbols[at_x - 1]
            at_x = x.start + (symbols[x.start] == last and symbols[at_y] != last)
        elif at_y == y.stop:
            other += 1
            if other == stop or out.fates[other] != DROPPED:
                return
            y, last = _span(strings, _code(words, out, other)), symbols[at_y - 1]
            at_y = y.start + (symbols[y.start] == last and symbols[at_x] != last)
        elif symbols[at_x] != symbols[at_y]:
            return
        else:
            at_x, at_y = at_x + 1, at_y + 1
    further_x, further_y = one - starts[0], other - starts[1]
    for k in range(max(further_x, further_y) + 1 if further_x + further_y else 0):
        word, partner = starts[0] + min(k, further_x), starts[1] + min(k, further_y)
        if further_x > further_y:
            word, partner = partner, word
        _meet(out, word, partner, JOINED)


@inlined
def _initials(words: Words, token: int, first: int, stop: int, partly: bool, out: Aligned) -> None:
    """Read a word as the initials of the other name's free words, in their order."""
    letters, found, chosen = words.strings.symbols[_span(words.strings, _code(words, out, token))], 0, 0
    for other in range(first, stop):
        free = found < len(letters) and out.fates[other] == DROPPED
        if (
            free
            and words.strings.symbols[_span(words.strings, _code(words, out, other))][0] == letters[found]
        ):
            found, chosen = found + 1, chosen | 1 << (other - first)
    if (found and words.unspoken[_code(words, out, token)]) if partly else found == len(letters) > 1:
        for other in range(first, stop):
            if chosen >> (other - first) & 1:
                _meet(out, token, other, INITIALS if found == len(letters) else SOME_INITIALS)


@inlined
def _align(words: Words, bounds: tuple[int, int, int], masks: Array, fates: Array, out: Aligned) -> None:
    first, middle, stop = bounds
    free = stop - first
    for one in range(first, middle):
        for other in range(middle, stop):
            if out.fates[other] == DROPPED and _code(words, out, one) == _code(words, out, other):
                _meet(out, one, other, EQUAL)
                free -= 2
                break
    if not free or words.exact:
        return
    spellings = words.spellings
    for fate in (RESPELT, JOINED):
        for one in range(first, middle):
            for other in range(middle, stop):
                if out.fates[one] != DROPPED or out.fates[other] != DROPPED:
                    continue
                x, y = _code(words, out, one), _code(words, out, other)
                is_respelt = meet_respelt(spellings, x, y)
                if fate == JOINED:
                    _join(words, words.strings, (one, other), bounds, out)
                    if is_respelt and out.fates[one] == DROPPED:
                        _join(words, spellings.respelt, (one, other), bounds, out)
                elif (
                    is_respelt
                    and spellings.sounds[x] == spellings.sounds[y]
                    and not _is_particle(words, x, y)
                ):
                    _meet(out, one, other, RESPELT)
    found = 0  # a bit for each fate that some two words have
    for one in range(first, middle):
        for other in range(middle, stop):
            both = out.fates[one] == DROPPED and out.fates[other] == DROPPED
            fate = _fate(words, _code(words, out, one), _code(words, out, other), masks) if both else DROPPED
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
            letters = words.strings.symbols[_span(words.strings, _code(words, out, word))]
            whole += fate not in (INITIALS, SOME_INITIALS, LOOSE) and len(letters) > 1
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
    first_a, first_b = out.fates[first] != DROPPED, out.fates[middle] != DROPPED
    return 6 if (first_a and last_a) or (first_b and last_b) or (first_a and first_b and met > 2) else 8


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
    masks = np.zeros(max(words.strings.alphabet, words.spellings.respelt.alphabet), np.uint64)
    _align_pairs(words, a.astype(np.uint32), b.astype(np.uint32), keep, masks, fates, out, levels)
    return out, levels


def make_words(
    codes: Array, starts: Array, strings: Strings, unspoken: Array, spellings: Spellings, exact: bool
) -> Words:
    bits = np.append(np.uint64(1) << (strings.symbols % 63).astype(np.uint64), np.uint64(0))
    letter_sets = np.bitwise_or.reduceat(bits, strings.starts)[:-1]
    return Words(codes, starts, strings, unspoken, letter_sets, spellings, exact)


def word_levels(words: Words, a: Array, b: Array) -> Array:
    """Of pairs of values, none of which is missing. The names of the levels are in fastlink.fields.kinds."""
    return _run(words, a, b, 2 * MOST_WORDS, False)[1]


def align(words: Words, a: Array, b: Array) -> Aligned:
    sizes = np.diff(words.starts)
    return _run(words, a, b, int(sizes[a].sum() + sizes[b].sum()), True)[0]
