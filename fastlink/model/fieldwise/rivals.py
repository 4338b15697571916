"""Probabilities that respect the rule that a record has one partner at most."""

import numpy as np

from fastlink.blocking.pairs import Pairs
from fastlink_kernels.jit import Array
from fastlink_kernels.marginals import new_messages, propagate, sum_small_components

_SWEEPS, _LAST_SWEEPS = 8, 100
_SOFT_CAP, _HARD_CAP = 40.0, 80.0  # on log-weights, lest their products overflow


def _capped(log_weights: Array) -> Array:
    return np.exp(np.minimum(log_weights, _SOFT_CAP + (log_weights - _SOFT_CAP) / 4).clip(-200, _HARD_CAP))


class ManyToOne:
    """Only the records of A are bound by the rule, so each shares out its own weight."""

    def __init__(self, pairs: Pairs) -> None:
        self._a = pairs.a

    def probabilities(self, log_weights: Array, final: bool = False) -> Array:
        weights = _capped(log_weights)
        return weights / (1 + np.bincount(self._a, weights)[self._a])


class OneToOne:
    """Most pairs have no rival and need no propagation. The others' messages stay warm between calls."""

    def __init__(self, pairs: Pairs) -> None:
        self._rivals = np.flatnonzero(
            (np.bincount(pairs.a)[pairs.a] > 1) | (np.bincount(pairs.b)[pairs.b] > 1)
        )
        self._a, self._b = pairs.a[self._rivals].astype(np.uint32), pairs.b[self._rivals].astype(np.uint32)
        self._messages = new_messages(len(self._rivals), int(self._b.max(initial=0)) + 1)

    def probabilities(self, log_weights: Array, final: bool = False) -> Array:
        weights = _capped(log_weights)
        probability = weights / (1 + weights)
        contested, shares = weights[self._rivals], probability[self._rivals]
        propagate(self._a, self._b, contested, self._messages, _LAST_SWEEPS if final else _SWEEPS, shares)
        if final:
            sum_small_components(self._a, self._b, contested, shares)
        probability[self._rivals] = shares
        return probability
