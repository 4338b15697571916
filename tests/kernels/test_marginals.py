import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastlink.fields.pairs import Pairs
from fastlink.job.relations import ONE_TO_ONE
from fastlink.model.fieldwise.rivals import Rivals
from fastlink_kernels.marginals import MOST_EXACT, Messages, propagate
from tests.reference.matching import pair_probabilities

_CELLS = st.tuples(st.integers(0, 4), st.integers(0, 4))


def probabilities(log_weights):
    a, b = np.array(sorted(log_weights), np.uint32).T
    logs = np.array([log_weights[pair] for pair in sorted(log_weights)], np.float64)
    return Rivals(Pairs(a, b), ONE_TO_ONE).probabilities(logs, final=True), a, b, np.exp(logs)


@given(st.dictionaries(_CELLS, st.floats(-12, 38), min_size=1, max_size=14))
def test_small_components_agree_with_all_matchings(log_weights):
    found, *pairs = probabilities(log_weights)
    assert found == pytest.approx(pair_probabilities(*pairs), abs=2e-3)


@pytest.mark.parametrize(
    "log_weights",
    [
        {(0, 0): 20, (0, 1): 20, (1, 0): 20, (1, 1): 19},
        {(0, 0): 28, (1, 0): 28, (0, 1): 2},
        {(0, 0): 38, (0, 1): 1},
    ],
    ids=["twins against twins", "a light pair that frees a heavy one", "one overwhelming pair"],
)
def test_the_cases_that_trip_approximations(log_weights):
    found, *pairs = probabilities(log_weights)
    assert found == pytest.approx(pair_probabilities(*pairs), abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_propagation_alone_is_exact_on_a_chain(seed):
    a, b = np.arange(1, 13, dtype=np.uint32) // 2, np.arange(12, dtype=np.uint32) // 2
    weights, found = np.exp(np.random.default_rng(seed).uniform(-3, 30, 12)), np.zeros(12)
    propagate(a, b, weights, Messages(np.ones(12), np.zeros(12), np.zeros((6, 2))), 100, found)
    assert found == pytest.approx(pair_probabilities(a, b, weights), abs=1e-5)


@pytest.mark.parametrize("size", [MOST_EXACT, MOST_EXACT + 4])
def test_huge_equal_weights_share_each_record_evenly(size):
    found, *_ = probabilities({(a, b): 600 for a in range(size) for b in range(size)})
    assert found == pytest.approx(1 / size, rel=0.01)
