"""Graded agreement of two values: one ladder of levels for each kind of field.

Level 0 is equality on every ladder. The names of the levels are in fastlink.fields.kinds.
"""

import math
from typing import NamedTuple

import numpy as np

from fastlink_kernels.jit import Array, Number, inlined, kernel, step
from fastlink_kernels.levenshtein import Strings
from fastlink_kernels.spellings import Spellings, meet_respelt, stand_for_each_other
from fastlink_kernels.tiles import Terms

NAME, TEXT, CATEGORY, NUMBER, DATE, IDENTIFIER, POINT = range(7)
FAR, SWAPPED, MOVED, MISSING = 12, 13, 14, 15
LEVELS = UNGRADED = 16
CLOSE_NAME, UNLIKE_NAME = 5, 10  # the last level that passes for one name, and the first that does not
DISTANCE_GRADES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.78, 0.85, 0.92, 0.97)
METRE_GRADES = (10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0, 10_000.0, 30_000.0)
POINT_UNITS = 100_000  # in a degree

_METRES_IN_A_DEGREE = 111_195
_SHORT_FORM = 4  # the level of two names that stand for each other
_MINUS = ord("-")
_SPACE, _ZERO = ord(" "), ord("0")
_HEAD = 64  # characters of a name or an identifier that edits are counted on


class Vocabulary(NamedTuple):
    """Arrays over values hold the fields' values one field after another, from `first[field]` on."""

    first: Array
    kinds: Array  # [field]
    strings: Strings
    terms: Terms
    numbers: Array  # [value]: in units of the field's step; NaN if it is not a number
    hashes: Array  # [value]: equal for equal text, whatever the field
    bearers: Array  # [value]: the records that have it
    spellings: Spellings
    tables: Array  # uint8: the levels of all pairs of values, for the fields that have few
    table_starts: Array  # [field]; -1 if it has no table
    siblings: Array  # rows of two fields whose values can end up in each other's place


class _Space(NamedTuple):
    """Of the first value of the pair in hand; zero at rest."""

    masks: Array  # [symbol]: where it has this one
    weights: Array  # [term]


@inlined
def _head(starts: Array, value: Number) -> slice:
    return slice(starts[value], min(starts[value + 1], starts[value] + _HEAD))


@step
def count_edits(x: Array, y: Array, masks: Array) -> int:
    """Insertions, deletions, replacements and swaps of neighbours, by Hyyrö's bit-parallel algorithm."""
    one = np.uint64(1)
    for at in range(len(x)):
        masks[x[at]] |= one << np.uint64(at)
    up, down, diagonal, before = ~np.uint64(0), np.uint64(0), np.uint64(0), np.uint64(0)
    distance, last = len(x), np.uint64(len(x) - 1)
    for symbol in y:
        equal = masks[symbol]
        swapped = ((~diagonal & equal) << one) & before
        diagonal = (((equal & up) + up) ^ up) | equal | down | swapped
        rises, falls = down | ~(diagonal | up), diagonal & up
        distance += int(np.int64((rises >> last) & one) - np.int64((falls >> last) & one))
        rises = (rises << one) | one
        up, down, before = (falls << one) | ~(diagonal | rises), rises & diagonal, equal
    for symbol in x:
        masks[symbol] = 0
    return distance


@inlined
def common_prefix(x: Array, y: Array) -> int:
    same = 0
    while same < len(x) and same < len(y) and x[same] == y[same]:
        same += 1
    return same


@inlined
def _word_end(text: Array, start: int) -> int:
    while start < len(text) and text[start] != _SPACE:
        start += 1
    return start


@step
def _words_found(x: Array, y: Array) -> tuple[int, int, int]:
    """The words of x, how many of them y has whole, and how many it has whole or as an initial."""
    words = whole = partly = start = 0
    while start < len(x):
        word = x[start : _word_end(x, start)]
        other, same, initial = 0, False, False
        while other < len(y):
            rival = y[other : _word_end(y, other)]
            shared = common_prefix(word, rival)
            same |= shared == len(word) == len(rival) and shared > 1
            initial |= shared == 1 and min(len(word), len(rival)) == 1
            other += len(rival) + 1
        words, whole, partly = words + 1, whole + same, partly + (same or initial)
        start += len(word) + 1
    return words, whole, partly


@step
def _name_level(x: Array, y: Array, masks: Array) -> int:
    edits, longer, shorter = count_edits(x, y, masks), max(len(x), len(y)), min(len(x), len(y))
    share, prefix = edits / longer, common_prefix(x, y)
    if share <= 0.26:
        return 1 + (share > 0.15) + (share > 0.2)
    if prefix == shorter:
        return 4 if shorter > 1 else 5
    if _word_end(x, 0) < len(x) or _word_end(y, 0) < len(y):
        words_x, whole_x, found_x = _words_found(x, y)
        words_y, whole_y, found_y = _words_found(y, x)
        whole = min(whole_x, whole_y)  # GARCIA GARCIA shares one word with GARCIA LOPEZ, not two
        if whole >= max(words_x, words_y):
            return 1
        if whole and min(found_x, found_y) >= min(words_x, words_y):
            return 4
        if whole:
            return 6
    if share <= 0.34 or prefix >= 4:
        return 7
    if share <= 0.43 or (prefix and edits == longer - shorter):  # the second is a contraction, such as WM
        return 8
    if share <= 0.5 or prefix == 3:
        return 9
    if prefix:
        return UNLIKE_NAME
    return 11 if share <= 0.7 else FAR


