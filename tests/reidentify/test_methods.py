import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from fastlink.verbs.reidentify import pairing
from fastlink.verbs.reidentify.coupling import Coupling
from fastlink.verbs.reidentify.paper import fit_agreement, link_by_index, link_nearest
from fastlink.verbs.reidentify.refined import shared_space


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(pairing, "_TILE_PAIRS", 100)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("shape", [(30, 30), (12, 40), (40, 12)])
def test_a_small_assignment_is_the_best(random, shape):
    scores = random.random(shape)
    found = pairing.assign(scores.__getitem__, *shape)[2]
    assert found.sum() == pytest.approx(scores[linear_sum_assignment(-scores)].sum())


def test_records_that_all_want_the_same_partners_are_still_all_linked(monkeypatch):
    monkeypatch.setattr(pairing, "_SHORTLIST_PAIRS", 90)
    scores = np.tile(np.arange(1.0, 41), (30, 1))
    a, b, _ = pairing.assign(scores.__getitem__, 30, 40)
    assert (sorted(a), sorted(b)) == (list(range(30)), list(range(10, 40)))


def test_distance_takes_the_nearest_even_if_it_is_taken(random):
    a, b = random.normal(size=(30, 10)), random.normal(size=(20, 10))
    found, distances = link_nearest(a, b), cdist(a, b)
    np.testing.assert_array_equal(found.b, distances.argmin(axis=1))
    distances.sort(axis=1)
    np.testing.assert_allclose(found.confidence, 1 - distances[:, 0] / distances[:, 1])


def test_em_recovers_the_chances_of_agreement():
    agrees = np.arange(32)[:, None] >> np.arange(5) & 1
    m, u = np.linspace(0.7, 0.95, 5), np.linspace(0.3, 0.1, 5)
    matches, others = (np.where(agrees, chance, 1 - chance).prod(axis=1) for chance in (m, u))
    np.testing.assert_allclose(fit_agreement(agrees, 1e6 * matches + 1e8 * others, 0.01), (m, u), atol=1e-3)


def test_the_index_finds_noisy_copies(random):
    a = random.normal(size=(40, 10))
    found = link_by_index(a, a[::-1] + random.normal(0, 0.1, a.shape))
    np.testing.assert_array_equal(found.b, 39 - found.a)


@pytest.mark.parametrize("size_a", [25, 15])
def test_balancing_claims_no_record_more_than_once(random, size_a):
    b = random.normal(size=(25, 2))
    coupling = Coupling.between(random.normal(1, 1, (size_a, 2)), b, 5)
    for _ in range(200):
        coupling = coupling.balanced()
    shares = coupling.shares(np.arange(size_a))
    partners, claims = coupling.partners(b)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_allclose(partners, shares @ b)
    np.testing.assert_allclose(claims, shares.sum(axis=0))
    assert claims.max() < 1 + 1e-6


def test_one_column_each_has_pearsons_correlation(random):
    a = random.normal(size=(50, 1))
    a, b = a - a.mean(), 5 - a + random.normal(size=a.shape)
    [found] = shared_space(a, b, b, np.ones(50), ridge=0).correlations
    assert found == pytest.approx(-np.corrcoef(a.T, b.T)[0, 1])
