"""The paper's method as the pipeline calls it."""

from collections.abc import Sequence

import numpy as np

from fastlink.blocking.batches import Batch
from fastlink.blocking.pairs import Pairs
from fastlink.blocking.passes import Pass
from fastlink.compare.distance import distance_scorer
from fastlink.compare.scoring import gather_values
from fastlink.compare.sweep import Sweep, block_moments, sweep_batch, sweep_pass
from fastlink.job.settings import Rule
from fastlink.journal import Journal
from fastlink.linkage import Linkage
from fastlink.model.beta.mixture import BINS, FEWEST_PAIRS, Histograms, fit_blocks
from fastlink.model.method import LEAST_PROBABILITY, Candidates, Weighed, logistic
from fastlink.scheduler import Scheduler
from fastlink_kernels.jit import Array
from fastlink_kernels.moments import field_moments

KEEP = 5  # closest pairs of each record; the log-odds fall with distance, so these are its likeliest
_RARE = 0.1  # the greatest share of matches among the pairs that the first step can ignore
# Of two pairs at one distance, that which owes less of it to missing values has shown more likeness.
_PER_GAP = 1e-7
_CONSTANT = 1e-5  # a smaller variance is the rounding of single precision


def to_bins(scores: Array) -> Array:
    """The scan kernel's rounding."""
    return np.minimum(np.float32(0.5) - np.float32(BINS) * scores, BINS).astype(np.int64)


class Beta:
    summed_log_odds = True

    def __init__(self, linkage: Linkage, scheduler: Scheduler, journal: Journal) -> None:
        self._linkage, self._scheduler, self._journal = linkage, scheduler, journal
        self.scorer = distance_scorer(gather_values(linkage.compared))

    @staticmethod
    def rounds(rules: Sequence[Rule]) -> list[Sequence[Rule]]:
        return [[rule] for rule in rules]

    def rehearse(self, batch: Batch) -> None:
        weights = np.full(
            (batch.blocks.max() + 1, len(self._linkage.compared)), 1 / len(self._linkage.compared)
        )
        field_moments(self.scorer.scoring, self.scorer.rectangles(batch))
        sweep_batch(self.scorer, Sweep(self._linkage.keys, KEEP, weights=weights, bins=BINS), batch)

    def standardising_sweep(self, blocking: Pass) -> Sweep:
        """The sweep whose scores are minus the distance of §6.2, before its scaling to [0, 1].

        That scaling removes the means and any common factor, so the weights are 1/σ, scaled to sum to 1.
        A tiny block takes the deviations of all blocks together.
        """
        sums = block_moments(self.scorer, blocking, self._scheduler, self._journal)
        pairs = blocking.block_pairs[:, None, None]
        means = np.where(pairs < FEWEST_PAIRS, sums.sum(axis=0) / max(blocking.pairs, 1), sums / pairs)
        variances = means[..., 1] - means[..., 0] ** 2
        weights = (variances > _CONSTANT) / np.sqrt(variances.clip(_CONSTANT))
        weights[~weights.any(axis=1)] = 1
        return Sweep(
            self._linkage.keys, KEEP, weights=weights / weights.sum(axis=1, keepdims=True), bins=BINS
        )

    def weigh(self, passes: Sequence[Pass]) -> Weighed:
        [blocking] = passes
        with self._journal.stage("compare"):
            sweep = self.standardising_sweep(blocking)
            swept = sweep_pass(self.scorer, blocking, sweep, self._scheduler, self._journal)
        with self._journal.stage("model"):
            histograms = Histograms.of(*swept.histogram.T)
            mixtures, pooled, flags = fit_blocks(histograms, blocking.sizes, self._scheduler)
            kept = swept.kept[self._linkage.allows(swept.kept)]
            blocks, bins = blocking.blocks[0][kept.a], to_bins(kept.scores)
            log_odds = mixtures.log_odds(blocks, bins)
            listed = log_odds >= np.log(LEAST_PROBABILITY)
            kept, blocks, log_odds = kept[listed], blocks[listed], log_odds[listed]
            log_odds -= _PER_GAP * self._gaps(kept)
            candidates = Candidates(
                kept.a, kept.b, np.zeros(len(kept), np.int64), blocks, log_odds, logistic(log_odds)
            )
            matches = histograms.counts * logistic(mixtures.log_odds(histograms.blocks, histograms.bins))
            self._warn(histograms, bins[listed][log_odds >= 0], flags)
            if blocking.sizes.min(axis=0).sum() > _RARE * blocking.pairs:
                self._journal.warn(
                    "the blocks are so small that matches are not rare among their pairs, as the beta "
                    "method assumes, so it may link only equal records. Block less strictly."
                )
        together = histograms.pooled()
        pooled_fit = {
            "pooled": {
                name: None if np.isnan(value) else value for name, [value] in pooled.parameters().items()
            },
            "histogram": np.bincount(together.bins * 128 // (BINS + 1), together.counts, 128)
            .astype(int)
            .tolist(),
        }
        return Weighed(
            candidates,
            unlisted_matches=max(matches.sum() - candidates.probability.sum(), 0),
            compared=swept.compared,
            blocks=[mixtures.parameters() | {"flag": flags}],
            model={"fits": [pooled_fit]},
        )

    def _gaps(self, pairs: Pairs) -> Array:
        scoring = self.scorer.scoring
        return (
            (scoring.codes_a.take(pairs.a, axis=0) == 0) | (scoring.codes_b.take(pairs.b, axis=0) == 0)
        ).sum(axis=1)

    def probe(self, passes: Sequence[Pass], unlinked: tuple[Array, Array]) -> None:
        """A block's mixture says nothing about pairs outside it."""

    def _warn(self, histograms: Histograms, matched_bins: Array, flags: Array) -> None:
        typical = np.average(histograms.bins, weights=histograms.counts)
        if not len(matched_bins) or np.median(matched_bins) > typical / 2:
            self._journal.warn(
                "no match class was found: the closest pairs are hardly closer than the others. "
                "The files may have nobody in common; do not trust these links."
            )
        if (stuck := np.flatnonzero(flags == "not_converged")).size:
            self._journal.warn(
                f"the fit did not converge in {len(stuck)} blocks, first in block {stuck[0] + 1}."
            )
