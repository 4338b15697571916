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
