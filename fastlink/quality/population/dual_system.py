"""The dual-system estimate: the census's correct records, over the share of the survey that the census holds.

Each figure is linearised in two things of each stratum: the *ratio* of the survey to its matches, and the
*rate* of erroneous records in the census.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack
from scipy.special import ndtri, stdtrit

from fastlink.quality.population.census_sample import Enumerations
from fastlink.quality.population.placing import Placing
from fastlink.quality.population.survey import Survey
from fastlink.quality.population.tally import Tally
from fastlink_kernels.jit import Array

_LEVEL = 0.975  # the upper end of a 95% interval
_NEGLIGIBLE = 0.005  # of the census: strata with no match that hold less are taken to be like the rest


@dataclass(frozen=True)
class Figure:
    """Arrays over the strata, and then their sum. The value is NaN where there is no match."""

    value: Array
    standard_error: Array  # of sampling
    margins: Array  # [below or above, stratum], for this count of the census


@dataclass(frozen=True)
class Duplicates:
    """Their share of one file's records, with its 95% margin."""

    share: float = 0.0
    margin: float = 0.0


@dataclass(frozen=True)
class Estimate:
    """Arrays over the strata, and then their sum."""

    census: Array
    census_margin: Array
    survey: Array  # records, without their weights
    matches: Array
    population: Figure
    omissions: Figure
    erroneous: Figure
    extremes: Array  # [all open cases are erroneous, or none is, stratum]: the population


def estimate(
    tally: Tally,
    survey: Survey,
    placing: Placing,
    enumerations: Enumerations | None = None,
    duplicates: tuple[Duplicates, Duplicates] = (Duplicates(), Duplicates()),
) -> Estimate:
    """Without `enumerations`, the census's only erroneous records are its `duplicates`."""
    ratios, census = _Ratios(tally, survey, placing, duplicates[1]), placing.census
    rates = _FollowedUp(enumerations, placing) if enumerations else _Unvisited(duplicates[0], placing)
    correct, ratio = census * (1 - rates.value), ratios.value

    def figure(value: Array, by_ratio: Array, by_rate: Array) -> Figure:
        """`by_ratio` and `by_rate` are the value's derivatives."""
        of_ratios, of_rates = ratios.errors(by_ratio), rates.errors(by_rate)
        variance = of_ratios.variance + of_rates.variance
        sampling = ndtri(_LEVEL) * np.sqrt(variance + of_ratios.unseen + of_rates.unseen)
        if survey.areas is not None:  # both samples come from the same areas, so their effects add up there
            effects = of_ratios.by_area + of_rates.by_area
            variance, freedom = _between_areas(effects, survey, ratios.unsampled_areas)
            sampling = np.maximum(sampling, stdtrit(freedom, _LEVEL) * np.sqrt(variance))
        margins = np.sqrt(sampling**2 + of_ratios.further + of_rates.further)
        return Figure(_with_total(value, census), np.sqrt(variance), margins)

    erroneous = figure(census * rates.value, 0 * census, census)
    omissions = figure(correct * (ratio - 1), correct, -census * (ratio - 1))
    population = figure(correct * ratio, correct, -census * ratio)
    return Estimate(
        census=_with_sum(census),
        census_margin=ndtri(_LEVEL) * np.sqrt(np.append(placing.census_variance, 0)),
        survey=_with_sum(ratios.total(tally.size)),
        matches=_with_sum(ratios.matches),
        population=population,
        omissions=replace(omissions, value=population.value - _with_sum(census) + erroneous.value),
        erroneous=erroneous,
        extremes=np.array([_with_total(census * (1 - rate) * ratio, census) for rate in rates.extremes]),
    )


@dataclass(frozen=True)
class _Errors:
    """What one sample adds to a figure's uncertainty, in each stratum and in their sum."""

    variance: Array | float = 0.0  # were its records drawn one by one
    unseen: Array | float = 0.0  # that of one imagined case, for where the sample happens to have none
    by_area: csr_array | int = 0  # [area, stratum]: the linearised effects
    further: Array | float = 0.0  # squared margins below and above, from other causes than sampling


