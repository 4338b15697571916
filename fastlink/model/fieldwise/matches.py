"""How matches agree: each field's distribution over its levels, held in shape."""

from collections.abc import Sequence

import numpy as np

from fastlink.kinds import Kind
from fastlink.model.constants import PRIOR_MATCHES
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import MISSING


def smoothed(counts: Array, start: Array) -> Array:
    shares = counts + PRIOR_MATCHES * start
    shares /= shares[..., :MISSING].sum(axis=-1, keepdims=True)
    shares[..., MISSING] = 1
    return shares


def match_shares(counts: Array, start: Array, chance: Array, kinds: Sequence[Kind]) -> Array:
    """[field, level], with 1 for missing, from the matches' counts.

    With one or two fields, free shares can drift until they describe the non-matches. The prior and the
    order of the evidence do here what constraints (19) and (20) do for the paper's Betas.
    """
    shares = smoothed(counts, start)
    for own, by_chance, kind in zip(shares, chance, kinds, strict=True):
        ordered = list(kind.falling)
        own[ordered] = by_chance[ordered] * falling_ratios(own[ordered], by_chance[ordered])
    return shares


def falling_ratios(numerators: Array, denominators: Array) -> Array:
    """The nearest ratios that never rise, by pooling adjacent violators. scipy's is slow to import."""
    runs: list[tuple[float, float, int]] = []
    for top, bottom in zip(numerators.tolist(), denominators.tolist(), strict=True):
        length = 1
        while runs and top * runs[-1][1] > runs[-1][0] * bottom:
            last = runs.pop()
            top, bottom, length = top + last[0], bottom + last[1], length + last[2]
        runs.append((top, bottom, length))
    return np.repeat([top / bottom for top, bottom, _ in runs], [length for _, _, length in runs])