@inlined
def _text_level(terms: Terms, x: Number, y: Number, weights: Array) -> int:
    distance, of_x = 1.0, range(np.uint64(terms.starts[x]), np.uint64(terms.starts[x + 1]))
    for at in of_x:
        weights[terms.numbers[at]] = terms.weights[at]
    for at in range(np.uint64(terms.starts[y]), np.uint64(terms.starts[y + 1])):
        distance -= terms.weights[at] * weights[terms.numbers[at]]
    for at in of_x:
        weights[terms.numbers[at]] = 0
    level = 1
    for grade in DISTANCE_GRADES:
        level += distance > grade
    return level


@inlined
def _number_level(gap: Number, edits: int, digits: int) -> int:
    size = abs(gap)
    if size <= 2:
        return (1 if size <= 1 else 3) + (gap < 0)
    if size <= 5:
        return 5 if size <= 3 else 6
    if size <= 10:
        return 7 if edits == 1 else 8
    if edits == 1:
        return 9
    if size <= 20:
        return 10
    return 11 if 2 * edits <= digits else FAR


@inlined
def _date_parts(text: Array) -> tuple[int, int, int]:
    packed = 0
    for symbol in text:
        packed = 10 * packed + int(symbol) - _ZERO
    return packed // 10000, packed // 100 % 100, packed % 100


@inlined
def _date_level(x: Array, y: Array, edits: int) -> int:
    """Dates are YYYYMMDD, with zeros for what is not known."""
    if len(x) != 8 or len(y) != 8:
        return 4 if edits == 1 else FAR
    (year, month, day), (other_year, other_month, other_day) = _date_parts(x), _date_parts(y)
    years_apart = abs(year - other_year)
    if years_apart == 0 and month * other_month == 0:
        return 2
    if years_apart == 0 and month == other_month and day * other_day == 0:
        return 1
    if years_apart == 0 and month == other_day and day == other_month:
        return 3
    same_birthday = month == other_month and day == other_day and day > 0 and month * day != 1
    if same_birthday and years_apart <= 2:
        return 5
    if edits == 1 and day * other_day > 0 and (month * day != 1 or other_month * other_day != 1):
        return 4
    if same_birthday:
        return 6
    if years_apart > 0:
        return 11 if years_apart <= 2 else FAR
    if month * day == 1 or other_month * other_day == 1:  # 1 January often stands for a day not known
        return 9
    return 7 if month == other_month else 8 if day == other_day else 10


@inlined
def _degrees(text: Array) -> float:
    """From a sign and digits, of which five are decimals."""
    units = 0
    for symbol in text:
        units = 10 * units + int(symbol) - _ZERO if symbol >= _ZERO else units
    return (-units if text[0] == _MINUS else units) / POINT_UNITS


@inlined
def _point_level(x: Array, y: Array) -> int:
    """Over the distances that count, the earth is as good as flat."""
    middle = len(x) // 2
    latitude, other_latitude = _degrees(x[:middle]), _degrees(y[:middle])
    east = abs(_degrees(x[middle + 1 :]) - _degrees(y[middle + 1 :]))
    east = min(east, 360 - east) * math.cos(math.radians((latitude + other_latitude) / 2))
    metres, level = _METRES_IN_A_DEGREE * math.sqrt(east**2 + (latitude - other_latitude) ** 2), 1
    for grade in METRE_GRADES:
        level += metres > grade
    return FAR if level > len(METRE_GRADES) else level


@step
def _level(vocabulary: Vocabulary, kind: int, x: Number, y: Number, space: _Space) -> int:
    """The level of two values that are known and differ."""
    level, spellings = _level_as_written(vocabulary, kind, x, y, space), vocabulary.spellings
    if level > 1 and meet_respelt(spellings, x, y):
        if spellings.sounds[x] == spellings.sounds[y]:
            return 1
        if kind == NAME and spellings.scripts[x] != spellings.scripts[y]:
            symbols, starts, _ = spellings.respelt
            level = _name_level(symbols[_head(starts, x)], symbols[_head(starts, y)], space.masks)
    if stand_for_each_other(spellings, x, y):
        return min(level, _SHORT_FORM if kind == NAME else 1)
    return level


