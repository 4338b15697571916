"""Inflated Beta mixtures over histograms of the record distance, one for each block."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fastlink.fields.pairs import spans
from fastlink.job.threads import parallel_map
from fastlink_kernels.beta_mixture import (
    ALPHA_M,
    ALPHA_U,
    BETA_M,
    BETA_U,
    CONVERGED,
    SHARE,
    fit_mixtures,
    log_odds,
)
from fastlink_kernels.jit import Array

BINS = 2048
FEWEST_PAIRS = 100  # to estimate the five parameters from
FEWEST_BINS = 3  # strictly between the ends
CERTAIN = 30.0  # the least log-odds at the point mass at 0, where the model's own are infinite
_LEAST_SHARE = 1e-9
_BINS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Histograms:
    """The occupied bins of each block's distances before their scaling to [0, 1], in order."""

    blocks: Array
    bins: Array
    counts: Array
    starts: Array  # of each block's entries

    @classmethod
    def of(cls, blocks: Array, bins: Array, counts: Array) -> "Histograms":
        cells = blocks * (BINS + 1) + bins
        if (np.diff(cells) <= 0).any():
            cells, places = np.unique(cells, return_inverse=True)
            counts = np.bincount(places, counts).astype(np.int64)
        blocks, bins = np.divmod(cells, BINS + 1)
        return cls(blocks, bins, counts, np.searchsorted(blocks, np.arange(blocks.max(initial=-1) + 2)))

    @property
    def lowest(self) -> Array:
        return self.bins[self.starts[:-1]]

    @property
    def highest(self) -> Array:
        return self.bins[self.starts[1:] - 1]

    @property
    def fittable(self) -> Array:
        return np.diff(self.starts) >= FEWEST_BINS + 2


@dataclass(frozen=True)
class Mixtures:
    """A block with no fit has NaN for its parameters, and links only what is at distance 0."""

    fits: Array  # [block]: the kernel's columns
    lowest: Array  # the bins that scale to 0 and to 1
    highest: Array

    def log_odds(self, blocks: Array, bins: Array) -> Array:
        """Equation (28), as log(τ_M / τ_U)."""
        lowest, highest = self.lowest[blocks], self.highest[blocks]
        steps = np.maximum(highest - lowest, 1)
        inside = log_odds(self.fits, blocks, np.clip(bins - lowest, 0.5, steps - 0.5) / steps)
        return np.select(
            [bins <= lowest, (bins >= highest) | np.isnan(inside)],
            [np.fmax(inside, CERTAIN), -np.inf],
            inside,
        )

    def parameters(self) -> dict[str, Array]:
        columns = {"alpha_m": ALPHA_M, "beta_m": BETA_M, "alpha_u": ALPHA_U, "beta_u": BETA_U, "pi_m": SHARE}
        ends = {"least_distance": self.lowest / BINS, "greatest_distance": self.highest / BINS}
        return {name: self.fits[:, column] for name, column in columns.items()} | ends


def _fit_span(distances: Array, counts: Array, starts: Array, most_shares: Array, span: slice) -> Array:
    run = slice(starts[span.start], starts[span.stop])
    return fit_mixtures(
        distances[run], counts[run], starts[span.start : span.stop + 1] - run.start, most_shares[span]
    )


def fit_mixtures_of(histograms: Histograms, most_matches: Array, wanted: Array) -> Mixtures:
    """Fit the blocks that are wanted. Pairs at 0 count against the cap of constraint (21)."""
    lowest, highest = histograms.lowest, histograms.highest
    low, high = lowest[histograms.blocks], highest[histograms.blocks]
    inside = wanted[histograms.blocks] & (histograms.bins > low) & (histograms.bins < high)
    distances = (histograms.bins - low)[inside] / (high - low)[inside]
    counts, sizes = histograms.counts[inside], np.diff(histograms.starts)[wanted] - 2
    starts = np.concatenate([[0], np.cumsum(sizes)])
    room = (most_matches - histograms.counts[histograms.starts[:-1]])[wanted]
    most_shares = np.clip(room / np.add.reduceat(counts, starts[:-1]), _LEAST_SHARE, 0.5)
    task = partial(_fit_span, distances, counts, starts, most_shares)
    fits = np.full((len(wanted), CONVERGED + 1), np.nan)
    fits[wanted] = np.concatenate([fits[:0], *parallel_map(task, spans(sizes, _BINS_AT_ONCE))])
    return Mixtures(fits, np.where(wanted, lowest, 0), highest)


def fit_blocks(
    histograms: Histograms, sizes: Array, pooled: Mixtures, most_share: float
) -> tuple[Mixtures, Array]:
    """Each block's mixture and flag. `most_share` is that of matches among the pairs of all blocks.

    A block borrows the pooled mixture if it cannot support its own, or if even its closest pair is no match
    by the pooled one: its own scale would put that pair at 0, and link it.
    """
    count, most_matches, pairs = sizes.shape[1], sizes.min(axis=0), sizes[0] * sizes[1]
    everywhere = np.zeros(count, np.int64)
    borrowed = Mixtures(pooled.fits[everywhere], pooled.lowest[everywhere], pooled.highest[everywhere])
    borrowed.fits[:, SHARE] *= (most_matches / pairs) / most_share
    borrowed.fits[:, SHARE] = borrowed.fits[:, SHARE].clip(max=0.5)

    flags = np.select(
        [
            pairs < FEWEST_PAIRS,
            ~histograms.fittable,
            borrowed.log_odds(np.arange(count), histograms.lowest) < 0,
        ],
        ["tiny", "degenerate", "no_match"],
        "fitted",
    ).astype(object)
    is_fitted = flags == "fitted"
    fitted = fit_mixtures_of(histograms, most_matches, is_fitted)
    flags[fitted.fits[:, CONVERGED] == 0] = "not_converged"
    mixtures = Mixtures(
        np.where(is_fitted[:, None], fitted.fits, borrowed.fits),
        np.where(is_fitted, fitted.lowest, borrowed.lowest),
        np.where(is_fitted, fitted.highest, borrowed.highest),
    )
    return mixtures, flags
