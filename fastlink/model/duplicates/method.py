"""The fieldwise method for a file against itself."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastlink.compare.rough import evidence_columns, prepared
from fastlink.journal import Journal
from fastlink.model.constants import RARE_DUPLICATES
from fastlink.model.duplicates.classes import find_mixture
from fastlink.model.duplicates.kinship import Kinship
from fastlink.model.duplicates.mixture import CHANCE, DUPLICATES, Fitter
from fastlink.model.duplicates.patterns import Patterns
from fastlink.model.fieldwise.frequencies import Commonness, Fields, count_values
from fastlink.model.fieldwise.method import FIELDWISE, weigh_lost
from fastlink.model.fieldwise.nonmatches import chance_shares
from fastlink.model.fieldwise.saved import Model, describe, starting_matches
from fastlink.model.fieldwise.search import pairs_within_strata
from fastlink.model.fieldwise.trust import doubts_of_fit, tally, warn_of_doubts
from fastlink.model.method import Candidates, Fit, Sample, Strata, Weights, logistic, weighed_pairs
from fastlink.pairs import Pairs
from fastlink.partition import Partition, Profile
from fastlink_kernels.evidence import Classes, Observed, count_levels
from fastlink_kernels.groups import group_log_odds
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class DuplicateModel(Model):
    mixture: Classes  # the duplicates first, in numbers of pairs
    shared: Array  # see Mixture
    worth: float  # the nats that all fields give two records of one person


def _guess(pairs: Candidates, strata: Strata) -> Array:
    return logistic(pairs.scores - np.log(int(strata.totals[0].sum())) - RARE_DUPLICATES)


def _count_values(
    fields: Fields, strata: Strata, pairs: Pairs, levels: Array, guess: Array
) -> tuple[Commonness, Array]:
    present = (strata.of[0] >= 0).astype(np.float64)
    return count_values(fields, pairs, levels, guess, (present, present), one_file=True)


def fit(sample: Sample) -> Fit:
    partition, pairs, strata = sample.partition, sample.candidates, sample.strata
    fields, guess = Fields.of(evidence_columns(partition)), _guess(pairs, strata)
    records, total = int(strata.sizes[0].sum()), int(strata.totals[0].sum())
    others = pairs_within_strata(sample)
    others = others[others.places_among(pairs) < 0]
    levels = np.concatenate([pairs.levels, prepared(partition)[0].levels(others)])
    commonness, common = _count_values(fields, strata, Pairs.joined([pairs, others]), levels, guess)
    strangers = count_levels(levels, np.append((1 - guess) * (total / records), others.stands_for))
    usual = commonness.usual  # exact, where the counts of the values tell it
    chance = np.where(usual > 0, usual, chance_shares(strangers, usual, others.stands_for.max(initial=1)))

    start, fixed = starting_matches(partition.job.model, fields)
    kinship = Kinship(fields.columns, partition.present[0], fields.start)
    patterns = Patterns.of(Observed(pairs.levels, common[: len(pairs)]), start > chance)
    fitter = Fitter(patterns, kinship, fields.kinds, start, fixed, records)
    mixture, converged = find_mixture(fitter, chance, records * (total - 1) / 2, guess.sum() + 1)

    (sizes, sharing, _), shared = mixture.classes, mixture.shared
    matches = chance + sharing[DUPLICATES, :, None] * (shared[DUPLICATES] - chance)
    classes = Classes(sizes[CHANCE:] / sizes[CHANCE:].sum(), sharing[CHANCE:], chance)
    model = DuplicateModel(matches, chance, classes, converged, mixture.classes, shared, kinship.worth)
    return Fit(
        model, describe(model, fields, partition.profile), doubts_of_fit(model, fields), priors=commonness
    )


def weigh(
    model: DuplicateModel, partition: Partition, pairs: Candidates, strata: Strata, counted: Commonness | None
) -> Weights:
    fields, grader = Fields.of(evidence_columns(partition)), prepared(partition)[0]
    commonness = counted or _count_values(fields, strata, pairs, pairs.levels, _guess(pairs, strata))[0]

    def weigh_groups(between: Pairs, starts: Array, levels: Array | None = None) -> tuple[Array, Array]:
        levels = grader.levels(between) if levels is None else levels
        return group_log_odds(
            Observed(levels, commonness.of(between, levels)), starts, model.shared, model.mixture
        )

    weight, evidence = weigh_groups(pairs, np.arange(len(pairs)), pairs.levels)
    weighed = weighed_pairs(pairs, pairs.a, weight, logistic(weight), evidence)
    return Weights(weighed, tally(weighed.probability, strata), weigh_groups=weigh_groups)


def _warn(fit: Fit, tallies: dict[str, Any], profile: Profile, journal: Journal) -> None:
    if fit.model.worth < np.log(profile.totals[0]) / 2:
        journal.warn(
            "the compared fields are far too weak to single out a person, so records that agree on all "
            "of them may be different people. Compare more fields if there are any."
        )
    warn_of_doubts(fit, tallies, profile, journal)


def _weigh_lost(model: DuplicateModel, sample: Sample) -> Array:
    """The neighbours that no pass reached are too few to be learnt, and would pass for duplicates."""
    fields, probability = Fields.of(evidence_columns(sample.partition)), np.zeros(len(sample.candidates))
    kinship = Kinship(fields.columns, sample.partition.filled[0], fields.start)
    plausible = kinship.may_be_one_person(sample.candidates.levels)
    probability[plausible] = weigh_lost(model, replace(sample, candidates=sample.candidates[plausible]))
    return probability


DUPLICATES_WITHIN = replace(FIELDWISE, fit=fit, weigh=weigh, warn=_warn, weigh_lost=_weigh_lost)
