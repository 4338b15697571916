"""The penalty of the likelihood. Each term is the log-likelihood that imaginary pairs lose under a model.

So EM maximises the two together by counting the imaginary pairs with the real ones.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastlink.model import constants
from fastlink.model.fieldwise.beliefs import Beliefs
from fastlink.model.fieldwise.classes import GAP_GROUPS, Classes, Model, by_state, gap_groups, shares
from fastlink.model.fieldwise.training import Training
from fastlink_kernels.counts import count_levels
from fastlink_kernels.evidence import CELLS, NO_PARENT, REPEAT
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import FAR, MISSING

_TINY = 1e-300


class Keepers(NamedTuple):
    """The imaginary matches that keep their lasting fields, dealt to the classes of matches."""

    members: Array  # [class, group of gaps]
    shared: Array  # [class, field, level]
    unshared: Array  # [class, field]


class Freedom(NamedTuple):
    """[class, field] masks of what is fitted of the levels, beside the errors that all matches share."""

    equal: Array  # the share of equal values
    likeness: Array  # all levels, of a field in which the class is apart


@dataclass(frozen=True)
class Prior:
    beliefs: Beliefs
    keepers: Array  # [group of gaps]: imaginary matches, for a belief of strength 1
    usual_kin: float  # the pairs of twins, or of namesakes in one home, that so many people have
    chance: Array  # [field, state of its parent, level]: imaginary pairs that agree by chance

    @classmethod
    def of(cls, beliefs: Beliefs, training: Training, usual_gaps: int) -> "Prior":
        """The prior grows with the job, so that it decides what no amount of pairs could."""
        likely = np.bincount(gap_groups(training.gaps, usual_gaps), training.matched, GAP_GROUPS)
        keepers = np.sqrt(training.room * training.matches) * shares(likely + 1) + constants.FEWEST_KEEPERS
        return cls(beliefs, keepers, constants.USUAL_KIN * training.kin_exposure, _imaginary_chance(training))

    def penalty(self, model: Model) -> float:
        """The nats by which the model departs from what is believed."""
        classes = model.classes
        of_usual_kin, of_usual_odds = classes.sizes / self.usual_kin, model.gap_odds / model.gap_odds[0]
        terms = (
            self._penalty_of_changes(classes),
            self.kin_strengths(classes, classes.sizes) * self.usual_kin * _excess(of_usual_kin),
            member_costs(classes) * classes.sizes,
            _divergence(self.imaginary_sharing(classes), _with_complement(classes.sharing))[~classes.held],
            *self._penalties_of_levels(classes),
            _divergence(self.chance, model.chance),
            constants.PRIOR_PAIRS * _excess(of_usual_odds),
        )
        return float(sum(term.sum() for term in terms))

    def kin_strengths(self, classes: Classes, sizes: Array) -> Array:
        """[class]: how firmly it is pulled from these sizes to the usual number of twins or namesakes."""
        can_be_seen = classes.apart.any(axis=1)
        fewer = (sizes < self.usual_kin) & can_be_seen
        return np.where(fewer, constants.AGAINST_FEWER_KIN, constants.AGAINST_MORE_KIN) * classes.rare

    def imaginary_sharing(self, classes: Classes) -> Array:
        """[class, field, whether its parent differs, 2]: imaginary pairs that share it, and that do not."""
        like_matches = ((classes.is_match | classes.rare)[:, None] & ~classes.apart)[..., None]
        firmness = np.where(self.beliefs.traits.lasting, constants.PRIOR_PAIRS, constants.PRIOR_OF_CHANGING)
        pairs = np.where(like_matches, firmness[:, None], 0.01)
        pairs = np.where(like_matches & classes.rare[:, None, None], pairs + self.usual_kin, pairs)
        pairs = pairs / np.where(self.beliefs.ignores_parent, 2, 1)[:, None]
        return pairs[..., None] * _with_complement(np.where(like_matches, self.beliefs.start_sharing, 0.5))

    def imaginary_levels(self, classes: Classes) -> Array:
        """[class, field, level]: imaginary pairs that share the field."""
        beliefs = self.beliefs
        centre = np.where(classes.apart[..., None], beliefs.levels_of_relatives, beliefs.start_levels)
        return constants.PRIOR_PAIRS * centre

    def freedom(self, classes: Classes) -> Freedom:
        """Different people write a shared name as matches do, and their ages differ as a couple's do."""
        is_ordinary = (~classes.rare & (classes.roles != REPEAT))[:, None]
        # Within one file the matches may be too few to show that, and would be drawn to mistyped relatives.
        follows_matches = self.beliefs.is_spelt & self.beliefs.has_rivals
        equal = classes.is_match[:, None] | (is_ordinary & ~follows_matches)
        return Freedom(
            equal & ~classes.apart & ~classes.held, classes.apart & ~classes.held & ~self.beliefs.can_be_equal
        )

    def _penalties_of_levels(self, classes: Classes) -> tuple[Array, Array, Array]:
        imaginary, free, main = self.imaginary_levels(classes), self.freedom(classes), classes.main
        equal = constants.PRIOR_PAIRS * _with_complement(self.beliefs.start_levels[:, 0])
        return (
            _divergence(equal, _with_complement(classes.levels[..., 0]))[free.equal],
            _divergence(imaginary[main, :, 1:], shares(classes.levels[main, :, 1:]))[~classes.held[main]],
            _divergence(imaginary, classes.levels)[free.likeness],
        )

    def _changes(self, classes: Classes) -> tuple[Array, Array]:
        """How often a class of matches changes [class, field] a field, and [class, set] all of a set."""
        is_match = classes.is_match
        of_fields = (1 - self.beliefs.kept_shares(classes.sharing[is_match], classes.levels[is_match])).clip(
            1e-12
        )
        return of_fields, np.exp(np.log(of_fields) @ self.beliefs.kept_sets.fields.T)

    def _penalty_of_changes(self, classes: Classes) -> Array:
        """[group of gaps, set]. Matches that change less often than is believed pay nothing."""
        sets = self.beliefs.kept_sets
        changed = np.maximum(classes.mix_of_matches @ self._changes(classes)[1], sets.changed)
        lost = _divergence(_with_complement(sets.changed), _with_complement(changed))
        return np.outer(self.keepers, sets.strengths) * lost

    def deal_keepers(self, classes: Classes, boldly: bool) -> Keepers:
        """The expectation step for the imaginary matches, of whom it is only known whether they keep a set.

        Those of a set that costs nothing yet would only slow EM down, so a bold step leaves them out.
        """
        (sets, allowed, strengths), mix = self.beliefs.kept_sets, classes.mix_of_matches
        of_fields, of_sets = self._changes(classes)
        changed = mix @ of_sets
        believed, pairs = np.minimum(changed, allowed), np.outer(self.keepers, strengths)
        if boldly:
            pairs = pairs * (changed > allowed)
        # [group, set]: the imaginary matches for each unit of probability that keeps the set, or changes it.
        keeping, changing = (
            pairs * (1 - believed) / (1 - changed + _TINY),
            pairs * believed / (changed + _TINY),
        )
        members = mix * (keeping.sum(axis=1, keepdims=True) + (changing - keeping) @ of_sets.T)
        if_kept = mix.T @ keeping @ sets
        if_changed = if_kept + (mix.T @ (changing - keeping) * of_sets) @ sets / of_fields
        sharing, levels = classes.sharing[classes.is_match, :, 0], classes.levels[classes.is_match]
        by_level = np.where(self.beliefs.kept_levels, if_kept[..., None], if_changed[..., None])
        return Keepers(members.T, sharing[..., None] * levels * by_level, (1 - sharing) * if_changed)


