import numpy as np
import pytest
from scipy.spatial.distance import cdist

from fastlink_kernels.points import affinities, agreements, lifted

LEFT, RIGHT = np.split(np.random.default_rng(0).normal(size=(50, 10)), [13])


@pytest.mark.parametrize("power", [1, 4, 13, 31])
def test_affinities_follow_their_formula(power):
    expected = (1 + cdist(LEFT, RIGHT, "sqeuclidean") / 4) ** -power
    np.testing.assert_allclose(affinities(*lifted(LEFT, RIGHT), 4, power), expected)


def test_the_farthest_points_keep_some_affinity():
    assert (affinities(*lifted(LEFT * 1e30, RIGHT), 4, 24) > 0).all()


def test_agreements_have_a_bit_for_each_axis():
    tolerances = np.linspace(0.2, 2, 10)
    expected = (abs(LEFT[:, None] - RIGHT) <= tolerances) @ 2 ** np.arange(10)
    np.testing.assert_array_equal(agreements(LEFT, RIGHT, tolerances), expected)
