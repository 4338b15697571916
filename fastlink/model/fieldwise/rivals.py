"""Weights become probabilities under which an exclusive record has one partner at most."""

import numpy as np

from fastlink.fields.pairs import Pairs
from fastlink.job.relations import Relation
from fastlink.model.constants import HARD_CAP, LAST_SWEEPS, SOFT_CAP, SWEEPS
from fastlink_kernels.jit import Array
from fastlink_kernels.marginals import Messages, find_contested, propagate, settle_light, sum_small_components


def _capped(log_weights: Array) -> Array:
    return np.exp(np.minimum(log_weights, SOFT_CAP + (log_weights - SOFT_CAP) / 8).clip(-200, HARD_CAP))


class Rivals:
    """One to one, most pairs have no serious rival and need no propagation. Messages are kept warm."""

    def __init__(self, pairs: Pairs, relation: Relation) -> None:
        self._a, self._b = pairs.a.astype(np.uint32), pairs.b.astype(np.uint32)
        self._exclusive = len(relation.exclusive)
        self._records = int(np.max([self._a, self._b], initial=0)) + 1
        self._last, self._messages = np.zeros(len(pairs)), np.ones(len(pairs))
        self.freedom = np.ones(len(pairs))  # each pair's chance that neither record has another partner

    def narrow(self, kept: Array) -> None:
        """To the pairs at these places."""
        self._a, self._b, self.freedom = self._a[kept], self._b[kept], self.freedom[kept]
        self._last, self._messages = self._last[kept], self._messages[kept]

    def probabilities(self, log_weights: Array, final: bool = False) -> Array:
        weights = _capped(log_weights)
        if self._exclusive == 2:
            if final:  # which pairs matter depends on their last probabilities
                self._one_to_one(weights, False)
            return self._one_to_one(weights, final)
        total = np.bincount(self._a, weights)[self._a] if self._exclusive else weights
        self.freedom = 1 / (1 + (total - weights).clip(0))
        return weights / (1 + total)

    def _one_to_one(self, weights: Array, final: bool) -> Array:
        heavy, rivals = find_contested(self._a, self._b, weights, self._last, self._records)
        probability, self.freedom = weights / (1 + weights), np.ones(len(weights))
        a, b, contested, shares = (array[rivals] for array in (self._a, self._b, weights, probability))
        messages = Messages(self._messages[rivals], np.zeros(len(rivals)), np.zeros((self._records, 2)))
        propagate(a, b, contested, messages, LAST_SWEEPS if final else SWEEPS, shares)
        if final:
            sum_small_components(a, b, contested, shares)
        probability[rivals], self._messages[rivals] = shares, messages.freedom
        self.freedom[rivals] = messages.freedom * messages.claims / contested
        settle_light(self._a, self._b, weights, heavy, np.ones((2, self._records)), probability, self.freedom)
        self._last = probability
        return probability
