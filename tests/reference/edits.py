"""The textbook edit distance."""

from functools import cache


@cache
def levenshtein(one, other):
    above = list(range(len(other) + 1))
    for i, x in enumerate(one, 1):
        row = [i]
        for j, y in enumerate(other, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (x != y)))
        above = row
    return above[-1]


def relative_edits(one, other):
    return levenshtein(one, other) / max(len(one), len(other), 1)


@cache
def edits_with_swaps(one, other):
    """Swapping two neighbours is one edit too, and no stretch is edited twice."""
    if not one or not other:
        return len(one + other)
    ways = [
        edits_with_swaps(one[1:], other) + 1,
        edits_with_swaps(one, other[1:]) + 1,
        edits_with_swaps(one[1:], other[1:]) + (one[0] != other[0]),
    ]
    if min(len(one), len(other)) > 1 and one[:2] == other[:2][::-1]:
        ways.append(edits_with_swaps(one[2:], other[2:]) + 1)
    return min(ways)