def member_costs(classes: Classes) -> Array:
    """[class]: the nats that each of its pairs costs, so that the matches and chance win a tie."""
    return constants.LOOK_ALIKE_COST * (classes.apart.any(axis=1) & ~classes.rare)


def unmatched_levels(training: Training) -> Array:
    """[field, state of its parent, level]: the pairs that are no matches, and have the field."""
    counts = by_state(count_levels(training.observed.cells, training.weights - training.matched, CELLS))
    counts[..., MISSING] = 0
    return counts


def _imaginary_chance(training: Training) -> Array:
    """They agree as the counts of the values foretell; and given a parent, as all pairs do."""
    counts = unmatched_levels(training)
    sampled_pairs = constants.PRIOR_CHANCE * max(training.weights.sum() / constants.PAIRS_SEEN, 1)
    foretold = np.where(training.usual > 0, training.usual, constants.PRIOR_CHANCE)
    plain = sampled_pairs * foretold + constants.PRIOR_CHANCE
    plain[:, FAR] += constants.PRIOR_PAIRS  # a file may hold no strangers at all
    plain[:, MISSING] = 0
    of_all, pairs = counts.sum(axis=1) + plain, counts.sum(axis=2, keepdims=True)
    imaginary = (1 + constants.PRIOR_GIVEN_PARENT * pairs) * (
        shares(of_all)[:, None] + constants.PRIOR_GIVEN_PARENT
    )
    has_parent = pairs[:, 1:, 0].any(axis=1)
    imaginary[:, NO_PARENT] = np.where(has_parent[:, None], of_all, plain)
    imaginary[..., MISSING] = 0
    # Whole names seldom meet by chance. Were u far below what their words foretell, EM would inflate it.
    imaginary += pairs * training.foretold_words[:, None]
    return imaginary


def _with_complement(chance: Array) -> Array:
    return np.stack([chance, 1 - chance], axis=-1)


def _divergence(imaginary: Array, fitted: Array) -> Array:
    """The log-likelihood that imaginary counts lose under the fitted shares, along the last axis."""
    return (imaginary * np.log((shares(imaginary) + _TINY) / (fitted + _TINY))).sum(axis=-1)


def _excess(ratio: Array) -> Array:
    """The log-likelihood that a Poisson count loses for each member, if its mean is out by this ratio."""
    return ratio - 1 - np.log(ratio)
