"""The fit alternates two steps: maximise the objective, then compute each pair's probability anew."""

from dataclasses import dataclass, replace

import numpy as np

from fastlink.model import constants
from fastlink.model.fieldwise.beliefs import Beliefs
from fastlink.model.fieldwise.classes import Classes, Model
from fastlink.model.fieldwise.growth import pruned, recast, with_split
from fastlink.model.fieldwise.likelihood import Climb, Objective
from fastlink.model.fieldwise.look_alikes import renewed
from fastlink.model.fieldwise.prior import Prior
from fastlink.model.fieldwise.splits import Events
from fastlink.model.fieldwise.starts import Rival, best_start, first_model, rival_fits, surplus_kin
from fastlink.model.fieldwise.training import Pool


@dataclass(frozen=True)
class Fitted:
    last: Climb  # on the largest sample
    objective: Objective  # of the last round
    other_fits: list[Rival]
    converged: bool

    @property
    def model(self) -> Model:
        return self.last.model


def fit_model(pool: Pool, beliefs: Beliefs, matches: Classes) -> Fitted:
    """The fit that starts from these classes of matches. It leaves its probabilities in the pool."""
    expected, training = pool.expected, pool.draw()
    matches_by_gaps = np.bincount(training.gaps, weights=training.matched, minlength=1)
    usual_gaps = int(np.argmax(matches_by_gaps))  # the commonest number of missing fields in a match

    def objective_now(times: int = 1) -> Objective:
        training = pool.draw(times)
        return Objective(training, Prior.of(beliefs, training, usual_gaps))

    objective = Objective(training, Prior.of(beliefs, training, usual_gaps))
    has_names = expected.refit_names(first_model(objective, matches, usual_gaps))
    if has_names:  # their evidence has changed, so draw again
        objective = objective_now()
    objective, fit = best_start(objective, matches, usual_gaps)
    beliefs = objective.prior.beliefs  # from here on, objective_now has those of the best start
    # The splits that were tried, of strangers (True) and of matches (False).
    tried: dict[bool, set[Events]] = {True: set(), False: set()}
    for number in range(constants.MOST_ROUNDS):
        roles = fit.model.classes.roles
        if number < constants.GROWING_ROUNDS:
            fit = _searched(objective, fit, tried, number)
        moved = expected.next_round(fit.model, number)
        if number == 0:
            pool.narrow()
        objective = objective_now()
        fit = objective.climb(renewed(fit.model, objective.prior), constants.STEPS)
        same_roles = np.array_equal(roles, fit.model.classes.roles)
        if number >= 2 and moved < constants.SETTLED and same_roles:
            break
    other_fits = [*rival_fits(objective, fit), *surplus_kin(objective, fit)]
    if pool.verdicts.known.any():
        # Verdicts come in only now, so that they correct the classes of the run that the clerks saw.
        expected.heed(pool.verdicts.with_share(expected.weight, expected.probability))
        for _ in range(constants.VERDICT_ROUNDS):
            objective = objective_now()
            fit = objective.climb(fit.model, constants.STEPS)
            expected.next_round(fit.model, number=0)  # which skips the slow refits
    last = objective_now(constants.LAST_DRAW).climb(fit.model, constants.LAST_STEPS)
    model = replace(
        last.model,
        wordings=expected.wordings,
        near_scales=expected.near_scales,
        unlisted_share=pool.unlisted_share(last.model) if beliefs.has_rivals else 0.0,
        known_share=expected.verdicts.share,
    )
    converged = moved < constants.UNSETTLED  # looser than the rule for stopping early
    return Fitted(replace(last, model=model), objective, other_fits, converged)


def _searched(objective: Objective, fit: Climb, tried: dict[bool, set[Events]], number: int) -> Climb:
    """The fit with up to two splits each of strangers and matches. Some rounds recast or drop classes."""
    for of_strangers in (True, False):
        for _ in range(2):
            if not (split := with_split(objective, fit, of_strangers, tried[of_strangers])):
                break
            fit = split
    if number == 0:  # at once, before the odds of blocks and values adapt to a wrong role
        return recast(objective, fit)
    if number % constants.REFIT_EVERY == 2:  # just after the slow refits
        return pruned(objective, recast(objective, fit))
    return fit
