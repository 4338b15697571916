"""The candidates' probabilities under a model, with all else that follows from them within one partition."""

import numpy as np

from fastlink.fields.households import Housemates
from fastlink.fields.pairs import Pairs, in_runs
from fastlink.job.threads import parallel_map
from fastlink.model.constants import HOPELESS, HOPELESS_IN_WORDS, MOST_ROUNDS, REFIT_EVERY, SETTLED
from fastlink.model.fieldwise.classes import Model
from fastlink.model.fieldwise.frequencies import Fields, count_values, near_scales_of_strangers
from fastlink.model.fieldwise.partners import PartnerOdds, log_odds_by_company, log_priors, partner_odds
from fastlink.model.fieldwise.rivals import Rivals
from fastlink.model.fieldwise.verdicts import Verdicts
from fastlink.model.fieldwise.word_weights import AlignedField, Wording
from fastlink.model.method import Strata
from fastlink.search.candidates import Candidates
from fastlink_kernels.commonness import rescale
from fastlink_kernels.evidence import MATCH, NO_PARENT, Observed, role_densities
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import LEVELS


class Expectation:
    """Overlaps, partner odds and the counts of values are the partition's own, and no part of the model.

    `seen` are the pairs to observe, with their `levels`: the candidates, and perhaps others after them.
    If they are a sample of all pairs, each `stands_for` so many.
    """

    observed: Observed
    _common: Array  # [pair, field]: the commonness, whatever the parents

    def __init__(
        self,
        fields: Fields,
        pairs: Candidates,
        strata: Strata,
        seen: Pairs,
        levels: Array,
        stands_for: Array | None = None,
        near_scales: Array | None = None,
    ) -> None:
        self._stands_for = stands_for
        self.near_scales = np.ones((len(fields.columns), LEVELS)) if near_scales is None else near_scales
        self.fields, self.pairs, self.strata, self._seen, self._levels = fields, pairs, strata, seen, levels
        self.stratum, self.rivals = strata.of[0][pairs.a], Rivals(pairs, strata.relation)
        self._partners = [PartnerOdds.even(len(of_side)) for of_side in strata.of]
        self._home_odds = [np.zeros(len(of_side)) for of_side in strata.of]  # see log_odds_by_company
        self._set_overlaps(strata.relation.starting_matches(strata.sizes))
        self.prior = self.log_odds(pairs, pairs.levels)
        self.weight = pairs.scores + self.prior
        self.probability = self.rivals.probabilities(self.weight)
        self.verdicts = Verdicts.none(len(pairs))
        if strata.relation.one_file:  # a heap of copies is more pairs than records
            copies = ~pairs.levels.any(axis=1) & (self.probability > 0.999)
            self._set_overlaps(np.maximum(self.overlaps, copies.sum()))
        self._grade_housemates(self.probability)
        self._names = {
            field: AlignedField(counts, seen, levels[:, field]) for field, counts in fields.names.items()
        }
        self.foretold_words = np.zeros((len(fields.columns), LEVELS))
        self.wordings: dict[int, Wording] = {}
        self._count_values()

    def _set_overlaps(self, matches: Array) -> None:
        self.overlaps, self.matches = matches, float(matches.sum()) + 1
        self.log_priors = log_priors(self.strata, matches)

    def log_odds(self, pairs: Pairs, cells: Array) -> Array:
        """Of being a match, before the pairs' evidence is weighed and their rivals are seen."""

        def of_run(run: slice) -> Array:
            a, b = pairs.a[run].astype(np.intp), pairs.b[run].astype(np.intp)
            log_odds = self.log_priors[self.strata.of[0][a]]
            log_odds += self._partners[0].of_pairs(a, cells[run])
            log_odds += self._partners[1].of_pairs(b, cells[run])
            if self.fields.households:
                log_odds += self._home_odds[0][a] + self._home_odds[1][b]
            return log_odds

        return in_runs(of_run, len(pairs))

    def exposure(self, pairs: Pairs) -> Array:
        return self._partners[0].exposure(pairs.a) * self._partners[1].exposure(pairs.b)

    def odds_of_partner(self, side: int) -> Array:
        """Each record's, before its candidates are seen."""
        sizes = self.strata.sizes[side]
        odds = (self.overlaps + 0.5) / ((sizes - self.overlaps).clip(0) + 0.5)
        return odds[self.strata.of[side].clip(0)] * np.exp(self._partners[side].log_odds)

    def free_odds(self, side: int) -> Array:
        """Each record's chance of having no partner, times its relative odds of one."""
        return (1 - self.partnered(side)) * np.exp(self._partners[side].log_odds)

    def partnered(self, side: int) -> Array:
        """Each record's chance of having a partner. One that came without its candidates has the usual."""
        among = self.strata.of[side] >= 0
        chances = np.bincount(self.pairs.of(side), self.probability, len(among)).clip(0, 1)
        return np.where(among, chances, chances.sum() / max(among.sum(), 1))

    @property
    def _of_candidates(self) -> Observed:
        return self.observed.at(slice(len(self.pairs)))

    def densities(self, model: Model) -> Array:
        tables = model.tables
        return in_runs(lambda run: role_densities(self.observed.at(run), tables), len(self.pairs))

    def heed(self, verdicts: Verdicts) -> None:
        if verdicts.known.any():
            self.verdicts = verdicts
            self.probability = self.rivals.probabilities(self.verdicts.imposed(self.weight))

    def step(self, model: Model, densities: Array, final: bool = False) -> float:
        """Returns the probability that moved, as a share of all of it."""
        before, self.prior = self.probability, self.log_odds(self.pairs, self.observed.cells)
        self.weight = in_runs(lambda run: model.log_weights(densities[run], self.prior[run]), len(densities))
        if final and model.correction:  # last, or the overlaps and the partner odds would repeat it
            self.weight += model.correction.of(self._of_candidates).sum(axis=1)
        self.probability = self.rivals.probabilities(self.verdicts.imposed(self.weight), final)
        self._set_overlaps(np.bincount(self.stratum, self.probability, len(self.overlaps)))
        return float(np.abs(self.probability - before).sum() / (self.matches + 100))

    def hopeful(self) -> Array:
        """A mask of the candidates that may yet matter, once a `step` has set the overlaps."""
        raised = (self.log_odds(self.pairs, self.observed.cells) - self.prior).clip(0)
        least = HOPELESS_IN_WORDS if self._names else HOPELESS
        return (self.probability * np.exp(raised) > least) | (self.verdicts.known != 0)

    def narrow(self, is_kept: Array, stands_for: Array | None = None) -> None:
        """Leave out all seen pairs but those of this mask, each of which now `stands_for` so many."""
        rows = np.flatnonzero(is_kept)
        kept = rows[rows < len(self.pairs)]
        self.pairs, self._seen, self._stands_for = (
            self.pairs[kept],
            Pairs(self._seen.a, self._seen.b)[rows],
            stands_for,
        )
        self.stratum, self.verdicts, self.prior = self.stratum[kept], self.verdicts[kept], self.prior[kept]
        self.weight, self.probability = self.weight[kept], self.probability[kept]
        self._levels, self._common = self._levels.take(rows, axis=0), self._common.take(rows, axis=0)
        self.observed = self.observed.at(rows)
        self.rivals.narrow(kept)
        for name in self._names.values():
            name.narrow(is_kept)

    def next_round(self, model: Model, number: int) -> float:
        """Weigh the candidates by the model of a fit's round. Returns what `step` does."""
        self.refit_names(model)
        moved = self.step(model, self.densities(model))
        if number % REFIT_EVERY == 1:
            self.refit_partners()
            self.refit_names(model)
            self.refit_housemates(model)
        return moved

    def settle(self, model: Model, needed: Array | bool = False) -> None:
        """Fit all that is the partition's own, and leave the final probabilities.

        The hopeless candidates are left out, unless they are of the mask `needed`.
        """
        self.refit_names(model)
        self.refit_housemates(model)
        self.step(model, self.densities(model))
        self.narrow(self.hopeful() | needed)
        densities = self.densities(model)
        for number in range(1, MOST_ROUNDS):
            if self.step(model, densities) < SETTLED and number > 1:
                break
            if number % REFIT_EVERY == 1:
                recounted = self.refit_partners()
                if self.refit_names(model) or recounted:
                    densities = self.densities(model)
        self.step(model, densities, final=True)

    def refit_partners(self) -> bool:
        """Returns whether the values were counted anew."""
        codes, strata = self.fields.codes, self.strata

        def of_side(side: int) -> PartnerOdds:
            if side not in strata.relation.exclusive:
                return self._partners[side]
            return partner_odds(
                codes[side].T, self.partnered(side), strata.of[side] >= 0, self.fields.nominal
            )

        partners = parallel_map(of_side, (0, 1))
        if changed := any(odds.log_odds.any() for odds in (*partners, *self._partners)):
            self._partners = partners
            self._count_values()
        return changed

    def _count_values(self) -> None:
        one_file = self.strata.relation.one_file
        weights = self._partners[0].weights, self._partners[1].weights
        if one_file:  # copies that were set aside would make their own values common
            weights = (weights[0] * (self.strata.of[0] >= 0),) * 2
        self.commonness, self._common = count_values(
            self.fields, self._seen, self._levels, self.probability, weights, one_file
        )
        self._scale_near_levels()
        self.observed = self.fields.observe(self._levels, self._common)

    def _scale_near_levels(self) -> None:
        """Few matches cannot show how common near values are, so the strangers bound their mean ratio."""
        if self._stands_for is not None:
            others = self._stands_for * (1 - np.pad(self.probability, (0, len(self._seen) - len(self.pairs))))
            self.near_scales = near_scales_of_strangers(self.fields, self._levels, self._common, others)
        rescale(self._common, self._levels, self.near_scales)
        self.commonness.scales[:] *= self.near_scales

    def refit_names(self, model: Model) -> bool:
        """Learn what matches do to words. Returns whether there are any."""
        for field, name in self._names.items():
            ratios = model.levels_of(MATCH)[field, NO_PARENT] / model.chance[field, NO_PARENT].clip(1e-300)
            if self._stands_for is None:
                common = name.weigh(self.probability, model.wordings[field], ratios)
            else:
                self.wordings[field], common = name.fit(self.probability, self._stands_for, ratios)
                self.foretold_words[field] = name.foretold
            self._common[:, field] = common
        if self._names:
            self.observed = self.fields.observe(self._levels, self._common)
        return bool(self._names)

    def refit_housemates(self, model: Model) -> None:
        if self.fields.households:
            without = model.tables_without(np.arange(len(self.fields.columns))[-1:])
            densities = role_densities(self._of_candidates, without)
            log_odds = self.log_odds(self.pairs, self.observed.cells)
            weights = self.verdicts.imposed(model.log_weights(densities, log_odds))
            self._grade_housemates(Rivals(self.pairs, self.strata.relation).probabilities(weights))
            self.observed.cells[:, -1] = self._levels[:, -1]
            for side in self.strata.relation.exclusive:
                counted = self._partners[side].weights * (self.strata.of[side] >= 0)
                self._home_odds[side] = log_odds_by_company(
                    self._housemates.company(side), counted, self.free_odds(side) * (counted > 0)
                )

    def _grade_housemates(self, probability: Array) -> None:
        if self.fields.households:
            self._housemates = Housemates(self.fields.households, self.pairs, probability)
            self._levels = np.column_stack([self._levels[:, :-1], self._housemates.levels(self._seen)])

    def observe(self, pairs: Pairs, levels: Array) -> Observed:
        """Any other pairs."""
        common = self.commonness.of(pairs, levels)
        for field, name in self._names.items():
            common[:, field] = name.of(pairs, levels[:, field])
        if self.fields.households:
            levels = np.column_stack([levels[:, :-1], self._housemates.levels(pairs)])
        return self.fields.observe(levels, common)
