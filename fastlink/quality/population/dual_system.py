"""The dual-system estimate: the census's count, over the share of the survey that the census holds."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack
from scipy.special import ndtri, stdtrit

from fastlink.quality.population.placing import Placing
from fastlink.quality.population.survey import Survey
from fastlink.quality.population.tally import Tally
from fastlink_kernels.jit import Array

_LEVEL = 0.975  # the upper end of a 95% interval
_NEGLIGIBLE = 0.005  # of the census: strata with no match that hold less are taken to be like the rest


@dataclass(frozen=True)
class Estimate:
    """Arrays over the strata, and then their sum. The population is NaN where there is no match."""

    census: Array
    survey: Array  # records, without their weights
    matches: Array
    population: Array
    standard_error: Array  # of sampling
    margins: Array  # [below or above, stratum], for this count of the census
    census_margin: Array
    least_people: float = 1.0  # that the census has counted, for each of its records

    def without_duplicates(self, shares: Array, margins: Array) -> "Estimate":
        """The estimate if these shares of the census and of the survey are duplicates, with these margins."""
        scale, margin = np.prod(1 - shares), np.linalg.norm(margins / (1 - shares))
        return replace(
            self,
            population=scale * self.population,
            standard_error=scale * self.standard_error,
            margins=scale * np.hypot(self.margins, margin * self.population),
            least_people=float(1 - shares[0] - margins[0]),
        )


def estimate(tally: Tally, survey: Survey, placing: Placing) -> Estimate:
    kinds = placing.parts.shape[0]

    def total(of_cells: Array, of_kinds: csr_array = placing.parts) -> Array:
        return np.bincount(placing.kind, of_cells, kinds) @ of_kinds

    def with_sum(values: Array) -> Array:
        return np.append(values, values.sum())

    def effect(of_strata: Array) -> csr_array:
        by_stratum = placing.parts @ diags_array(np.nan_to_num(of_strata))
        return hstack([by_stratum, csr_array(by_stratum.sum(axis=1)[:, None])], "csr")

    census, matches = placing.census, total(tally.matched)
    found = np.where(matches >= 0.5, total(tally.holding), np.nan)
    ratio = total(tally.weighted) / found
    # What a unit of weight adds to each estimate: if the census lacks the person, and if it holds them.
    lacked, held = effect(census / found), effect(census / found * (1 - ratio))

    design_strata = survey.strata.max() + 1
    unsampled = _unsampled_by_cell(tally, placing, design_strata)
    lacking, holding = unsampled * tally.lacking_squares, unsampled * tally.holding_squares
    variance = total(lacking, lacked**2) + total(holding, held**2)
    # One imagined miss keeps the margin above zero where the census happens to hold the whole survey.
    one_miss = total(holding, lacked**2) / with_sum(matches).clip(0.5)
    sampling = ndtri(_LEVEL) * np.sqrt(variance + one_miss)
    if survey.areas is not None:
        of_cells = csr_array(
            (np.ones(len(placing.kind)), (np.arange(len(placing.kind)), placing.kind)),
            (len(placing.kind), kinds),
        )
        effects = tally.by_area[0] @ of_cells @ lacked + tally.by_area[1] @ of_cells @ held
        sums = (
            np.bincount(tally.design_stratum, counts, design_strata)
            for counts in (tally.matched, tally.holding)
        )
        matched, held_weight = sums
        unsampled = _unsampled(matched, census.sum() * held_weight / (held_weight.sum() + 1e-12))
        variance, freedom = _between_areas(effects, survey, unsampled)
        sampling = np.maximum(sampling, stdtrit(freedom, _LEVEL) * np.sqrt(variance))

    # Were the probabilities right, the matches would vary only by the luck of the doubtful pairs. They are a
    # model's, and err together, so both corrections are also uncertain, over the whole of their ranges.
    luck = ndtri(_LEVEL) ** 2 * total(tally.luck, (lacked - held) ** 2)
    false, missed = np.array([[total(end, lacked - held) for end in ends] for ends in tally.leeway])
    return Estimate(
        with_sum(census),
        with_sum(total(tally.size)),
        with_sum(matches),
        population=np.append(census * ratio, _total(census, ratio)),
        standard_error=np.sqrt(variance),
        margins=np.sqrt(sampling**2 + luck + false**2 + missed[::-1] ** 2),
        census_margin=ndtri(_LEVEL) * np.sqrt(np.append(placing.census_variance, 0)),
    )


def _total(census: Array, ratio: Array) -> float:
    """A mistyped year can make a stratum of one record, which must not cost the whole total."""
    known = ~np.isnan(ratio)
    if not known.any() or census[~known].sum() > _NEGLIGIBLE * census.sum():
        return np.nan
    return float(census[known] @ ratio[known] * census.sum() / census[known].sum())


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
