"""The two-step fit of the Beta mixture (Zardetto and Scannapieco, §4), on histograms of distances.

The mixture is inflated: distance 0 is a point mass of the matches and distance 1 one of the non-matches.
Their estimates are their shares of the pairs, so the likelihoods here cover the open interval alone.
The search moves in (log α, log β, share of the most matches that constraint (21) allows).
"""

import math
from typing import NamedTuple

import numpy as np

from fastlink_kernels.jit import Array, inlined, kernel, step

ALPHA_M, BETA_M, ALPHA_U, BETA_U, SHARE, CONVERGED = range(6)  # columns of a fit

SMALLEST_SHAPE, LARGEST_SHAPE = 1e-3, 1e5
_SMALLEST_SHARE = 1e-6
_MOST_STEPS = 200


class Sample(NamedTuple):
    """The occupied bins between 0 and 1."""

    log_distance: Array
    log_rest: Array  # log(1 - distance)
    counts: Array
    log_unmatched: Array  # the density that the first step found


@inlined
def _digamma(x: float) -> float:
    """Recurrence up to 10, then the asymptotic series."""
    shift = 0.0
    while x < 10:
        shift += 1 / x
        x += 1
    y = 1 / (x * x)
    return (
        math.log(x) - 0.5 / x - y * (1 / 12 - y * (1 / 120 - y * (1 / 252 - y * (1 / 240 - y / 132)))) - shift
    )


@inlined
def _log_beta(alpha: float, beta: float) -> float:
    return math.lgamma(alpha) + math.lgamma(beta) - math.lgamma(alpha + beta)


@kernel
def log_likelihood(sample: Sample, most_share: float, point: Array, gradient: Array) -> float:
    """Equation (13) if `most_share` is 0; else (17) less its value with no matches. Fills the gradient."""
    alpha, beta, share = math.exp(point[0]), math.exp(point[1]), point[2] * most_share
    constant = _log_beta(alpha, beta)
    value = members = sum_log = sum_rest = pairs = 0.0
    log_odds = math.log(share / (1 - share)) if most_share else 0.0
    for k in range(len(sample.counts)):
        count = inside = sample.counts[k]
        density = (alpha - 1) * sample.log_distance[k] + (beta - 1) * sample.log_rest[k] - constant
        pairs += count
        if most_share:
            odds = log_odds + density - sample.log_unmatched[k]
            if odds < -36:  # below the rounding error, as most bins are
                continue
            smaller = math.exp(-abs(odds))
            value += count * (max(odds, 0.0) + math.log1p(smaller))
            inside = count * (1.0 if odds > 0 else smaller) / (1 + smaller)
        else:
            value += count * density
        members += inside
        sum_log += inside * sample.log_distance[k]
        sum_rest += inside * sample.log_rest[k]
    both = _digamma(alpha + beta)
    gradient[0] = alpha * (sum_log + members * (both - _digamma(alpha)))
    gradient[1] = beta * (sum_rest + members * (both - _digamma(beta)))
    gradient[2] = most_share * (members / share - (pairs - members) / (1 - share)) if most_share else 0.0
    return value + pairs * math.log1p(-share)


@step
def _maximise(sample: Sample, most_share: float, work: Array) -> bool:
    """BFGS within a box, from work[0] and into it; work[1] and work[2] are the bounds.

    A variable that the gradient presses against its bound is held there, and the curvature is learned
    afresh whenever the set of such variables changes.
    """
    point, low, high, gradient, trial = work[0], work[1], work[2], work[3], work[4]
    new_gradient, direction, moved, turned, bent = work[5], work[6], work[7], work[8], work[9]
    inverse = work[10:]
    value = log_likelihood(sample, most_share, point, gradient)
    held_before, fresh = -1, True
    for _ in range(_MOST_STEPS):
        held, steepest = 0, 0.0
        for k in range(3):
            if (point[k] <= low[k] and gradient[k] <= 0) or (point[k] >= high[k] and gradient[k] >= 0):
                held |= 1 << k
            else:
                steepest = max(steepest, abs(gradient[k]))
        if steepest <= 1e-7 * (1 + abs(value)):
            return True
        if held != held_before:
            held_before, fresh = held, True
            for k in range(3):
                for j in range(3):
                    inverse[k, j] = 0.5 / steepest if k == j and not held >> k & 1 else 0.0
        for k in range(3):
            direction[k] = (
                inverse[k, 0] * gradient[0] + inverse[k, 1] * gradient[1] + inverse[k, 2] * gradient[2]
            )

        length = 1 / max(1.0, abs(direction[0]), abs(direction[1]), abs(direction[2]))
        improved, new_value = False, value
        while length > 1e-9 and not improved:
            promised = 0.0
            for k in range(3):
                trial[k] = min(max(point[k] + length * direction[k], low[k]), high[k])
                promised += gradient[k] * (trial[k] - point[k])
            new_value = log_likelihood(sample, most_share, trial, new_gradient)
            improved = new_value > value + 1e-4 * max(promised, 0.0)
            length /= 3
        if not improved:
            if fresh:  # not even the gradient leads uphill: this is the top, to rounding
                return True
            held_before = -1
            continue

        curvature = spread = 0.0
        for k in range(3):
            moved[k] = trial[k] - point[k]
            turned[k] = 0.0 if held >> k & 1 else gradient[k] - new_gradient[k]
            curvature += moved[k] * turned[k]
            point[k], gradient[k] = trial[k], new_gradient[k]
        value, fresh = new_value, False
        if curvature <= 1e-14:
            held_before = -1
            continue
        for k in range(3):
            bent[k] = inverse[k, 0] * turned[0] + inverse[k, 1] * turned[1] + inverse[k, 2] * turned[2]
            spread += turned[k] * bent[k]
        for k in range(3):
            for j in range(3):
                outer = (
                    (1 + spread / curvature) * moved[k] * moved[j] - bent[k] * moved[j] - moved[k] * bent[j]
                )
                inverse[k, j] += outer / curvature
    return False


