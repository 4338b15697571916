"""The paper's method: the distance of §6.2, a mixture for all blocks together, and then one for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from fastlink.fields.partition import Partition, Profile
from fastlink.fields.values import MOST_TABLE_VALUES, Values, gather_values, users_distances, value_table
from fastlink.job.journal import Journal
from fastlink.job.settings import Rule
from fastlink.job.threads import parallel_map
from fastlink.model.beta.mixture import BINS, FEWEST_PAIRS, Histograms, Mixtures, fit_blocks, fit_mixtures_of
from fastlink.model.constants import LEAST_PROBABILITY
from fastlink.model.method import Fit, Method, Sample, Strata, Weights, logistic, weighed_pairs
from fastlink.search.batches import Batch
from fastlink.search.candidates import Candidates, Found
from fastlink.search.passes import Pass
from fastlink.search.scoring import FieldScore, Scorer, make_scorer
from fastlink.search.sweep import Shortlist, Sweep
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import MISSING
from fastlink_kernels.levenshtein import levenshtein_matrix
from fastlink_kernels.moments import field_moments

MISSING_DISTANCE = 0.5
KEEP = 5  # closest pairs of each record; the log-odds fall with distance, so these are its likeliest
_RARE = 0.1  # the greatest share of matches among the pairs that the first step can ignore
# Of two pairs at one distance, that which owes less of it to missing values has shown more likeness.
_PER_GAP = 1e-7
_CONSTANT = 1e-5  # a smaller variance is the rounding of single precision


@dataclass(frozen=True)
class Pooled:
    """The model: one mixture for the pairs of all blocks."""

    mixture: Mixtures
    most_share: float  # of matches among them
    found: bool  # whether its matches stand out: most are under half the usual distance


def _scorer(partition: Partition) -> Scorer:
    """A field's score is minus its edit distance over the longer length."""
    values = gather_values(partition.compared)
    return make_scorer(values, [_field_score(values, field) for field in range(len(values.columns))])


def _field_score(values: Values, field: int) -> FieldScore:
    column = values.columns[field]
    if len(column.values) > MOST_TABLE_VALUES:
        return FieldScore(blank=-MISSING_DISTANCE)
    if column.field.distance is not None:
        distances = value_table(column, partial(users_distances, column))
    else:
        codes_of_field = np.arange(values.first[field], values.first[field + 1])
        lengths = (values.strings.starts[codes_of_field + 1] - values.strings.starts[codes_of_field]).clip(1)
        distances = levenshtein_matrix(values.strings, codes_of_field, codes_of_field) / np.maximum.outer(
            lengths, lengths
        )
    distances[0, :] = distances[:, 0] = MISSING_DISTANCE
    return FieldScore(table=-distances)


def standardise(partition: Partition, blocking: Pass, batches: Sequence[Batch]) -> Array:
    """[block, field]: the sum of the field's scores, and of their squares."""
    scorer, sums = _scorer(partition), np.zeros((blocking.sizes.shape[1], len(partition.compared), 2))
    moments = parallel_map(lambda batch: field_moments(scorer.scoring, scorer.rectangles(batch)), batches)
    for batch, of_batch in zip(batches, moments, strict=True):
        np.add.at(sums, batch.blocks, of_batch)
    return sums


def sweep(partition: Partition, blocking: Pass, _: Sequence[Rule], sums: Array) -> Sweep:
    """The sweep whose scores are minus the distance of §6.2, before its scaling to [0, 1].

    That scaling removes the means and any common factor, so the weights are 1/σ, scaled to sum to 1.
    A tiny block takes the deviations of all blocks together.
    """
    pairs = blocking.block_pairs[:, None, None]
    means = np.where(pairs < FEWEST_PAIRS, sums.sum(axis=0) / max(blocking.pairs, 1), sums / pairs)
    variances = means[..., 1] - means[..., 0] ** 2
    weights = (variances > _CONSTANT) / np.sqrt(variances.clip(_CONSTANT))
    weights[~weights.any(axis=1)] = 1
    weights /= weights.sum(axis=1, keepdims=True)
    return Sweep(_scorer(partition), partition.records.keys, Shortlist((KEEP, KEEP)), weights, bins=BINS)


def grade(partition: Partition, pairs: Found) -> Candidates:
    """Only the gaps matter."""
    gaps = [
        (column.codes[0][pairs.a] == 0) | (column.codes[1][pairs.b] == 0) for column in partition.compared
    ]
    return Candidates(**vars(pairs), levels=np.column_stack(gaps) * np.uint8(MISSING))


def fit(sample: Sample) -> Fit:
    """A later pass whose blocks are too small to show both classes borrows the model of the one before."""
    bins = np.flatnonzero(sample.histogram)
    counts = sample.histogram[bins]
    together = Histograms.of(np.zeros_like(bins), bins, counts)
    mixture = fit_mixtures_of(together, np.array([sample.room]), together.fittable)
    linked = mixture.log_odds(together.blocks, bins) >= 0
    close = linked & (bins <= np.average(bins, weights=counts) / 2)
    model = Pooled(mixture, sample.room / counts.sum(), 2 * counts[close].sum() > counts[linked].sum())
    if sample.earlier and (counts.sum() < FEWEST_PAIRS or model.most_share > _RARE):
        model = sample.earlier
    described = {
        "pooled": {
            name: None if np.isnan(value) else value for name, [value] in model.mixture.parameters().items()
        },
        "histogram": np.bincount(bins * 128 // (BINS + 1), together.counts, 128).astype(int).tolist(),
    }
    return Fit(model, {"fits": [described]})


def weigh(model: Pooled, partition: Partition, pairs: Candidates, strata: Strata) -> Weights:
    histograms = Histograms.of(*strata.histogram.T)
    mixtures, flags = fit_blocks(histograms, strata.sizes, model.mixture, model.most_share)
    bins = np.minimum(np.float32(0.5) - np.float32(BINS) * pairs.scores, BINS).astype(np.int64)  # as the scan
    log_odds = mixtures.log_odds(strata.of[0][pairs.a], bins)
    listed = (log_odds >= np.log(LEAST_PROBABILITY)) & (model.found | (bins == 0))
    pairs = pairs[listed]
    log_odds = log_odds[listed] - _PER_GAP * (pairs.levels == MISSING).sum(axis=1)
    weighed = weighed_pairs(
        pairs, strata.of[0][pairs.a], log_odds, logistic(log_odds), np.zeros((len(pairs), 0), np.float32)
    )
    matches = histograms.counts * logistic(mixtures.log_odds(histograms.blocks, histograms.bins))
    others = max(matches.sum() * model.found - weighed.probability.sum(), 0)
    return Weights(weighed, {}, others, mixtures.parameters() | {"flag": pa.array(flags, pa.string())})


def _warn(fit: Fit, tallies: dict[str, Any], _: Profile, journal: Journal) -> None:
    if not fit.model.found:
        journal.warn(
            "no_match_class",
            "no match class was found: the closest pairs are hardly closer than the others. The "
            "files may have nobody in common, so only equal records were linked.",
            "If they do overlap, check the fields with `fastlink plan`.",
        )
    if fit.model.most_share > _RARE:
        journal.warn(
            "small_blocks",
            "the blocks are so small that matches are not rare among their pairs, as the beta "
            "method assumes, so it may link only equal records.",
            "Block less strictly.",
        )


BETA = Method(
    rounds=lambda rules: [[rule] for rule in rules],
    by_block=lambda _: True,
    standardise=standardise,
    sweep=sweep,
    grade=grade,
    fit=fit,
    weigh=weigh,
    warn=_warn,
    summed_log_odds=True,
)
