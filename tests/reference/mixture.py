"""The paper's likelihoods as printed, and its two steps by scipy's L-BFGS-B."""

import numpy as np
from scipy import optimize, stats


def first_step_likelihood(distances, counts, alpha, beta):
    """Equation (13)."""
    return counts @ stats.beta.logpdf(distances, alpha, beta)


def second_step_likelihood(distances, counts, alpha_m, beta_m, alpha_u, beta_u, share):
    """Equation (17)."""
    matched = np.log(share) + stats.beta.logpdf(distances, alpha_m, beta_m)
    unmatched = np.log1p(-share) + stats.beta.logpdf(distances, alpha_u, beta_u)
    return counts @ np.logaddexp(matched, unmatched)


def _maximise(function, start, bounds):
    found = optimize.minimize(
        lambda logs: -function(*np.exp(logs)),
        np.log(start),
        method="L-BFGS-B",
        jac="3-point",
        bounds=np.log(bounds),
        options={"ftol": 1e-14},
    )
    return np.exp(found.x)


def two_step_fit(distances, counts, most_share):
    """α_M, β_M, α_U, β_U and π_M."""
    mean = np.average(distances, weights=counts)
    size = mean * (1 - mean) / np.average((distances - mean) ** 2, weights=counts) - 1
    alpha_u, beta_u = _maximise(
        lambda alpha, beta: first_step_likelihood(distances, counts, alpha, beta),
        [size * mean, size * (1 - mean)],
        [(1e-3, 1e5)] * 2,
    )
    alpha_m, beta_m, share = _maximise(
        lambda a, b, share: second_step_likelihood(distances, counts, a, b, alpha_u, beta_u, share),
        [beta_u / 10, 10 * alpha_u, most_share / 2],
        [(1e-3, beta_u), (alpha_u, 1e5), (1e-6 * most_share, most_share)],
    )
    return alpha_m, beta_m, alpha_u, beta_u, share