@inlined
def _start(work: Array, variable: int, value: float, low: float, high: float) -> None:
    work[0, variable], work[1, variable], work[2, variable] = min(max(value, low), high), low, high


@kernel
def _fit(
    distances: Array, all_bins: Sample, starts: Array, most_shares: Array, work: Array, out: Array
) -> None:
    smallest, largest = math.log(SMALLEST_SHAPE), math.log(LARGEST_SHAPE)
    for block in range(len(out)):
        bins, fit = slice(starts[block], starts[block + 1]), out[block]
        sample = Sample(
            all_bins.log_distance[bins],
            all_bins.log_rest[bins],
            all_bins.counts[bins],
            all_bins.log_unmatched[bins],
        )
        pairs = total = squares = 0.0
        for k in range(starts[block], starts[block + 1]):
            pairs += all_bins.counts[k]
            total += all_bins.counts[k] * distances[k]
            squares += all_bins.counts[k] * distances[k] * distances[k]
        mean = total / pairs
        size = mean * (1 - mean) / (squares / pairs - mean * mean) - 1
        _start(work, 0, math.log(size * mean), smallest, largest)  # (15)
        _start(work, 1, math.log(size * (1 - mean)), smallest, largest)  # (16)
        _start(work, 2, 0.0, 0.0, 0.0)
        converged = _maximise(sample, 0.0, work)
        log_alpha, log_beta = work[0, 0], work[0, 1]
        alpha, beta = math.exp(log_alpha), math.exp(log_beta)
        constant = _log_beta(alpha, beta)
        for k in range(len(sample.counts)):
            sample.log_unmatched[k] = (
                (alpha - 1) * sample.log_distance[k] + (beta - 1) * sample.log_rest[k] - constant
            )

        # (19) and (20) assume β_U < α_U. Where that fails, conditions 2 to 4 of §4.2 are what binds.
        _start(work, 0, log_beta - math.log(10), smallest, min(log_alpha, log_beta))  # (22), (19)
        _start(work, 1, log_alpha + math.log(10), max(log_alpha, log_beta), largest)  # (23), (20)
        _start(work, 2, 0.5, _SMALLEST_SHARE, 1.0)  # (24), (21)
        converged &= _maximise(sample, most_shares[block], work)
        fit[ALPHA_M], fit[BETA_M] = math.exp(work[0, 0]), math.exp(work[0, 1])
        fit[ALPHA_U], fit[BETA_U] = alpha, beta
        fit[SHARE], fit[CONVERGED] = work[0, 2] * most_shares[block], converged


def fit_mixtures(distances: Array, counts: Array, starts: Array, most_shares: Array) -> Array:
    """One fit for each histogram distances[starts[k] : starts[k + 1]], which needs two bins or more.

    `most_shares` caps the matches' share of the pairs that lie strictly between 0 and 1.
    """
    bins = Sample(np.log(distances), np.log1p(-distances), counts.astype(np.float64), np.empty(len(counts)))
    out = np.empty((len(most_shares), 6))
    _fit(distances, bins, starts, most_shares, np.zeros((13, 3)), out)
    return out


@kernel
def _log_odds(fits: Array, blocks: Array, distances: Array, out: Array) -> None:
    constant, current = 0.0, -1
    for k in range(len(out)):
        fit = fits[blocks[k]]
        if blocks[k] != current:
            current = blocks[k]
            constant = math.log(fit[SHARE] / (1 - fit[SHARE]))
            constant += _log_beta(fit[ALPHA_U], fit[BETA_U]) - _log_beta(fit[ALPHA_M], fit[BETA_M])
        out[k] = constant + (fit[ALPHA_M] - fit[ALPHA_U]) * math.log(distances[k])
        out[k] += (fit[BETA_M] - fit[BETA_U]) * math.log1p(-distances[k])


def log_odds(fits: Array, blocks: Array, distances: Array) -> Array:
    """log(τ_M / τ_U) of equation (28), for distances strictly between 0 and 1."""
    out = np.empty(len(distances))
    _log_odds(fits, blocks.astype(np.int64), distances, out)
    return out
