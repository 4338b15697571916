"""The fieldwise method between two files."""

import numpy as np

from fastlink.compare.offsets import find_offset
from fastlink.compare.rough import evidence_columns, overlap_by_block
from fastlink.model.fieldwise.fit import Priors, fit_model, fit_priors
from fastlink.model.fieldwise.frequencies import Fields
from fastlink.model.fieldwise.partners import Rivals
from fastlink.model.fieldwise.saved import Model, describe, field_weights, starting_matches
from fastlink.model.fieldwise.search import grade, sweep
from fastlink.model.fieldwise.trust import doubts_of_fit, tally, warn_of_doubts
from fastlink.model.method import Candidates, Fit, Method, Sample, Strata, Weights, weighed_pairs
from fastlink.partition import Partition
from fastlink_kernels.evidence import Observed, log_ratios
from fastlink_kernels.jit import Array


def fit(sample: Sample) -> Fit:
    partition = sample.partition
    fields = Fields.of(evidence_columns(partition))
    model, expected = fit_model(sample, fields, *starting_matches(partition.job.model, fields))
    links = sample.candidates[expected.probability > 0.5]
    numbers = [
        column for column in partition.compared if column.kind == "number" and not column.field.distance
    ]
    offsets = {column.field.name: offset for column in numbers if (offset := find_offset(column, links))}
    return Fit(
        model,
        describe(model, fields, partition.profile),
        doubts_of_fit(model, fields),
        offsets,
        expected.priors,
    )


def weigh(
    model: Model, partition: Partition, pairs: Candidates, strata: Strata, priors: Priors | None
) -> Weights:
    """A pair's weight is its log-likelihood ratio, plus the log-odds of its stratum and its records."""
    priors = priors or fit_priors(model, Fields.of(evidence_columns(partition)), pairs, strata)
    weight = (
        log_ratios(Observed(pairs.levels, priors.commonness), model.matches, model.classes) + priors.log_odds
    )
    probability = Rivals(pairs, strata.relation, priors.freedom).probabilities(weight, final=True)
    evidence = field_weights(
        model.matches / model.plain_chance, pairs.levels, priors.commonness, priors.log_odds
    )
    return Weights(
        weighed_pairs(pairs, strata.of[0][pairs.a], weight, probability, evidence), tally(probability, strata)
    )


def weigh_lost(model: Model, sample: Sample) -> Array:
    """Lost matches have more errors than found ones, so the fitted rates are blurred with the starting ones.

    Only their share is fitted afresh: free rates would drift to describe namesakes.
    """
    if not len(sample.candidates):
        return np.zeros(0)
    fields = Fields.of(evidence_columns(sample.partition))
    blurred, expected = fit_model(sample, fields, (model.matches + fields.start) / 2, fixed=True)
    return weigh(
        blurred, sample.partition, sample.candidates, sample.strata, expected.priors
    ).pairs.probability


FIELDWISE = Method(
    rounds=lambda rules: [rules],
    by_block=overlap_by_block,
    standardise=None,
    sweep=sweep,
    grade=grade,
    fit=fit,
    weigh=weigh,
    warn=warn_of_doubts,
    weigh_lost=weigh_lost,
)
