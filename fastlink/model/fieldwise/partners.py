"""Which records tend to have a partner: by their block, by their values, and by their rivals."""

from collections.abc import Sequence

import numpy as np

from fastlink.job.settings import Relation
from fastlink.model.constants import (
    HARD_CAP,
    LAST_SWEEPS,
    PARTNER_SIGMAS,
    PARTNER_TRUST,
    PRIOR_RECORDS,
    SOFT_CAP,
    SWEEPS,
)
from fastlink.model.method import Strata
from fastlink.pairs import Pairs
from fastlink_kernels.jit import Array
from fastlink_kernels.marginals import new_messages, propagate, sum_small_components


def room_for_matches(sizes: Array, relation: Relation) -> Array:
    """The most matches that each stratum can hold, given its [side, stratum] records."""
    return sizes[list(relation.exclusive or (0, 1))].min(axis=0)


def log_priors(strata: Strata, matches: Array) -> Array:
    """A pair's log-odds before its evidence: m / ((n_a - m)(n_b - m)), for m matches in its stratum.

    `matches` are those of this partition. Many to one, no record of B is ever used up: m / ((n_a - m) n_b).
    """
    room, totals = room_for_matches(strata.totals, strata.relation), strata.totals
    matches = matches * (room / room_for_matches(strata.sizes, strata.relation).clip(1))
    matches = np.minimum(matches, room)  # messages that have not settled can overfill a block
    expected = room * (matches + PRIOR_RECORDS * matches.sum() / room.sum()) / (room + PRIOR_RECORDS)
    # Half a record on each side keeps the odds finite. In a block of 1 × 1 that would hold them under 4,
    # though they are m / (1 - m), so there the larger side takes it all.
    slack = 0.5 * room / (room + PRIOR_RECORDS)
    others = totals.max(axis=0) - expected + 1 - slack if 1 in strata.relation.exclusive else totals[1]
    return np.log((expected + 1e-9) / ((room - expected + slack) * others))


def partner_odds(codes: Sequence[Array], partnered: Array, counted: Array) -> tuple[Array, Array]:
    """The log of how far each record's values raise its odds of a partner, and how far they raise its chance.

    A value's share of partnered records is learned from the other records that hold it. Each field only
    corrects what the fields before it expect, so that related fields do not count twice.
    """
    log_odds, weights = np.zeros(len(counted)), np.ones(len(counted))
    partnered = partnered[counted]
    mean = np.clip(partnered.mean(), 1e-3, 1 - 1e-3)
    odds = np.ones(len(partnered))
    for values in (field[counted] for field in codes):
        records, linked = np.bincount(values), np.bincount(values, partnered)
        if _differ(records, linked, partnered):
            chance = _chance(odds, mean)
            seen, due = (
                (total[values] - own + PRIOR_RECORDS * mean) / (records[values] - 1 + PRIOR_RECORDS)
                for total, own in ((linked, partnered), (np.bincount(values, chance), chance))
            )
            odds = (odds * seen / (1 - seen) * (1 - due) / due).clip(1e-8, 1e8)
    if (odds != 1).any():
        # Where the evidence leaves records undecided, these shares mostly echo the model's own guess, and
        # feeding them back would run away. So they count as far as the records are decided.
        odds **= min(partnered.var() / (mean * (1 - mean)), 1) ** PARTNER_TRUST
        for _ in range(20):
            odds *= mean / _chance(odds, mean).mean()
        chance = _chance(odds, mean)
        log_odds[counted], weights[counted] = np.log(odds), chance / chance.mean()
    return log_odds, weights


def _chance(odds: Array, mean: float) -> Array:
    return odds * mean / (odds * mean + 1 - mean)


def _differ(records: Array, linked: Array, partnered: Array) -> bool:
    """Whether the values' shares of partners vary more than chance allows: a chi-squared test."""
    variance, repeated = partnered.var(), records > 1
    if variance < 1e-9 or not repeated.any():
        return False
    records, linked = records[repeated], linked[repeated]
    excess = ((linked - records * partnered.mean()) ** 2 / (records * variance)).sum() - len(records)
    return bool(excess > PARTNER_SIGMAS * np.sqrt((2 + max(1 / variance - 6, 0) / records).sum()))


class Rivals:
    """Turns weights into probabilities under which an exclusive record has one partner at most.

    One to one, most pairs have no rival and need no propagation. The others' messages are kept warm.
    """

    def __init__(self, pairs: Pairs, relation: Relation, freedom: Array | None = None) -> None:
        self._pairs, self._one_to_one = pairs, len(relation.exclusive) == 2
        self._rivals = np.flatnonzero(
            (np.bincount(pairs.a)[pairs.a] > 1) | (np.bincount(pairs.b)[pairs.b] > 1)
        )
        self._a, self._b = pairs.a[self._rivals].astype(np.uint32), pairs.b[self._rivals].astype(np.uint32)
        self.messages = new_messages(len(self._rivals), int(self._b.max(initial=0)) + 1)
        self.messages.freedom[:] = 1 if freedom is None else freedom

    def probabilities(self, log_weights: Array, final: bool = False) -> Array:
        weights = np.exp(
            np.minimum(log_weights, SOFT_CAP + (log_weights - SOFT_CAP) / 4).clip(-200, HARD_CAP)
        )
        if not self._one_to_one:
            return weights / (1 + np.bincount(self._pairs.a, weights)[self._pairs.a])
        probability = weights / (1 + weights)
        contested, shares = weights[self._rivals], probability[self._rivals]
        propagate(self._a, self._b, contested, self.messages, LAST_SWEEPS if final else SWEEPS, shares)
        if final:
            sum_small_components(self._a, self._b, contested, shares)
        probability[self._rivals] = shares
        return probability