class _Ratios:
    """The survey's sample. Its weight over that of its matches is the `value`."""

    def __init__(self, tally: Tally, survey: Survey, placing: Placing, duplicates: Duplicates) -> None:
        self._tally, self._survey, self._placing, self._duplicates = tally, survey, placing, duplicates
        self.matches = self.total(tally.matched)
        self._found = np.where(self.matches >= 0.5, self.total(tally.holding), np.nan)
        self._with_duplicates = self.total(tally.weighted) / self._found
        self.value = self._with_duplicates * (1 - duplicates.share)

    def total(self, of_cells: Array, of_kinds: csr_array | None = None) -> Array:
        parts = self._placing.parts
        return np.bincount(self._placing.kind, of_cells, parts.shape[0]) @ (
            parts if of_kinds is None else of_kinds
        )

    @cached_property
    def unsampled_areas(self) -> Array:
        """The finite-population correction of each design stratum."""
        tally, count = self._tally, self._survey.strata.max() + 1
        matched, held = (
            np.bincount(tally.design_stratum, sums, count) for sums in (tally.matched, tally.holding)
        )
        return _unsampled(matched, self._placing.census.sum() * held / (held.sum() + 1e-12))

    def errors(self, derivative: Array) -> _Errors:
        tally, placing, total = self._tally, self._placing, self.total
        # What a unit of weight adds to each estimate: if the census lacks the person, and if it holds them.
        unit = derivative * (1 - self._duplicates.share) / self._found
        lacked, held = (
            _effect(placing.parts, of_strata) for of_strata in (unit, unit * (1 - self._with_duplicates))
        )
        unsampled = _unsampled_by_cell(tally, placing, self._survey.strata.max() + 1)
        lacking, holding = unsampled * tally.lacking_squares, unsampled * tally.holding_squares
        cells = np.arange(len(placing.kind))
        of_cells = csr_array(
            (np.ones(len(cells)), (cells, placing.kind)), (len(cells), placing.parts.shape[0])
        )
        # Were the probabilities right, the matches would vary only by the doubtful pairs' luck. They are
        # a model's, and err together, so both corrections are also uncertain, over the whole of their ranges.
        luck = ndtri(_LEVEL) ** 2 * total(tally.luck, (lacked - held) ** 2)
        false, missed = np.array([[total(end, lacked - held) for end in ends] for ends in tally.leeway])
        duplicates = _with_sum(np.nan_to_num(derivative * self._with_duplicates)) * self._duplicates.margin
        return _Errors(
            variance=total(lacking, lacked**2) + total(holding, held**2),
            unseen=total(holding, lacked**2) / _with_sum(self.matches).clip(0.5),
            by_area=tally.by_area[0] @ of_cells @ lacked + tally.by_area[1] @ of_cells @ held,
            further=luck + false**2 + missed[::-1] ** 2 + duplicates**2,
        )


class _Unvisited:
    """The rate of erroneous records where there was no follow-up: the duplicates, spread evenly."""

    def __init__(self, duplicates: Duplicates, placing: Placing) -> None:
        self._margin, self.value = duplicates.margin, np.full(len(placing.census), duplicates.share)
        self.extremes = self.value, self.value

    def errors(self, derivative: Array) -> _Errors:
        return _Errors(further=(_with_sum(np.nan_to_num(derivative)) * self._margin) ** 2)


