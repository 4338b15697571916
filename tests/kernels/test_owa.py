import numpy as np
import pytest

from fastlink_kernels.owa import owa


@pytest.mark.parametrize("shape", [(0, 3), (5, 1), (7, 6), (9000, 3)])
def test_it_is_the_weighted_sum_of_the_values_from_the_largest_down(shape):
    random = np.random.default_rng(0)
    values, weights = random.normal(size=shape).round(1), random.random((shape[1], 2))
    expected = [
        [
            sum(w * x for w, x in zip(of_operator, sorted(row, reverse=True), strict=True))
            for of_operator in weights.T
        ]
        for row in values
    ]
    np.testing.assert_allclose(owa(values, weights), np.reshape(expected, (-1, 2)), atol=1e-12)


@pytest.mark.parametrize(
    ("weights", "special"),
    [
        ([1, 0, 0, 0, 0], np.max),
        ([0, 0, 0, 0, 1], np.min),
        ([0.2] * 5, np.mean),
        ([0, 0, 1, 0, 0], np.median),
    ],
)
def test_special_cases(weights, special):
    values = np.random.default_rng(1).normal(size=(20, 5))
    np.testing.assert_allclose(owa(values, np.array(weights, float)[:, None])[:, 0], special(values, axis=1))
