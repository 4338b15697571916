import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from fastlink_kernels.assignment import best_matching
from tests.reference.matching import greatest_gain, is_one_to_one


@given(st.dictionaries(st.tuples(st.integers(0, 4), st.integers(0, 4)), st.integers(-3, 9), max_size=18))
def test_against_brute_force(gain_of):
    table = np.array([(*pair, gain) for pair, gain in sorted(gain_of.items())], np.int64).reshape(-1, 3)
    rows, columns, gains = table.T
    chosen = best_matching(rows, columns, gains)
    assert is_one_to_one(rows[chosen], columns[chosen])
    assert gains[chosen].sum() == greatest_gain(rows, columns, gains)
    assert (gains[chosen] > 0).all()


@pytest.mark.parametrize("shape", [(60, 60), (90, 40), (40, 90)])
@pytest.mark.parametrize("density", [0.03, 0.2, 1])
@pytest.mark.parametrize("decimals", [0, 9], ids=["many ties", "no ties"])
def test_against_scipy(shape, density, decimals):
    rng = np.random.default_rng(0)
    for _ in range(10):
        matrix = rng.normal(2, 2, shape).round(decimals) * (rng.random(shape) < density)
        rows, columns = np.nonzero(matrix)
        chosen = best_matching(rows, columns, matrix[rows, columns])
        assert is_one_to_one(rows[chosen], columns[chosen])
        best = matrix.clip(0)[linear_sum_assignment(matrix.clip(0), maximize=True)].sum()
        assert matrix[rows, columns][chosen].sum() == pytest.approx(best)
