"""The fit of a file against itself, and the odds that two groups of its records are one person."""

import numpy as np

from fastlink.blocking.pairs import Pairs
from fastlink.compare.grading import Grader
from fastlink.model.duplicates.classes import find_mixture
from fastlink.model.duplicates.kinship import Kinship
from fastlink.model.duplicates.mixture import CHANCE, DUPLICATES, Fitter
from fastlink.model.duplicates.patterns import Patterns
from fastlink.model.fieldwise.frequencies import count_values
from fastlink.model.fieldwise.nonmatches import chance_shares
from fastlink.model.fieldwise.partners import Strata
from fastlink.model.fieldwise.search import Search
from fastlink.model.method import logistic
from fastlink_kernels.evidence import Classes, Observed, count_levels
from fastlink_kernels.groups import group_log_odds
from fastlink_kernels.jit import Array

_RARE = 3.0  # nats; before the fit, few records are taken to have a duplicate


class DuplicateFit:
    def __init__(
        self, grader: Grader, kinship: Kinship, found: Search, strata: Strata, start: Array, fixed: Array
    ) -> None:
        self._grader, pairs, records = grader, found.candidates, int(strata.sizes[0].sum())
        guess = logistic(pairs.scores - np.log(records) - _RARE)
        others = found.sample[found.sample.places_among(pairs) < 0]
        both, levels = Pairs.joined([pairs, others]), np.concatenate([pairs.levels, others.levels])
        present = (strata.of[0] >= 0).astype(np.float64)
        self._commonness, common = count_values(grader, both, levels, guess, (present, present), within=True)
        # Placement brought the candidates together; any other pair is here only once in so many times.
        strangers = count_levels(levels, np.append((1 - guess) / strata.shards, others.stands_for))
        usual = self._commonness.usual  # exact, where the counts of the values tell it
        chance = np.where(usual > 0, usual, chance_shares(strangers, usual, others.stands_for.max(initial=1)))

        observed = Observed(pairs.levels, common[: len(pairs)])
        fitter = Fitter(Patterns.of(observed, start > chance), kinship, grader.ladders, start, fixed, records)
        all_pairs = strata.shards * records * (records - 1) / 2
        self._mixture, self.converged = find_mixture(fitter, chance, all_pairs, guess.sum() + 1)

        (sizes, sharing, _), shared = self._mixture.classes, self._mixture.shared
        self.plain_chance = chance
        self.matches = chance + sharing[DUPLICATES, :, None] * (shared[DUPLICATES] - chance)
        self.classes = Classes(sizes[CHANCE:] / sizes[CHANCE:].sum(), sharing[CHANCE:], chance)
        self.log_weights = group_log_odds(observed, np.arange(len(pairs)), shared, self._mixture.classes)
        self.probability = logistic(self.log_weights)

    def weigh_groups(self, pairs: Pairs, starts: Array) -> Array:
        levels = self._grader.levels(pairs)
        observed = Observed(levels, self._commonness.of(pairs, levels))
        return group_log_odds(observed, starts, self._mixture.shared, self._mixture.classes)
