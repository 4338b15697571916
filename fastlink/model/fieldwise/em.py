"""Expectation-maximisation of the classes, while the pairs' rivals and priors stand still."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fastlink.model.constants import (
    ANCHOR_OF_LEVELS,
    MOST_REPEATS,
    MOST_SHARING,
    PAIRS_SEEN,
    PRIOR_CHANCE,
    PRIOR_GIVEN_PARENT,
    PRIOR_PAIRS,
    UNCHANGED,
)
from fastlink.model.fieldwise.classes import Classes, Model, by_sharing, by_state, shares
from fastlink.model.fieldwise.training import Training
from fastlink_kernels.evidence import MATCH, NO_PARENT, STRANGER, ClassCounts
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import FAR, MISSING


@dataclass(frozen=True)
class Prior:
    """What is believed of the matches before any data."""

    start: Classes  # see starting_classes
    fixed: Array  # [field]: whether they keep the errors that they have
    anchor: Array  # [field]: pairs' worth of belief that they share it, and mostly have it equal
    least_sharing: Array  # [field]
    apart: Callable[[Classes], Array]  # see Kinship.apart_at_home


def run_steps(model: Model, training: Training, prior: Prior, steps: int) -> tuple[Model, ClassCounts]:
    for _ in range(steps):
        counts = training.count(model)
        model = _maximise(model, counts, training, prior)
    return model, counts


def chance_of(counts: Array, training: Training) -> Array:
    """[field, state of its parent, level], from the strangers' [field, cell] counts of unshared fields."""
    counts = by_state(counts).clip(0)
    counts[..., MISSING] = 0
    every, pairs = counts.sum(axis=1), PRIOR_CHANCE * max(training.weights.sum() / PAIRS_SEEN, 1)
    usual = np.where(training.usual > 0, training.usual, PRIOR_CHANCE)
    every[:, FAR] += PRIOR_PAIRS  # a file may hold no strangers at all
    plain = (every + pairs * usual + PRIOR_CHANCE) / (every.sum(axis=1, keepdims=True) + pairs)
    known = counts.sum(axis=2, keepdims=True)
    pairs = 1 + known * PRIOR_GIVEN_PARENT
    chance = (counts + pairs * (plain[:, None] + PRIOR_GIVEN_PARENT)) / (known + pairs)
    chance[:, NO_PARENT] = plain
    return chance


def _maximise(model: Model, counts: ClassCounts, training: Training, prior: Prior) -> Model:
    old = model.classes
    strangers, same, kin = old.roles == STRANGER, old.roles == MATCH, old.most > 0
    members, gaps = counts.sizes, by_state(counts.seen)[..., MISSING].sum(axis=2)
    usual_gaps = (gaps[~strangers].sum(axis=0) + 1) / (members[~strangers].sum() + 2)
    gaps = (gaps + usual_gaps) / (members[:, None] + 1)

    all_pairs = members[strangers & ~old.guarded].sum() / max(1 - old.sizes[old.guarded].sum(), 0.01)
    pairs = np.where(old.guarded, (training.weights * training.exposure * training.decoys).sum(), all_pairs)
    sizes = (members + 1e-6) / np.where(strangers, pairs + 1e-6, training.matches)
    sizes = np.where(kin, np.minimum(sizes, old.most), sizes)

    held = (kin[:, None] | (same[:, None] & prior.fixed))[..., None]
    sharing, shared = _agreement(old, counts, prior)
    sharing, shared = np.where(held, old.sharing, sharing), np.where(held, old.shared, shared)
    classes = replace(old, sizes=sizes, sharing=sharing, shared=shared, gaps=gaps)
    sharing[prior.apart(classes)] = 0
    # What kin share whole, they have as often wrong as matches do.
    np.copyto(shared, shared[classes.main], where=kin[:, None, None] & (shared[..., :1] > 0))

    repeats = counts.repeats / ((training.weights * training.taken).sum() + 1) / sizes[same].sum()
    return Model(
        classes,
        chance_of((counts.seen - counts.shared)[strangers].sum(axis=0), training),
        min(repeats, MOST_REPEATS * training.matches / training.weights.sum()),
    )


def _agreement(old: Classes, counts: ClassCounts, prior: Prior) -> tuple[Array, Array]:
    """How often each class shares each field, and the levels at which it then agrees."""
    same, seen, shared = old.roles == MATCH, by_state(counts.seen), by_state(counts.shared)
    levels = shared.sum(axis=2)
    levels[..., MISSING] = 0
    known, kept = (by_sharing(own[..., :MISSING].sum(axis=3)) for own in (seen, shared))
    usual_levels, usual_sharing = prior.start.shared[0], prior.start.sharing[0]
    anchor, clean = prior.anchor[:, None], shares(usual_levels**2)
    if same.sum() > 1:  # the matches' classes lean on each other, and together on the start
        usual_levels = shares(levels[same].sum(axis=0) + PRIOR_PAIRS * usual_levels)
        usual_sharing = kept[same].sum(axis=0) + PRIOR_PAIRS * usual_sharing
        usual_sharing /= known[same].sum(axis=0) + PRIOR_PAIRS
    levels[same] += ANCHOR_OF_LEVELS * anchor * clean
    of_matches = (kept + PRIOR_PAIRS * usual_sharing + anchor * UNCHANGED) / (known + PRIOR_PAIRS + anchor)
    sharing = np.where(same[:, None, None], of_matches, (kept + 1e-3 * old.sharing) / (known + 1e-3))
    least = (same[:, None] * prior.least_sharing)[..., None]
    return sharing.clip(least, MOST_SHARING), shares(levels + PRIOR_PAIRS * usual_levels)
