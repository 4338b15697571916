"""The paper's summaries of a record, which mean the same whatever its columns are (§3 and §4)."""

import numpy as np

from fastlink_kernels.jit import Array
from fastlink_kernels.owa import owa

_TENTHS = np.arange(10) / 10

# Each maps a column of shares x to [x, α].
_QUANTIFIERS = {
    "q1": lambda x: x ** (np.arange(1, 11) / 5),
    # As printed, it reaches neither 0 nor 1, so its weights add up to less than 1.
    "q2": lambda x: 1 / (1 + np.exp((_TENTHS - x) * 10)),
    "q3": lambda x: (x > _TENTHS).astype(np.float64),
}


def standardised(values: Array) -> Array:
    """A column that varies by rounding alone stays at 0: a representative can be constant."""
    spread = values.std(axis=0)
    varies = spread > 1e-14 * np.abs(values).max(axis=0)
    return (values - values.mean(axis=0)) / np.where(varies, spread, np.inf)


def ranged(values: Array) -> Array:
    return (values - values.min(axis=0)) / np.ptp(values, axis=0)


def owa_weights(quantifier: str, columns: int) -> Array:
    """[rank, α]: Q(i / N) − Q((i − 1) / N), of Definition 2."""
    return np.diff(_QUANTIFIERS[quantifier](np.arange(columns + 1)[:, None] / columns), axis=0)


def representatives(values: Array, scaling: str, quantifier: str) -> Array:
    """[record, α]"""
    scaled = ranged(values) if scaling == "ranging" else standardised(values)
    return owa(scaled, owa_weights(quantifier, values.shape[1]))
