"""The census's records in the surveyed areas, which are a second sample, and how many are erroneous."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from fastlink.errors import InputError
from fastlink.job.checks import Options
from fastlink.quality.population.keys import Combinations, key_readers, numbered_pieces
from fastlink.quality.population.strata import Strata
from fastlink.quality.population.survey import Survey
from fastlink.read.cells import TEXT
from fastlink.read.follow_up import CORRECT, ERRONEOUS, STATUSES, Visit
from fastlink.run.outcome import Outcome
from fastlink.run.reopen import Originals
from fastlink_kernels.jit import Array

FATES = (*STATUSES, "unvisited", "linked")
_CORRECT, _ERRONEOUS, _UNRESOLVED, _UNVISITED, _LINKED = range(len(FATES))
_STRAY = 0.2  # of the survey's usual records for each of the census's; an area with fewer is a mistyped code
_PRIOR_CASES = 10.0  # that pull a group's share of erroneous records towards that of a wider one


def surveyed_areas(outcome: Outcome, originals: Originals, survey: Survey, options: Options) -> Array:
    """For each record of the census, the survey's area that it lies in, or -1."""
    assert survey.areas is not None
    area, within = options.names("area") or [], survey.weights > 0
    # Where the areas' codes start again in each design stratum, the census must have those too.
    for names in (area, [*(options.names("design_strata") or ()), *area]):
        readers = key_readers(originals.sample, names)
        met = Combinations(readers)
        in_survey = _numbered(outcome, originals, met, 1, within)[within]
        areas = np.full(len(outcome.ids[1]) + 1, -1, np.int32)
        areas[in_survey] = survey.areas[within]
        if (areas[in_survey] == survey.areas[within]).all():
            break
    in_census = _numbered(outcome, originals, met, 0, outcome.in_scope(0))
    of_survey, of_census = (
        np.bincount(numbers, minlength=len(met.lacking(list(readers))))
        for numbers in (in_survey, in_census[in_census >= 0])
    )
    is_taken = (of_survey > 0) & (of_census > 0) & ~met.lacking(list(readers)[-1:])
    if not is_taken.any():
        raise InputError(f"no value of {area[0]} is in both files. Name the areas that both use, as A=B.")
    is_taken &= of_survey >= _STRAY * of_census * np.median((of_survey / of_census.clip(1))[in_survey])
    taken = np.full(len(is_taken) + 1, -1, np.int32)
    taken[np.flatnonzero(is_taken)] = areas[np.flatnonzero(is_taken)]
    return taken[in_census]


def _numbered(outcome: Outcome, originals: Originals, met: Combinations, side: int, counted: Array) -> Array:
    """Each counted record's combination, and -1 for the others."""
    numbers = np.full(len(counted), -1, np.int32)
    for texts, records in numbered_pieces(outcome, originals, side):
        numbers[records[counted[records]]] = met.number(texts, side, counted[records])
    return numbers


