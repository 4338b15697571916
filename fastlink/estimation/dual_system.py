"""The dual-system estimate: the census's count, over the share of the survey that the census holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtrit

from fastlink.finished.outcome import Outcome
from fastlink_kernels.jit import Array

_LEVEL = 0.975  # the upper end of a 95% interval


@dataclass(frozen=True)
class Shares:
    """The survey's records, each divided among the people it may be: census records, or somebody new."""

    survey: Array  # the record of B
    census: Array  # the record of A; -1 for the share that has no listed partner
    size: Array  # a record's shares sum to 1
    matched: Array  # the part of the share that the census holds
    linked: Array  # whether the run made this a link
    # The whole run's ranges of false and of missed links, if it has them.
    ranges: tuple[Sequence[int] | None, Sequence[int] | None] = (None, None)


def plain_shares(outcome: Outcome) -> Shares:
    """Every link is taken to be right, and every other record to be new."""
    return _shares(outcome, outcome.pairs.linked.astype(np.float64), 0.0)


def corrected_shares(outcome: Outcome) -> Shares:
    """Each pair counts by its probability. Unseen matches are spread over the free records."""
    unseen = outcome.unlisted + (outcome.run.summary["expected_missed_by_blocking"] or 0.0)
    ranges = outcome.run.summary.get("false_links_range"), outcome.run.summary.get("missed_links_range")
    return replace(_shares(outcome, outcome.chance, unseen), ranges=ranges)


def _shares(outcome: Outcome, chance: Array, unseen: float) -> Shares:
    pairs, records = outcome.pairs, np.flatnonzero(outcome.in_scope(1))
    free = (1 - outcome.total(1, chance)[records]).clip(0)
    return Shares(
        survey=np.concatenate([pairs.b, records]),
        census=np.concatenate([pairs.a, np.full(len(records), -1)]),
        size=np.concatenate([chance, free]),
        matched=np.concatenate([chance, free * (unseen / max(free.sum(), unseen) if unseen else 0)]),
        linked=np.arange(len(pairs) + len(records)) < pairs.linked.sum(),
    )


@dataclass(frozen=True)
class Survey:
    weights: Array  # of each record of B
    areas: Array | None  # each record's sampling unit, if the survey took whole areas


@dataclass(frozen=True)
class Estimate:
    """Arrays over the strata. The population and its margins are NaN where there is no match."""

    census: Array
    survey: Array  # records, without their weights
    matches: Array
    population: Array
    sampling_margin: Array
    linkage_margins: Array  # [below or above, stratum]

    @property
    def margins(self) -> Array:
        return np.hypot(self.sampling_margin, self.linkage_margins)


def estimate(shares: Shares, survey: Survey, strata: tuple[Array, Array], count: int) -> Estimate:
    """`strata` has each record's number, below `count`; a census record that does not count has -1.

    A pair is placed by the census's value, so that every match is among its stratum's census records.
    """
    stratum = np.where(shares.census < 0, strata[1][shares.survey], np.append(strata[0], 0)[shares.census])
    weight = survey.weights[shares.survey]

    def total(of_shares: Array) -> Array:
        return np.bincount(stratum, of_shares, count)

    census, matches = np.bincount(strata[0][strata[0] >= 0], minlength=count), total(shares.matched)
    found = total(weight * shares.matched)
    found = np.where((found > 0) & (matches >= 0.5) & (census > 0), found, np.nan)
    people = total(weight * shares.size)
    ratio = people / found

    # One imagined miss keeps the margin above zero where the census happens to hold the whole survey.
    squares = total(weight**2 * (shares.size + shares.matched * ratio[stratum] * (ratio[stratum] - 2)))
    spread = (
        ndtri(_LEVEL)
        * np.sqrt(squares.clip(0) + total(weight**2 * shares.matched) / matches.clip(0.5))
        / found
    )
    if survey.areas is not None:
        between = _between_areas(
            survey.areas[shares.survey], stratum, weight * shares.size, weight * shares.matched, count
        )
        spread = np.where(np.isnan(spread), spread, np.fmax(spread, between))
    unsampled = 1 - (matches / census.clip(1)).clip(max=1 - 1 / (census + 1))

    # Were the probabilities right, the matches would vary only by the luck of the doubtful pairs. They are a
    # model's, and err together, so both corrections are also uncertain, over the whole of their ranges.
    luck = ndtri(_LEVEL) * np.sqrt(total(weight**2 * shares.matched * (1 - shares.matched)).clip(0))
    errors = (1 - shares.matched) * shares.linked, shares.matched * ~shares.linked
    false, missed = (
        np.array([total(weight * end) for end in _leeway(own, limits, shares.matched)])
        for own, limits in zip(errors, shares.ranges, strict=True)
    )
    return Estimate(
        census,
        total(shares.size),
        matches,
        population=census * ratio,
        sampling_margin=census * spread * np.sqrt(unsampled),
        linkage_margins=census * ratio * np.hypot(luck, np.hypot(false, missed[::-1])) / found,
    )


def _leeway(errors: Array, limits: Sequence[int] | None, matched: Array) -> tuple[Array, Array]:
    """How many fewer each share's errors may be, and how many more. Without a range: none, or twice.

    Errors beyond twice the expected are none of the doubtful pairs', and may be anywhere.
    """
    expected = errors.sum() + 1e-9
    low, high = limits or (0, 2 * expected)
    unforeseen = max(high - 2 * expected, 0) * matched / (matched.sum() + 1e-9)
    return errors * max(1 - low / expected, 0), errors * np.clip(high / expected - 1, 0, 1) + unforeseen


def _between_areas(areas: Array, stratum: Array, people: Array, found: Array, count: int) -> Array:
    """The ratio's margin by the jackknife over areas; NaN for a stratum whose matches are all in one."""
    cells, cell = np.unique(areas.astype(np.int64) * count + stratum, return_inverse=True)
    own, people, found = cells % count, np.bincount(cell, people), np.bincount(cell, found)
    all_people, all_found = (np.bincount(own, values, count)[own] for values in (people, found))
    rest = np.where(all_found - found > 1e-6 * all_found, all_found - found, np.nan)
    shifts = (all_people - people) / rest - all_people / np.where(all_found > 0, all_found, np.nan)
    units = np.bincount(own, people > 0, count).clip(2)
    return stdtrit(units - 1, _LEVEL) * np.sqrt(np.bincount(own, shifts**2, count) * (units - 1) / units)
