import math

import numpy as np
import pytest

from fastlink.verbs.reidentify.representatives import owa_weights, ranged, representatives, standardised

VALUES = np.random.default_rng(0).normal(3, 2, (12, 5))
FAMILIES = {
    "q1": [lambda x, k=k: x ** (k / 5) for k in range(1, 11)],
    "q2": [lambda x, k=k: 1 / (1 + math.exp((k / 10 - x) * 10)) for k in range(10)],
    "q3": [lambda x, k=k: 0 if x <= k / 10 else 1 for k in range(10)],
}


@pytest.mark.parametrize("quantifier", FAMILIES)
@pytest.mark.parametrize(("scaling", "scale"), [("ranging", ranged), ("standardisation", standardised)])
def test_they_follow_definition_2(quantifier, scaling, scale):
    expected = [
        [
            sum((q(i / 5) - q((i - 1) / 5)) * x for i, x in enumerate(sorted(row, reverse=True), 1))
            for q in FAMILIES[quantifier]
        ]
        for row in scale(VALUES)
    ]
    np.testing.assert_allclose(representatives(VALUES, scaling, quantifier), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("quantifier", "place", "special"), [("q3", 0, np.max), ("q3", 9, np.min), ("q1", 4, np.mean)]
)
def test_the_families_hold_the_maximum_the_minimum_and_the_mean(quantifier, place, special):
    found = representatives(VALUES, "ranging", quantifier)[:, place]
    np.testing.assert_allclose(found, special(ranged(VALUES), axis=1))


def test_q3_steps_just_after_alpha():
    np.testing.assert_array_equal(owa_weights("q3", 10), np.eye(10))


def test_scalings():
    values = np.array([[1.0], [3.0], [3.0], [9.0]])
    assert ranged(values).ravel().tolist() == [0, 0.25, 0.25, 1]
    np.testing.assert_allclose(standardised(values).ravel(), np.array([-3, -1, -1, 5]) / 3)
