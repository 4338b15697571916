"""The dual-system estimate: the census's count, over the share of the survey that the census holds."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack
from scipy.special import ndtri, stdtrit

from fastlink.estimation.columns import Survey
from fastlink.estimation.placing import Placing
from fastlink.estimation.shares import Shares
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


def estimate(shares: Shares, survey: Survey, placing: Placing) -> Estimate:
    weight, kinds = survey.weights[shares.survey], placing.parts.shape[0]

    def total(of_shares: Array, of_kinds: csr_array = placing.parts) -> Array:
        return np.bincount(placing.kind, of_shares, kinds) @ of_kinds

    def with_sum(values: Array) -> Array:
        return np.append(values, values.sum())

    def effect(of_strata: Array) -> csr_array:
        own = placing.parts @ diags_array(np.nan_to_num(of_strata))
        return hstack([own, csr_array(own.sum(axis=1)[:, None])], "csr")

    census, matches = placing.census, total(shares.matched)
    found = np.where(matches >= 0.5, total(weight * shares.matched), np.nan)
    ratio = total(weight * shares.size) / found
    # What a unit of weight adds to each estimate: if the census lacks the person, and if it holds them.
    lacked, held = effect(census / found), effect(census / found * (1 - ratio))
    lacking, holding = weight * (shares.size - shares.matched), weight * shares.matched

    unsampled = _unsampled(shares, survey, census.sum())
    left = weight * unsampled[survey.strata[shares.survey]]
    variance = total(left * lacking, lacked**2) + total(left * holding, held**2)
    # One imagined miss keeps the margin above zero where the census happens to hold the whole survey.
    one_miss = total(left * holding, lacked**2) / with_sum(matches).clip(0.5)
    sampling = ndtri(_LEVEL) * np.sqrt(variance + one_miss)
    if survey.areas is not None:
        cells, shape = (survey.areas[shares.survey], placing.kind), (survey.areas.max() + 1, kinds)
        effects = csr_array((lacking, cells), shape) @ lacked + csr_array((holding, cells), shape) @ held
        variance, freedom = _between_areas(effects, survey, unsampled)
        sampling = np.maximum(sampling, stdtrit(freedom, _LEVEL) * np.sqrt(variance))

    # Were the probabilities right, the matches would vary only by the luck of the doubtful pairs. They are a
    # model's, and err together, so both corrections are also uncertain, over the whole of their ranges.
    luck = ndtri(_LEVEL) ** 2 * total(weight * holding * (1 - shares.matched).clip(0), (lacked - held) ** 2)
    false, missed = np.array([[total(weight * end, lacked - held) for end in own] for own in shares.leeway])
    return Estimate(
        with_sum(census),
        with_sum(total(shares.size)),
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


def _unsampled(shares: Shares, survey: Survey, census: float) -> Array:
    """Each design stratum's finite-population correction: the share of its census that the survey lacks.

    The census need not have the strata, since the weighted matches stand for it.
    """
    own, count = survey.strata[shares.survey], survey.strata.max() + 1
    weighted = np.bincount(own, survey.weights[shares.survey] * shares.matched, count) + 1e-12
    sampled = np.bincount(own, shares.matched, count) / (census * weighted / weighted.sum())
    return (1 - sampled).clip(1 / (census + 1))


def _between_areas(effects: csr_array, survey: Survey, unsampled: Array) -> tuple[Array, Array]:
    """The linearised variance of [area, estimate] effects, and Satterthwaite's degrees of freedom.

    An area that is alone in its design stratum is measured from the whole survey's mean, which is nil.
    """
    assert survey.areas is not None
    (areas, first), count = np.unique(survey.areas, return_index=True), survey.areas_by_stratum
    members = csr_array((np.ones(len(areas)), (survey.strata[first], areas)), (len(count), effects.shape[0]))
    squares = members @ effects**2 - diags_array((count > 1) / count.clip(1)) @ (members @ effects) ** 2
    parts = diags_array(unsampled * count / (count - 1).clip(1)) @ squares
    variance = parts.sum(axis=0).clip(0)
    return variance, (variance**2 / (1 / (count - 1).clip(1) @ parts**2 + 1e-300)).clip(1)
