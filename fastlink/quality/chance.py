"""How likely a number of correct links is by luck alone (Nin and Torra, §2.2)."""

import math
from typing import Any

import numpy as np

from fastlink_kernels.jit import Array

SHUFFLES = 9_999
_TERMS = 25  # of a series in 1 / v!, after which a float no longer changes


def log_exactly(hits: int, people: int) -> float:
    """Equation (1), as a logarithm: the probability itself is too small for a float from 178 hits on."""
    if hits == people - 1:  # the last record would have only its own partner left
        return -math.inf
    series = math.fsum((-1) ** v / math.factorial(v) for v in range(min(people - hits, _TERMS) + 1))
    return math.log(series) - math.lgamma(hits + 1)


def log_at_least(hits: int, people: int) -> float:
    """The tail is summed itself, since 1 less the rest would cancel to nothing."""
    if not hits:
        return 0.0
    terms = [log_exactly(more, people) for more in range(hits, min(people, hits + _TERMS) + 1)]
    return float(np.logaddexp.reduce(terms))


def by_formula(hits: int, people: int) -> dict[str, Any]:
    """For two files of the same people."""
    return _figures("formula", log_exactly(hits, people), log_at_least(hits, people))


def by_permutation(guessed: Array, true: Array, records: int) -> dict[str, Any]:
    """For any two files: keep the links, and shuffle who is who among the `records` of B.

    `guessed` and `true` number the records of B, for each true pair whose record of A has a link.
    """
    hits, random = int((guessed == true).sum()), np.random.default_rng(0)
    distinct, which = np.unique(guessed, return_inverse=True)
    lucky = [
        (random.choice(records, len(distinct), replace=False)[which] == true).sum() for _ in range(SHUFFLES)
    ]
    # The run counts as one more shuffle, so that no estimate is 0.
    outcomes = np.array([hits, *lucky])
    return _figures("permutation", math.log((outcomes == hits).mean()), math.log((outcomes >= hits).mean()))


def _figures(test: str, exactly: float, at_least: float) -> dict[str, Any]:
    return {
        "test": test,
        "exactly": math.exp(exactly),
        "at_least": math.exp(at_least),
        "log10_exactly": exactly / math.log(10) if exactly > -math.inf else None,
        "log10_at_least": at_least / math.log(10),
    }
