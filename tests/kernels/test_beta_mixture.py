import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fastlink_kernels.beta_mixture import CONVERGED, Sample, fit_mixtures, log_likelihood, log_odds
from tests.reference.mixture import first_step_likelihood, second_step_likelihood, two_step_fit


def histogram(alpha_m, beta_m, alpha_u, beta_u, share, pairs=200_000, seed=0):
    rng, matches = np.random.default_rng(seed), round(share * pairs)
    drawn = np.append(rng.beta(alpha_m, beta_m, matches), rng.beta(alpha_u, beta_u, pairs - matches))
    bins, counts = np.unique((drawn * 1000).astype(int).clip(max=999), return_counts=True)
    return (bins + 0.5) / 1000, counts


def fit(distances, counts, most_share):
    return fit_mixtures(distances, counts, np.array([0, len(counts)]), np.array([most_share]))[0]


DISTANCES, COUNTS = histogram(1.5, 20, 12, 4, 0.01, pairs=5000)
SAMPLE = Sample(np.log(DISTANCES), np.log1p(-DISTANCES), COUNTS * 1.0, stats.beta.logpdf(DISTANCES, 12, 4))
points = st.tuples(st.floats(-3, 4), st.floats(-3, 6), st.floats(0.01, 1)).map(np.array)


@given(points)
def test_likelihoods_are_those_of_the_paper(point):
    alpha, beta = np.exp(point[:2])
    first = first_step_likelihood(DISTANCES, COUNTS, alpha, beta)
    second = second_step_likelihood(DISTANCES, COUNTS, alpha, beta, 12, 4, 0.02 * point[2])
    without_matches = first_step_likelihood(DISTANCES, COUNTS, 12, 4)
    assert log_likelihood(SAMPLE, 0.0, point, np.empty(3)) == pytest.approx(first, abs=1e-6)
    assert log_likelihood(SAMPLE, 0.02, point, np.empty(3)) == pytest.approx(second - without_matches)


@pytest.mark.parametrize("most_share", [0.0, 0.02], ids=["first step", "second step"])
@given(point=points)
def test_gradients_against_finite_differences(most_share, point):
    gradient = np.empty(3)
    log_likelihood(SAMPLE, most_share, point, gradient)
    above, below = (
        np.array([log_likelihood(SAMPLE, most_share, point + step, np.empty(3)) for step in size * np.eye(3)])
        for size in (1e-5, -1e-5)
    )
    np.testing.assert_allclose(gradient, (above - below) / 2e-5, rtol=1e-5, atol=1e-3)


@pytest.mark.parametrize(
    ("truth", "most_share"),
    [
        ((1.5, 40, 12, 4, 0.002), 0.005),
        ((1.5, 40, 12, 4, 0.005), 0.001),
        ((5, 8, 14, 3, 0.003), 0.005),
        ((0.6, 12, 6, 1.5, 0.001), 0.002),
        ((2, 30, 40, 12, 0.01), 0.02),
    ],
    ids=["free", "share at its cap", "shapes at their bounds", "wide", "narrow"],
)
def test_the_fit_against_scipy(truth, most_share):
    distances, counts = histogram(*truth)
    ours, theirs = fit(distances, counts, most_share), two_step_fit(distances, counts, most_share)
    assert ours[CONVERGED]
    np.testing.assert_allclose(ours[:5], theirs, rtol=2e-3)
    alpha_m, beta_m, alpha_u, beta_u, share = ours[:5]
    assert alpha_m <= beta_u and beta_m >= alpha_u and share <= most_share  # (19) to (21)


def test_known_parameters_are_recovered():
    # The first step takes the matches for non-matches, which is harmless only while they are rare.
    truth = (2, 30, 12, 4, 0.0005)
    found = fit(*histogram(*truth, pairs=2_000_000), 0.002)
    np.testing.assert_allclose(found[2:4], truth[2:4], rtol=0.04)
    np.testing.assert_allclose(found[:5], truth, rtol=0.15)


def test_without_matches_the_share_is_next_to_nothing():
    assert fit(*histogram(1, 1, 12, 4, 0), 0.005)[4] < 5e-5


def test_odds_fall_with_distance_even_if_non_matches_lean_to_zero():
    found = fit(*histogram(1, 60, 3, 7, 0.01), 0.02)
    distances = np.linspace(0.001, 0.999, 200)
    assert found[2] < found[3]
    assert (np.diff(log_odds(found[None], np.zeros(200), distances)) <= 0).all()


@given(st.dictionaries(st.integers(1, 2047), st.integers(1, 10**7), min_size=3, max_size=8))
def test_any_histogram_gets_a_finite_fit(count_of):
    bins, counts = np.array(sorted(count_of.items())).T
    found = fit(bins / 2048, counts, 0.01)
    assert np.isfinite(found).all() and (found[:5] > 0).all()


def test_blocks_fitted_together_are_fitted_as_alone():
    parts = [histogram(1.5, 30, 10 + k, 4, 0.004, 20_000, seed=k) for k in range(3)]
    distances, counts = map(np.concatenate, zip(*parts, strict=True))
    together = fit_mixtures(distances, counts, np.cumsum([0, *(len(c) for _, c in parts)]), np.full(3, 0.01))
    np.testing.assert_array_equal(together, [fit(*part, 0.01) for part in parts])


def test_log_odds_are_those_of_equation_28():
    fits = np.array([[1.5, 20, 12, 4, 0.01, 1], [0.5, 9, 7, 2, 0.2, 1]])
    blocks, distances = np.array([1, 1, 0, 1, 0]), np.array([0.01, 0.3, 0.3, 0.9, 0.999])
    alpha_m, beta_m, alpha_u, beta_u, share, _ = fits[blocks].T
    matched = share * stats.beta.pdf(distances, alpha_m, beta_m)
    unmatched = (1 - share) * stats.beta.pdf(distances, alpha_u, beta_u)
    np.testing.assert_allclose(log_odds(fits, blocks, distances), np.log(matched / unmatched))