@dataclass(frozen=True)
class CensusSample:
    """Arrays over its records."""

    records: Array  # their numbers in the census
    areas: Array
    weights: Array  # the mean of the survey's weights in the area
    fates: Array  # see FATES
    doubt: Array  # the chance that the census lacks the person whom it is linked to
    likeness: Array  # records with one number are alike for imputation

    @classmethod
    def of(
        cls, outcome: Outcome, originals: Originals, survey: Survey, options: Options, visits: Sequence[Visit]
    ) -> "CensusSample":
        assert survey.areas is not None
        areas = surveyed_areas(outcome, originals, survey, options)
        visited = outcome.numbers(0, pa.array([visit.id for visit in visits], TEXT))
        if (visited < 0).any():
            visit = visits[int(np.argmax(visited < 0))]
            raise InputError(f"{visit.place} has the id {visit.id!r}, which the census lacks. Correct it.")
        fates = np.where(outcome.partners(0) >= 0, np.int8(_LINKED), np.int8(_UNVISITED))
        has_status = np.array([bool(visit.status) for visit in visits], np.bool_)
        fates[visited[has_status]] = [STATUSES.index(visit.status) for visit in visits if visit.status]
        records = np.flatnonzero(areas >= 0)
        fates = fates[records]
        if (fates != _LINKED).any() and not (fates <= _ERRONEOUS).any():
            raise InputError(
                f"the follow-up gives no record of the surveyed areas as {CORRECT} or {ERRONEOUS}. Fill in "
                "its column `status`, and check --area."
            )
        weights = np.bincount(survey.areas, survey.weights) / np.bincount(
            survey.areas, survey.weights > 0
        ).clip(1)
        in_census = outcome.total(1, outcome.chance_of)
        doubt = (1 - in_census[outcome.partners(0)[records]]).clip(0)
        looks_repeated = np.isin(records, visited[[visit.looks_repeated for visit in visits]])
        likeness = (
            2 * _has_linked_housemate(outcome, originals, areas >= 0, fates == _LINKED) + looks_repeated
        )
        return cls(
            records, areas[records], weights[areas[records]], fates, doubt * (fates == _LINKED), likeness
        )

    @property
    def counts(self) -> dict[str, int]:
        return dict(zip(FATES, np.bincount(self.fates, minlength=len(FATES)).tolist(), strict=True))


def _has_linked_housemate(
    outcome: Outcome, originals: Originals, is_sampled: Array, is_linked: Array
) -> Array:
    """For each sampled record. A whole household that the survey lacks has mostly moved, or was missed."""
    if not (household := originals.job.household):
        return np.zeros(len(is_linked), np.bool_)
    met = Combinations(key_readers(originals.sample, [household.name]))
    homes = _numbered(outcome, originals, met, 0, is_sampled)[is_sampled]
    return (np.bincount(homes, is_linked)[homes] > is_linked) & ~met.lacking(list(met.values))[homes]


@dataclass(frozen=True)
class Enumerations:
    """A census sample, summed by the labels of the strata. All but `records` are weighted."""

    by_area: tuple[csr_array, csr_array]  # [area, label]: the erroneous records, and the correct ones
    squares: Array  # [erroneous or correct, label]: the same, with the weights squared
    records: Array
    open: Array  # [erroneous or correct, label]: the parts of those that are unresolved or unvisited
    imputation_variance: Array

    @classmethod
    def of(cls, sample: CensusSample, strata: Strata, areas: int, trusts_links: bool) -> "Enumerations":
        """A record whose link is false is as likely to be erroneous as an unlinked one."""
        labels, count = strata.of[0][sample.records].astype(np.int64), len(strata.codes)
        groups, weights = sample.likeness * count + labels, sample.weights
        is_open = np.isin(sample.fates, (_UNRESOLVED, _UNVISITED))
        imputed = is_open + (0 if trusts_links else sample.doubt)
        is_resolved, is_erroneous = sample.fates <= _ERRONEOUS, sample.fates == _ERRONEOUS

        rate = np.full(len(labels), is_erroneous.sum() / max(is_resolved.sum(), 1))
        for alike in (sample.likeness, groups):
            cases = np.bincount(alike, is_resolved)[alike]
            rate = (np.bincount(alike, is_erroneous)[alike] + _PRIOR_CASES * rate) / (cases + _PRIOR_CASES)
        erroneous = is_erroneous + imputed * rate
        # Each imputed record may be either, and all those of a group share the error of its rate.
        shared = np.bincount(groups, weights * imputed)[groups] / (cases + 1)
        variance = weights * imputed * rate * (1 - rate) * (weights + shared)

        def by_label(values: Array) -> Array:
            return np.bincount(labels, values, count)

        def by_area(values: Array) -> csr_array:
            return csr_array((weights * values, (sample.areas, labels)), (areas, count))

        return cls(
            by_area=(by_area(erroneous), by_area(1 - erroneous)),
            squares=np.array([by_label(weights**2 * part) for part in (erroneous, 1 - erroneous)]),
            records=np.bincount(labels, minlength=count),
            open=np.array([by_label(weights * is_open * part) for part in (rate, 1 - rate)]),
            imputation_variance=by_label(variance),
        )