@inlined
def _level_as_written(vocabulary: Vocabulary, kind: int, x: Number, y: Number, space: _Space) -> int:
    if kind == TEXT:
        return _text_level(vocabulary.terms, x, y, space.weights)
    (symbols, starts, _), masks = vocabulary.strings, space.masks
    left, right = symbols[_head(starts, x)], symbols[_head(starts, y)]
    if kind == NAME:
        return _name_level(left, right, masks)
    if kind == POINT:
        return _point_level(left, right)
    edits, longer = count_edits(left, right, masks), max(len(left), len(right))
    if kind == NUMBER:
        return _number_level(vocabulary.numbers[x] - vocabulary.numbers[y], edits, longer)
    if kind == DATE:
        return _date_level(left, right, edits)
    if kind == CATEGORY:
        return 1 if edits <= 1 and longer >= 3 else FAR
    if 2 * edits > longer:
        return FAR
    return min(max(edits, 1), 3)


@inlined
def _cross(
    vocabulary: Vocabulary, one: int, other: int, a: Array, b: Array, space: _Space, out: Array
) -> None:
    """Look for values in each other's place. A swap is one event, so its second field counts as missing."""
    first, hashes, kind = vocabulary.first, vocabulary.hashes, vocabulary.kinds[one]
    x, y = first[one] + a[one], first[one] + b[one]
    other_x, other_y = first[other] + a[other], first[other] + b[other]
    forth, back = a[one] > 0 and hashes[x] == hashes[other_y], b[one] > 0 and hashes[other_x] == hashes[y]
    if not (forth or back) or out[one] in (0, SWAPPED) or out[other] in (0, SWAPPED):
        return
    # The value that both have, in either field, and the two that are left.
    in_one, in_other, left, right = (x, other_y, other_x, y) if forth else (y, other_x, x, other_y)
    both_differ = UNLIKE_NAME <= out[one] <= FAR and UNLIKE_NAME <= out[other] <= FAR
    rest = _level(vocabulary, kind, left, right, space) if kind == NAME and both_differ else MISSING
    if (forth and back) or rest <= CLOSE_NAME:
        out[one], out[other] = SWAPPED, MISSING
    elif kind in (NAME, TEXT):
        if UNLIKE_NAME < out[one] <= FAR and UNLIKE_NAME < out[other] <= FAR:
            # A surname that stands for the given name is still a surname, which housemates share.
            is_of_one = vocabulary.bearers[in_one] >= vocabulary.bearers[in_other]
            out[one], out[other] = (MOVED, rest) if is_of_one else (rest, MOVED)
        elif UNLIKE_NAME < out[one] <= FAR:
            out[one] = MOVED
        elif UNLIKE_NAME < out[other] <= FAR:
            out[other] = MOVED


@kernel
def _pair_levels(vocabulary: Vocabulary, codes_a: Array, codes_b: Array, space: _Space, out: Array) -> None:
    for pair in range(len(out)):
        a, b, levels = codes_a[pair], codes_b[pair], out[pair]
        for field in range(len(levels)):
            first = vocabulary.first[field]
            if levels[field] != UNGRADED:
                continue
            if vocabulary.table_starts[field] >= 0:
                size = vocabulary.first[field + 1] - first
                levels[field] = vocabulary.tables[vocabulary.table_starts[field] + a[field] * size + b[field]]
            elif a[field] == 0 or b[field] == 0:
                levels[field] = MISSING
            elif a[field] == b[field]:
                levels[field] = 0
            else:
                levels[field] = _level(
                    vocabulary, vocabulary.kinds[field], first + a[field], first + b[field], space
                )
        for k in range(len(vocabulary.siblings)):
            _cross(vocabulary, vocabulary.siblings[k, 0], vocabulary.siblings[k, 1], a, b, space, levels)


def pair_levels(vocabulary: Vocabulary, codes_a: Array, codes_b: Array, known: Array | None = None) -> Array:
    """[pair, field]: the levels, from each pair's two rows of codes. It fills the UNGRADED of `known`."""
    out = np.full(codes_a.shape, UNGRADED, np.uint8) if known is None else known
    alphabet = max(vocabulary.strings.alphabet, vocabulary.spellings.respelt.alphabet)
    space = _Space(np.zeros(alphabet, np.uint64), np.zeros(vocabulary.terms.distinct, np.float32))
    _pair_levels(vocabulary, codes_a, codes_b, space, out)
    return out


@kernel
def _pair_edits(strings: Strings, a: Array, b: Array, masks: Array, out: Array) -> None:
    symbols, starts, _ = strings
    for pair in range(len(out)):
        out[pair] = count_edits(symbols[_head(starts, a[pair])], symbols[_head(starts, b[pair])], masks)


def pair_edits(strings: Strings, a: Array, b: Array) -> Array:
    """The edits between these pairs of strings, none of which is empty."""
    out = np.empty(len(a), np.uint8)
    _pair_edits(strings, a.astype(np.uint32), b.astype(np.uint32), np.zeros(strings.alphabet, np.uint64), out)
    return out
