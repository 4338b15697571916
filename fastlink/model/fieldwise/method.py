"""The fieldwise method, between two files or within one."""

from dataclasses import replace

import numpy as np

from fastlink.fields.evidence import overlap_by_block
from fastlink.fields.offsets import find_offset
from fastlink.fields.pairs import Pairs
from fastlink.fields.partition import Partition
from fastlink.fields.rules import asked_pairs
from fastlink.model.constants import FEW_MATCHES
from fastlink.model.fieldwise.classes import Model
from fastlink.model.fieldwise.expectation import Expectation
from fastlink.model.fieldwise.fit import fit_model
from fastlink.model.fieldwise.frequencies import Fields
from fastlink.model.fieldwise.rivals import Rivals
from fastlink.model.fieldwise.saved import describe, starting_matches
from fastlink.model.fieldwise.selftest import self_test
from fastlink.model.fieldwise.strangers import sweep
from fastlink.model.fieldwise.training import Pool
from fastlink.model.fieldwise.trust import doubts_of_fields, doubts_of_fit, tally, warn_of_doubts
from fastlink.model.fieldwise.verdicts import Verdicts
from fastlink.model.method import Fit, Method, Sample, Strata, Weights, weighed_pairs
from fastlink.search.candidates import Candidates, grade
from fastlink.search.rough import grader_of
from fastlink_kernels.evidence import MATCH, STRANGER, Observed, field_weights, group_densities
from fastlink_kernels.jit import Array


def fit(sample: Sample) -> Fit:
    partition = sample.partition
    fields = Fields.of(partition)
    verdicts = Verdicts.of(partition, sample.candidates)
    pool = Pool(sample, fields, verdicts)
    is_of_sample = partition.records.sizes[0] < partition.profile.totals[0]
    beliefs = replace(fields.beliefs(partition.relation), is_of_sample=is_of_sample)
    fitted = fit_model(pool, beliefs, starting_matches(partition.job.model, fields, beliefs))
    model = fitted.model
    if verdicts.refused.any():
        expected = _settled(model, fields, sample.candidates, sample.strata, verdicts)
        rivals = Rivals(expected.pairs, partition.relation)
        model = replace(
            model, correction=expected.verdicts.correction(expected.weight, expected.observed, rivals)
        )
    links = pool.expected.pairs[pool.expected.probability > 0.5]
    numbers = [
        column for column in partition.compared if column.kind.per_year == 1 and not column.field.distance
    ]
    offsets = {column.field.name: offset for column in numbers if (offset := find_offset(column, links))}
    if partition.relation.one_file:  # which record of a pair is the first means nothing
        offsets = {}
    fitted = replace(fitted, last=replace(fitted.last, model=model))
    described = describe(fitted, fields, partition.profile)
    doubts = tuple(doubts_of_fields(fitted.objective.prior.beliefs, partition.profile))
    if len(links) >= FEW_MATCHES:
        doubts += tuple(doubts_of_fit(described, fitted.converged, partition.relation))
    return Fit(model, described, doubts, offsets, self_test(fitted, pool.expected))


def _settled(
    model: Model,
    fields: Fields,
    pairs: Candidates,
    strata: Strata,
    verdicts: Verdicts,
    needed: Array | bool = False,
) -> Expectation:
    expected = Expectation(fields, pairs, strata, pairs, pairs.levels, near_scales=model.near_scales)
    expected.heed(replace(verdicts, share=model.known_share))
    expected.settle(model, needed)
    return expected


def weigh(model: Model, partition: Partition, pairs: Candidates, strata: Strata) -> Weights:
    """A pair's weight is its log-likelihood ratio, plus the log-odds of its stratum and its records."""
    is_asked = pairs.places_among(asked_pairs(partition)) >= 0 if partition.job.always else False
    expected = _settled(model, Fields.of(partition), pairs, strata, Verdicts.of(partition, pairs), is_asked)
    pairs = expected.pairs
    terms = np.array([model.terms_of(MATCH), model.terms_of(STRANGER)])

    def evidence_of(observed: Observed, starts: Array, prior: Array) -> tuple[Array, Array | float]:
        """Also gives the sum of the corrections that are in it."""
        evidence = field_weights(observed, starts, terms, prior)
        if not model.correction or not len(starts):
            return evidence, 0.0
        sizes = np.diff(starts, append=len(observed.cells))
        corrections = np.add.reduceat(model.correction.of(observed), starts) / sizes[:, None]
        evidence[:, :-1] += corrections
        return evidence, corrections.sum(axis=1)

    def weigh_groups(between: Pairs, starts: Array) -> tuple[Array, Array]:
        levels, prior = grader_of(partition).levels(between), expected.log_priors[0]
        observed = expected.observe(between, levels)
        evidence, correction = evidence_of(observed, starts, prior)
        return model.log_weights(
            group_densities(observed, starts, model.tables), prior
        ) + correction, evidence

    evidence = evidence_of(expected.observed, np.arange(len(pairs)), expected.prior)[0]
    weighed = weighed_pairs(pairs, expected.stratum, expected.weight, expected.probability, evidence)
    return Weights(
        weighed,
        tally(expected.probability, strata),
        other_matches=model.unlisted_share * expected.probability.sum(),
        weigh_groups=weigh_groups,
    )


def weigh_lost(model: Model, partition: Partition, pairs: Candidates, strata: Strata) -> Array:
    """Lost matches have more errors than found ones, so half of them are taken to have the starting rates.

    Only their share is fitted afresh: free rates would drift to describe namesakes.
    """
    fields, probability = Fields.of(partition), np.zeros(len(pairs))
    beliefs = fields.beliefs(partition.relation)
    kept, changed = beliefs.kept_and_changed(pairs.levels)
    # The neighbours that no pass reached may be unlike any that the model has seen.
    plausible = np.ones(len(pairs), np.bool_)
    for thing in beliefs.personal_things:
        plausible &= kept[:, thing].sum(axis=1) >= changed[:, thing].sum(axis=1)
    if plausible.any():
        classes, careless = model.classes, starting_matches(None, fields, beliefs)
        mix = classes.mix[classes.is_match].sum(axis=0, keepdims=True)
        sizes = np.where(classes.is_match, classes.sizes / 2, classes.sizes)
        careless = replace(careless, sizes=np.array([classes.matches / 2]), mix=mix)
        model = model.with_classes(replace(classes, sizes=sizes), careless)
        expected = _settled(
            model, fields, pairs[plausible], strata, Verdicts.none(plausible.sum()), needed=True
        )
        probability[plausible] = expected.probability
    return probability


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
    learns_from_verdicts=True,
)
