"""The objective of docs/fieldwise.md, and the steps of EM that raise it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastlink.job.threads import parallel_map
from fastlink.model import constants
from fastlink.model.fieldwise.classes import (
    GAP_GROUPS,
    Classes,
    Model,
    by_sharing,
    by_state,
    gap_groups,
    levels_from,
    shares,
)
from fastlink.model.fieldwise.prior import Keepers, Prior, member_costs
from fastlink.model.fieldwise.training import Training
from fastlink_kernels.evidence import STRANGER, ClassCounts, count_classes
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import MISSING


@dataclass(frozen=True)
class Climb:
    """A model that EM has reached, with its counts."""

    model: Model
    counts: ClassCounts
    history: tuple[float, ...]  # the objective before the first step, and after each

    @property
    def objective(self) -> float:
        return self.history[-1]

    @property
    def matched(self) -> Array:
        """The part of each pair's weight that is in the classes of matches."""
        return self.counts.members[:, self.model.classes.is_match].sum(axis=1)


@dataclass(frozen=True)
class Objective:
    """The log-likelihood of some pairs, less the penalty of a prior."""

    training: Training
    prior: Prior

    def climb(self, model: Model, steps: int, with_strangers: bool = True) -> Climb:
        """The model after so many steps of EM.

        The strangers are so many that their slightest gain would hide the difference between two ideas of the
        matches. So where those are compared, the strangers' classes and chance stand still.
        """
        counts, value = self.evaluate(model)
        history = [value]
        for _ in range(steps):
            for boldly in (True, False):  # a bold step may overshoot, and a plain one never does
                better = self._maximised(model, counts, with_strangers, boldly)
                better_counts, value = self.evaluate(better)
                if value >= history[-1]:
                    break
            model, counts = better, better_counts
            history.append(value)
        return Climb(model, counts, tuple(history))

    def climb_each(self, models: Sequence[Model], steps: int, with_strangers: bool = False) -> list[Climb]:
        """The same from each of these starts, side by side."""
        return parallel_map(lambda model: self.climb(model, steps, with_strangers), models)

    def evaluate(self, model: Model) -> tuple[ClassCounts, float]:
        """The expectation step, and the objective."""
        training = self.training
        counts = count_classes(
            training.observed, training.weights, training.exposure, model.tables, parallel_map
        )
        return counts, counts.log_intensity - self._expected_pairs(model) - self.prior.penalty(model)

    def _free_by_group(self, model: Model) -> Array:
        """[group of gaps]: its share of the matches' exposure."""
        by_gaps = self.training.free_by_gaps
        return np.bincount(gap_groups(np.arange(len(by_gaps)), model.usual_gaps), by_gaps, GAP_GROUPS)

    def _expected_pairs(self, model: Model) -> float:
        classes = model.classes
        matches = classes.matches * (self._free_by_group(model) * model.gap_odds).sum()
        return float(matches + classes.sizes[~classes.is_match].sum())

    def _maximised(self, model: Model, counts: ClassCounts, with_strangers: bool, boldly: bool) -> Model:
        """The maximisation step."""
        old, keepers = model.classes, self.prior.deal_keepers(model.classes, boldly)
        shared = by_state(counts.shared).copy()
        unshared = (by_state(counts.seen) - shared).clip(0)
        shared[..., MISSING] = unshared[..., MISSING] = 0

        members = counts.seen[:, 0].sum(axis=1)
        pull = self.prior.kin_strengths(old, members)
        sizes = (members + pull * self.prior.usual_kin) / (1 + pull + member_costs(old))
        groups, mix = gap_groups(np.arange(counts.by_gaps.shape[1]), model.usual_gaps), old.mix.copy()
        by_group = np.array(
            [np.bincount(groups, pairs, GAP_GROUPS) for pairs in counts.by_gaps[old.is_match]]
        )
        mix[old.is_match] = by_group + keepers.members + 1e-9
        matches, gap_odds = self._matches_by_gaps(model, by_group.sum(axis=0))
        sizes[old.is_match] = matches * shares(members[old.is_match] + 1e-12)

        still = (old.roles == STRANGER) & (not with_strangers)
        held = (old.held | still[:, None])[..., None]
        classes = replace(
            old,
            sizes=np.where(still, old.sizes, sizes.clip(1e-9)),
            mix=mix,
            sharing=np.where(held, old.sharing, self._best_sharing(old, shared, unshared, keepers)),
            levels=np.where(held, old.levels, self._best_levels(old, shared, keepers)),
        )
        chance = shares(unshared.sum(axis=0) + self.prior.chance) if with_strangers else model.chance
        return replace(model, classes=classes, chance=chance, gap_odds=gap_odds)

    def _matches_by_gaps(self, model: Model, matched: Array) -> tuple[float, Array]:
        """The number of matches, and the odds of each group of gaps. Gaps never make a match likelier."""
        free = self._free_by_group(model)
        if_usual = matched.sum() / (free * model.gap_odds / model.gap_odds[0]).sum()
        odds = ((matched + constants.PRIOR_PAIRS) / (if_usual * free + constants.PRIOR_PAIRS)).clip(max=1)
        odds[0] = 1
        mean_odds = (free * odds).sum()
        return float(if_usual * mean_odds), odds / mean_odds

    def _best_sharing(self, classes: Classes, shared: Array, unshared: Array, keepers: Keepers) -> Array:
        pairs = np.stack([by_sharing(shared.sum(axis=3)), by_sharing(unshared.sum(axis=3))], axis=-1)
        pairs += self.prior.imaginary_sharing(classes)
        pairs[classes.is_match, :, 0] += np.stack([keepers.shared.sum(axis=2), keepers.unshared], axis=-1)
        tied = self.prior.beliefs.ignores_parent
        pairs[:, tied] = pairs[:, tied].sum(axis=2, keepdims=True)
        return shares(pairs)[..., 0]

    def _best_levels(self, classes: Classes, shared: Array, keepers: Keepers) -> Array:
        """The classes of matches differ in how often a shared value is equal, and not in how it errs."""
        pairs, imaginary = shared.sum(axis=2), self.prior.imaginary_levels(classes)
        pairs[classes.is_match] += keepers.shared
        errors, own_best = classes.levels + 1e-300, shares(pairs + imaginary)
        errors[classes.is_match] = pairs[classes.is_match].sum(axis=0) + imaginary[classes.main]
        free = self.prior.freedom(classes)
        levels = np.where(free.equal[..., None], levels_from(own_best[..., 0], errors), classes.levels)
        return np.where(free.likeness[..., None], own_best, levels)
