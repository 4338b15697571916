"""Which records tend to have a partner: by their block, and by their values."""

from dataclasses import dataclass

import numpy as np

from fastlink.model.constants import (
    PARTNER_SIGMAS,
    PARTNER_TRUST,
    PRIOR_RECORDS,
    SAMPLED_SPREAD,
)
from fastlink.model.method import Strata
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import FAR, LEVELS


def log_priors(strata: Strata, matches: Array) -> Array:
    """A pair's log-odds before its evidence, in each stratum. `matches` are those of this partition."""
    return np.log(strata.relation.prior_odds(matches, strata.sizes, strata.totals, PRIOR_RECORDS))


@dataclass(frozen=True)
class PartnerOdds:
    """What their values say of one file's records, before their candidates are seen."""

    log_odds: Array  # how far they raise the odds of a partner
    weights: Array  # and its chance
    sampled_by: int | None = None  # a field of which the other file took only some values, such as areas

    @classmethod
    def even(cls, records: int) -> "PartnerOdds":
        return cls(np.zeros(records), np.ones(records))

    def of_pairs(self, records: Array, cells: Array) -> Array:
        """Somebody who moved to an area of the sample is as likely to have come from outside it."""
        if self.sampled_by is None:
            return self.log_odds[records]
        moved = cells[:, self.sampled_by] % LEVELS == FAR
        return self.log_odds[records] - moved * np.log(self.weights)[records]

    def exposure(self, records: Array) -> Array:
        """How many times each counts among the strangers.

        Where a survey took one area in ten, the strangers that matter are ten times as often neighbours.
        """
        return np.ones(len(records)) if self.sampled_by is None else self.weights[records]


def partner_odds(codes: Array, partnered: Array, counted: Array, nominal: Array) -> PartnerOdds:
    """A value's share of partnered records is learned from the other records that hold it. Each field only
    corrects what the fields before it expect, so that related fields do not count twice. A sample is drawn
    only by the `nominal` fields, whose values are no names or births.
    """
    log_odds, weights = np.zeros(len(counted)), np.ones(len(counted))
    partnered = partnered[counted]
    mean = np.clip(partnered.mean(), 1e-3, 1 - 1e-3)
    odds, spreads = np.ones(len(partnered)), np.zeros(len(codes))
    for field, values in enumerate(of_side[counted] for of_side in codes):
        records, linked = np.bincount(values), np.bincount(values, partnered)
        if explained := _explained(records, linked, partnered):
            # Codes that differ widely, as the areas in a sample and outside it do, need little pull.
            pull = min(1 / explained, PRIOR_RECORDS) if nominal[field] else PRIOR_RECORDS
            chance = _chance(odds, mean)
            seen, due = (
                (total[values] - of_record + pull * mean) / (records[values] - 1 + pull)
                for total, of_record in ((linked, partnered), (np.bincount(values, chance), chance))
            )
            odds = (odds * seen / (1 - seen) * (1 - due) / due).clip(1e-8, 1e8)
            spreads[field] = (seen / mean).var() * nominal[field]
    if (odds != 1).any():
        # Where the evidence leaves records undecided, these shares mostly echo the model's own guess, and
        # feeding them back would run away. So they count as far as the records are decided.
        odds **= min(partnered.var() / (mean * (1 - mean)), 1) ** PARTNER_TRUST
        for _ in range(20):
            odds *= mean / _chance(odds, mean).mean()
        chance = _chance(odds, mean)
        log_odds[counted], weights[counted] = np.log(odds), chance / chance.mean()
    return PartnerOdds(log_odds, weights, int(spreads.argmax()) if spreads.max() > SAMPLED_SPREAD else None)


def log_odds_by_company(company: Array, records: Array, free: Array) -> Array:
    """For each record, what corrects its log-odds of a partner for the `company` that it has at home.

    Whole households are missed, so the records that are `free` often have no linked housemate. Among all
    `records`, which show how strangers look, that is rare, and it would pass for evidence of a match.
    """
    usual = np.bincount(company, records) / records.sum()
    of_free = (np.bincount(company, free) + PRIOR_RECORDS * usual) / (free.sum() + PRIOR_RECORDS)
    return np.log((usual + 1e-12) / (of_free + 1e-12))[company]


def _chance(odds: Array, mean: float) -> Array:
    return odds * mean / (odds * mean + 1 - mean)


def _explained(records: Array, linked: Array, partnered: Array) -> float:
    """The share of the variance in having a partner that lies between values; 0 if chance explains it."""
    variance, repeated = partnered.var(), records > 1
    if variance < 1e-9 or not repeated.any():
        return 0.0
    records, linked = records[repeated], linked[repeated]
    excess = ((linked - records * partnered.mean()) ** 2 / (records * variance)).sum() - len(records)
    if excess < PARTNER_SIGMAS * np.sqrt((2 + max(1 / variance - 6, 0) / records).sum()):
        return 0.0
    return float(excess / (records - 1).sum())
