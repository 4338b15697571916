"""Two names aligned word by word, slowly."""

import re
from itertools import count, product, takewhile

from fastlink_kernels.alignment import (
    DROPPED,
    EQUAL,
    INITIALS,
    JOINED,
    LOOSE,
    MISTYPED,
    NICKNAME,
    SHORTENED,
    SOME_INITIALS,
)
from tests.reference.edits import edits_with_swaps


def fate_of(x, y, short_forms):
    short, long = sorted((x, y), key=len)
    edits, prefix = (
        edits_with_swaps(x, y),
        max(size for size in range(len(short) + 1) if x[:size] == y[:size]),
    )
    if len(short) == 1:
        return DROPPED
    if len(long) > 3 and edits <= max(1, 2 * len(long) / 9):
        return MISTYPED
    if {x, y} in short_forms:
        return NICKNAME
    contracted = prefix and edits == len(long) - len(short) and (len(short) > 2 or x[-1] == y[-1])
    if long.startswith(short) or contracted:
        return SHORTENED
    return LOOSE if edits <= 0.4 * len(long) or prefix >= 4 else DROPPED


def joinings(words):
    """The ways to write the words as one. A letter that ends one and starts the next may stand once."""
    ways = {words[0]}
    for word in words[1:]:
        ways = {way + word for way in ways} | {way + word[1:] for way in ways if way[-1] == word[0]}
    return ways


def fates(a, b, short_forms=()):
    """Of A's words and then of B's, where nothing is respelt."""
    words, found = [*a, *b], {}
    sides = range(len(a)), range(len(a), len(words))

    def free(side):
        return [at for at in sides[side] if at not in found]

    def meet_by(fate, test):
        for one in free(0):
            other = next((at for at in free(1) if test(words[one], words[at])), None)
            if other is not None:
                found.update({one: fate, other: fate})

    def each_free_word():
        return ((at, free(int(at < len(a)))) for at in range(len(words)) if at not in found)

    meet_by(EQUAL, str.__eq__)

    def runs_from(first, side):
        return takewhile(
            lambda run: set(run) <= set(free(side)), (range(first, end + 1) for end in count(first))
        )

    for one, other in product(*sides):
        joined = (
            (*ours, *theirs)
            for ours in runs_from(one, 0)
            for theirs in runs_from(other, 1)
            if len(ours) + len(theirs) > 2
            and joinings([words[at] for at in ours]) & joinings([words[at] for at in theirs])
        )
        found.update(dict.fromkeys(next(joined, ()), JOINED))
    for fate in range(MISTYPED, DROPPED):
        if fate not in (INITIALS, SOME_INITIALS):
            meet_by(fate, lambda x, y, fate=fate: fate_of(x, y, short_forms) == fate)
            continue
        for token, others in each_free_word():
            letters, chosen = words[token], []
            for at in others:
                chosen += [at] * (letters[len(chosen) :][:1] == words[at][0])
            whole = len(chosen) == len(letters)
            unspoken = re.fullmatch(r"..?|.[^aeiouy]{2,4}", letters)
            if (whole and len(chosen) > 1) if fate == INITIALS else (chosen and unspoken):
                found.update(dict.fromkeys((token, *chosen), INITIALS if whole else SOME_INITIALS))
    return [found.get(at, DROPPED) for at in range(len(words))]
