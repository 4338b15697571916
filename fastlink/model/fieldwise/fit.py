"""The fit: rounds in which the classes are refitted and added to, and then the rivals are weighed anew."""

from dataclasses import replace

import numpy as np

from fastlink.model.constants import (
    FIRST_ROUNDS,
    LAST_DRAW,
    LAST_ROUNDS,
    LAST_STEPS,
    MOST_REPEATS,
    MOST_ROUNDS,
    REFIT_EVERY,
    SETTLED,
    STEPS,
    UNSETTLED,
    VERDICT_ROUNDS,
)
from fastlink.model.fieldwise.classes import Classes, Model
from fastlink.model.fieldwise.em import Prior, chance_of, run_steps
from fastlink.model.fieldwise.growth import Growth
from fastlink.model.fieldwise.kinship import Kinship
from fastlink.model.fieldwise.training import Pool, Training
from fastlink.model.fieldwise.verdicts import Verdicts
from fastlink_kernels.counts import count_levels
from fastlink_kernels.evidence import CELLS


def fit_model(
    pool: Pool, classes: Classes, prior: Prior, kinship: Kinship, verdicts: Verdicts
) -> tuple[Model, bool]:
    """Also says whether it came to rest."""
    expected, growth, pairs = pool.expected, Growth(kinship), pool.weights.sum()
    unmatched = count_levels(expected.observed.cells, pool.weights * (1 - pool.probability), CELLS)
    model = Model(classes, chance_of(unmatched, pool.draw()), MOST_REPEATS * expected.matches / (pairs + 1))
    expected.refit_names(model)
    # With no rivals to keep housemates out, the matches' errors wait until those have their classes.
    held, early = replace(prior, fixed=prior.fixed | (not kinship.has_decoys)), True
    for number in range(MOST_ROUNDS):
        may_grow = growth if number < MOST_ROUNDS - LAST_ROUNDS else None
        model, changed = _round(model, pool.draw(), held if early else prior, may_grow)
        if early and (not changed or number >= FIRST_ROUNDS):
            model = model.with_classes(model.classes, *kinship.kin(model.classes, pairs))
            early, changed = False, True
        expected.refit_names(model)
        moved = expected.step(model, expected.ratios(model))
        model = model.normalised()
        if not changed and moved < SETTLED and number >= FIRST_ROUNDS:
            break
        if number % REFIT_EVERY == 1:
            expected.refit_partners()
            expected.refit_names(model)
            expected.refit_housemates(model)
    # The classes are those of the run that the clerks saw, so that its errors are the ones corrected.
    expected.heed(verdicts.with_share(expected.weight, expected.probability))
    for _ in range(VERDICT_ROUNDS * verdicts.known.any()):
        model = run_steps(model, pool.draw(), prior, STEPS)[0]
        expected.refit_names(model)
        expected.step(model, expected.ratios(model))
        model = model.normalised()
    return run_steps(model, pool.draw(LAST_DRAW), prior, LAST_STEPS)[0].normalised(), moved < UNSETTLED


def _round(model: Model, training: Training, prior: Prior, growth: Growth | None) -> tuple[Model, bool]:
    """Also says whether the classes changed."""
    model, counts = run_steps(model, training, prior, STEPS)
    if not growth:
        return model, False
    judged = growth.judged(model, counts, training, prior.start)
    unchanged = np.array_equal(judged.classes.roles, model.classes.roles)
    grown = growth.grown(judged, counts, training, prior) if unchanged else judged
    if not grown:
        return judged, False
    return growth.judged(*run_steps(grown, training, prior, STEPS), training, prior.start), True
