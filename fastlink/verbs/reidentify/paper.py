"""Nin and Torra's own two linkages (§2.1): by distance, and by Fellegi and Sunter's index.

The paper does not say when two continuous values coincide. Here they do within a share of their spread.
"""

import numpy as np

from fastlink.verbs.reidentify.pairing import Pairing, assign, tiles
from fastlink_kernels.jit import Array
from fastlink_kernels.points import agreements, lifted

_ROUNDING = 1e-12  # added to squared distances, so that two rivals at 0 are as near as each other
_TOLERANCE = 0.25  # standard deviations, over both files
_ROUNDS = 100


def link_nearest(a: Array, b: Array) -> Pairing:
    """Confidence is 1 less the ratio of the nearest distance to the next."""
    left, right = lifted(a, b)
    nearest, confidence = np.empty(len(a), np.int64), np.empty(len(a))
    for rows in tiles(len(a), len(b)):
        squares = left[rows] @ right
        nearest[rows] = squares.argmin(axis=1)
        first, second = np.partition(squares, 1, axis=1)[:, :2].T.clip(min=0) + _ROUNDING
        confidence[rows] = 1 - np.sqrt(first / second)
    return Pairing(np.arange(len(a)), nearest, confidence, {})


def link_by_index(a: Array, b: Array) -> Pairing:
    """Confidence is the model's probability for the link's pattern of agreements."""
    tolerances = _TOLERANCE * np.vstack([a, b]).std(axis=0)
    b = np.asfortranarray(b)  # as the kernel reads it
    agrees = np.arange(2 ** a.shape[1])[:, None] >> np.arange(a.shape[1]) & 1
    counts = np.zeros(len(agrees))
    for rows in tiles(len(a), len(b)):
        counts += np.bincount(agreements(a[rows], b, tolerances).ravel(), minlength=len(agrees))
    prior_odds = 1 / (max(len(a), len(b)) - 1)  # as if the smaller file's people were all in the larger
    m, u = fit_agreement(agrees, counts, prior_odds)
    index = _index(agrees, m, u)
    shift = 1 - index.min()  # the solver takes positive gains only
    linked_a, linked_b, gains = assign(
        lambda rows: (index + shift)[agreements(a[rows], b, tolerances)], len(a), len(b)
    )
    model = {"m": m.tolist(), "u": u.tolist()}
    return Pairing(linked_a, linked_b, _probability(gains - shift, prior_odds), model)


def fit_agreement(agrees: Array, counts: Array, prior_odds: float) -> tuple[Array, Array]:
    """The chance that each representative agrees in a match, and in a non-match, from counted patterns."""

    def shares(pairs: Array) -> Array:
        return (pairs @ agrees + 0.5) / (pairs.sum() + 1)

    u = shares(counts)
    m = np.maximum(u, 0.9)
    for _ in range(_ROUNDS):
        matches = counts * _probability(_index(agrees, m, u), prior_odds)
        u = shares(counts - matches)
        m = np.maximum(u, shares(matches))  # agreement must never speak against a pair
    return m, u


def _index(agrees: Array, m: Array, u: Array) -> Array:
    return agrees @ np.log(m / u) + (1 - agrees) @ np.log((1 - m) / (1 - u))


def _probability(index: Array, prior_odds: float) -> Array:
    return 1 / (1 + np.exp(-index) / prior_odds)
