"""How non-matches agree: by chance, or because they share some fields, as a household does."""

from dataclasses import dataclass, replace

import numpy as np

from fastlink.model.constants import (
    AGREEING,
    CLASS_SIGMAS,
    CLASS_STEPS,
    LEAST_UNSHARED,
    MOST_CLASSES,
    PRIOR_CHANCE,
    THINNED_PAIRS,
)
from fastlink_kernels.evidence import Classes, Observed, count_classes, count_levels
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import MISSING


def chance_shares(counts: Array, usual: Array, unit: float) -> Array:
    """[field, level], with 1 for missing. See NonMatches for the last two."""
    counts, prior = counts.clip(0), PRIOR_CHANCE * unit
    chance = counts + prior * np.where(usual > 0, usual, PRIOR_CHANCE)
    chance /= counts[:, :MISSING].sum(axis=1, keepdims=True) + prior
    chance[:, MISSING] = 1
    return chance


@dataclass(frozen=True)
class NonMatches:
    """A weighted sample of the non-matches."""

    observed: Observed
    weights: Array
    usual: Array  # [field, level]: the share among all pairs of the files, where the counts tell it; else 0
    unit: float  # about how many pairs a sampled one stands for

    def independent(self) -> Classes:
        counts = count_levels(self.observed.levels, self.weights)
        return Classes(np.ones(1), np.zeros((1, len(counts))), chance_shares(counts, self.usual, self.unit))

    def thinned(self, matches: Array) -> "NonMatches":
        """Fewer pairs for the same estimates: the rarer a pair's levels, the likelier it is to stay."""
        if len(self.weights) <= THINNED_PAIRS:
            return self
        surprise = -np.log(self.independent().chance.clip(1e-9, 1)) * (matches > self.independent().chance)
        scores = surprise[np.arange(len(matches)), self.observed.levels].sum(axis=1)
        need = self.weights * np.exp(scores.clip(max=12) / 2)
        stay = (need * (THINNED_PAIRS / np.minimum(need, np.quantile(need, 0.97)).sum())).clip(max=1)
        kept = np.flatnonzero(np.diff(np.floor(np.cumsum(stay) + 0.5), prepend=0))
        observed = Observed(self.observed.levels[kept], self.observed.commonness[kept])
        return replace(self, observed=observed, weights=self.weights[kept] / stay[kept])

    def refit(self, classes: Classes, matches: Array, steps: int = CLASS_STEPS) -> tuple[Classes, Array]:
        """Some steps of EM. Also returns each sampled pair's log-density before the last."""
        for _ in range(steps):
            counts = count_classes(self.observed, self.weights, matches, classes)
            sizes = (counts.members + 1e-12) / (counts.members + 1e-12).sum()
            sharing = (counts.shared.sum(axis=2) / (counts.present + 1e-12)).clip(0, 0.999)
            classes = Classes(sizes, sharing, chance_shares(counts.by_chance, self.usual, self.unit))
        return classes, counts.log_density

    def grow(self, matches: Array) -> Classes:
        """Add a class for the two fields that agree together most in excess, for as long as that pays."""
        classes, density = self.refit(self.independent(), matches, 1)
        fields, total = len(matches), self.weights.sum()
        tried, cost = np.tri(fields, dtype=np.bool_), (fields + 1) / 2 * np.log(total + 2)
        while len(classes.sizes) < MOST_CLASSES:
            excess, seen = self._excess(classes, matches)
            excess[tried] = 0
            one, other = np.unravel_index(excess.argmax(), excess.shape)
            if excess[one, other] < cost:
                break
            tried[one, other] = True
            sharing = np.full(fields, 0.1)
            sharing[[one, other]] = 0.9
            sizes = np.append(classes.sizes, seen[one, other] / total / 2)
            seeded = Classes(sizes / sizes.sum(), np.vstack([classes.sharing, sharing]), classes.chance)
            grown, new_density = self.refit(seeded, matches)
            gains = self.weights * (new_density - density)
            if gains.sum() < cost + CLASS_SIGMAS * np.sqrt((gains**2 * (1 - 1 / self.weights.clip(1))).sum()):
                break
            evidence = (matches * np.log(matches / self.independent().chance)).sum(axis=1)
            if ((1 - grown.sharing[1:]) * evidence).sum(axis=1).min() >= LEAST_UNSHARED:
                classes, density = grown, new_density
        return classes

    def _excess(self, classes: Classes, matches: Array) -> tuple[Array, Array]:
        """For each two fields, the log-likelihood to be won on their joint agreement, and its count."""
        levels, agreeing = self.observed.levels, matches > AGREEING * classes.chance
        seen, pairs = (
            np.einsum("pf,pg->fg", mask * self.weights[:, None], mask.astype(np.float64))
            for mask in (agreeing[np.arange(len(matches)), levels], levels != MISSING)
        )
        if_shared, if_not = (matches * agreeing).sum(axis=1), (classes.chance * agreeing).sum(axis=1)
        chances = if_not + classes.sharing * (if_shared - if_not)
        due = pairs * np.einsum("k,kf,kg->fg", classes.sizes, chances, chances) + 1e-9
        return np.where(seen > due, seen * np.log((seen + 1e-9) / due) - seen + due, 0), seen
