import math
from collections import Counter
from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest

from fastlink.quality.chance import by_formula, by_permutation


@pytest.mark.parametrize("people", range(1, 8))
def test_the_formula_equals_enumeration(people):
    counts = Counter(sum(i == j for i, j in enumerate(order)) for order in permutations(range(people)))
    for hits in range(people + 1):
        chance = by_formula(hits, people)
        assert chance["exactly"] == pytest.approx(counts[hits] / counts.total())
        assert chance["at_least"] == pytest.approx(
            sum(n for r, n in counts.items() if r >= hits) / counts.total()
        )


@pytest.mark.parametrize("hits", [1, 27, 200, 398, 399, 400])
def test_the_far_tail_equals_exact_arithmetic(hits):
    derangements = [1, 0]
    for n in range(2, 401):
        derangements.append((n - 1) * (derangements[-1] + derangements[-2]))
    ways = sum(math.comb(400, r) * derangements[400 - r] for r in range(hits, 401))
    tail = Fraction(ways, math.factorial(400))
    expected = math.log10(tail.numerator) - math.log10(tail.denominator)
    assert by_formula(hits, 400)["log10_at_least"] == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("people", [100, 10**9])
def test_a_row_of_the_papers_table_1_holds_for_any_large_file(people):
    chance = by_formula(10, people)
    assert (chance["exactly"], chance["at_least"]) == pytest.approx((1.01378e-7, 1.11425e-7), rel=1e-5)


def test_the_permutation_test_is_near_enumeration():
    guessed, true = np.array([0, 0, 2, 4]), np.array([0, 1, 2, 3])
    lucky = np.array([(np.array(order)[guessed] == true).sum() for order in permutations(range(5))])
    chance = by_permutation(guessed, true, 5)
    assert chance["at_least"] == pytest.approx((lucky >= 2).mean(), abs=0.01)
    assert chance["exactly"] == pytest.approx((lucky == 2).mean(), abs=0.01)