class _FollowedUp:
    """The census's sample. Its weighted share of erroneous records is the `value`."""

    def __init__(self, enumerations: Enumerations, placing: Placing) -> None:
        self._sample, self._parts = enumerations, placing.of_census
        erroneous, correct = (by_area.sum(axis=0) @ self._parts for by_area in enumerations.by_area)
        self._records = enumerations.records @ self._parts
        is_sampled = self._records >= 0.5  # any other stratum has only movers in the survey
        self._weight = np.where(is_sampled, erroneous + correct, np.inf)
        self.value = np.where(
            is_sampled, erroneous / self._weight, erroneous.sum() / (erroneous + correct).sum()
        )
        as_erroneous, as_correct = enumerations.open @ self._parts / self._weight
        self.extremes = self.value + as_correct, self.value - as_erroneous
        self._unsampled = self._parts @ (1 - self._records / placing.census).clip(0)  # by label

    def errors(self, derivative: Array) -> _Errors:
        sample, unit = self._sample, derivative / self._weight
        if_erroneous, if_correct = (_effect(self._parts, unit * (part - self.value)) for part in (1, 0))
        erroneous, correct = self._unsampled * sample.squares
        return _Errors(
            variance=erroneous @ if_erroneous**2 + correct @ if_correct**2,
            unseen=correct @ if_erroneous**2 / _with_sum(self._records).clip(0.5),
            by_area=sample.by_area[0] @ if_erroneous + sample.by_area[1] @ if_correct,
            further=ndtri(_LEVEL) ** 2 * sample.imputation_variance @ _effect(self._parts, unit) ** 2,
        )


def _effect(parts: csr_array, of_strata: Array) -> csr_array:
    """[row of `parts`, stratum or their sum]: what a unit of weight adds, from that in each stratum."""
    by_stratum = parts @ diags_array(np.nan_to_num(of_strata))
    return hstack([by_stratum, csr_array(by_stratum.sum(axis=1)[:, None])], "csr")


def _with_sum(values: Array) -> Array:
    return np.append(values, values.sum())


def _with_total(values: Array, census: Array) -> Array:
    """A mistyped year can make a stratum of one record, which must not cost the whole total."""
    known = ~np.isnan(values)
    if not known.any() or census[~known].sum() > _NEGLIGIBLE * census.sum():
        return np.append(values, np.nan)
    return np.append(values, values[known].sum() * census.sum() / census[known].sum())


def _unsampled(matched: Array, census: Array) -> Array:
    """The finite-population correction: the share of these people of the census that the survey lacks."""
    return (1 - matched / (census + 1e-12)).clip(1 / (census + 1))


def _unsampled_by_cell(tally: Tally, placing: Placing, design_strata: int) -> Array:
    """Each cell's correction: that of its stratum, within its design stratum.

    The census need not have the design strata, since the weighted matches stand for it.
    """
    cells = np.arange(len(placing.kind))
    in_design = csr_array((np.ones(len(cells)), (tally.design_stratum, cells)), (design_strata, len(cells)))
    parts = placing.parts[placing.kind].tocoo()  # [cell, stratum]
    matched, holding = (
        (in_design @ diags_array(counts) @ parts).toarray() for counts in (tally.matched, tally.holding)
    )
    unsampled = _unsampled(matched, placing.census * holding / (holding.sum(axis=0) + 1e-12))
    return np.bincount(
        parts.row, parts.data * unsampled[tally.design_stratum[parts.row], parts.col], len(cells)
    )


def _between_areas(effects: csr_array, survey: Survey, unsampled: Array) -> tuple[Array, Array]:
    """The linearised variance of [area, estimate] effects, and Satterthwaite's degrees of freedom.

    An area that is alone in its design stratum is measured from the whole survey's mean, which is nil.
    """
    strata, count = survey.stratum_of_areas, survey.areas_by_stratum
    members = csr_array((np.ones(len(strata)), (strata, np.arange(len(strata)))), (len(count), len(strata)))
    squares = members @ effects**2 - diags_array((count > 1) / count.clip(1)) @ (members @ effects) ** 2
    parts = diags_array(unsampled * count / (count - 1).clip(1)) @ squares
    variance = parts.sum(axis=0).clip(0)
    return variance, (variance**2 / (1 / (count - 1).clip(1) @ parts**2 + 1e-300)).clip(1)
