"""Which records tend to have a partner: by their block, and by the values that they hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastlink_kernels.jit import Array

_SHRINK = 20.0  # records' worth of pull on a block's or a value's share of partners, towards the overall one
_SIGMAS = 4.0  # by which a field's values must differ in that share, to count at all
_TRUST = 4  # the power of the reliability that scales the odds


@dataclass(frozen=True)
class Strata:
    """Sets of records that each have an overlap of their own. A pair's two records are in the same one."""

    of: tuple[Array, Array]  # each record's stratum; negative if it is in none
    sizes: Array  # [side, stratum]
    are_blocks: bool  # whether the compared pairs are all the pairs within strata
    shards: int = 1  # of the job, if these records were gathered into one for being each other's candidates
    many_to_one: bool = False

    @property
    def exclusive(self) -> tuple[int, ...]:
        """The sides whose records have one partner at most."""
        return (0,) if self.many_to_one else (0, 1)

    @property
    def room(self) -> Array:
        """The most matches that each stratum can hold."""
        return self.sizes[list(self.exclusive)].min(axis=0)

    def log_priors(self, matches: Array) -> Array:
        """A pair's log-odds before its evidence: m / ((n_a - m)(n_b - m)), for m matches in its stratum.

        Many to one, no record of B is ever used up, and it is m / ((n_a - m) n_b).
        """
        room = self.room
        matches = np.minimum(matches, room)  # messages that have not settled can overfill a block
        expected = room * (matches + _SHRINK * matches.sum() / room.sum()) / (room + _SHRINK)
        # Half a record on each side keeps the odds finite. In a block of 1 × 1 that would hold them under 4,
        # though they are m / (1 - m), so there the larger side takes it all.
        slack = 0.5 * room / (room + _SHRINK)
        others = self.sizes[1] if self.many_to_one else self.sizes.max(axis=0) - expected + 1 - slack
        return np.log((expected + 1e-9) / self.shards / ((room - expected + slack) * others))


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
                (total[values] - own + _SHRINK * mean) / (records[values] - 1 + _SHRINK)
                for total, own in ((linked, partnered), (np.bincount(values, chance), chance))
            )
            odds = (odds * seen / (1 - seen) * (1 - due) / due).clip(1e-8, 1e8)
    if (odds != 1).any():
        # Where the evidence leaves records undecided, these shares mostly echo the model's own guess, and
        # feeding them back would run away. So they count as far as the records are decided.
        odds **= min(partnered.var() / (mean * (1 - mean)), 1) ** _TRUST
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
    return bool(excess > _SIGMAS * np.sqrt((2 + max(1 / variance - 6, 0) / records).sum()))
