"""The fit's several starts. The objective chooses one, and those that do nearly as well widen the ranges."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fastlink.model import constants
from fastlink.model.fieldwise.classes import GAP_GROUPS, Classes, Model, shares
from fastlink.model.fieldwise.growth import class_cost, in_other_roles
from fastlink.model.fieldwise.likelihood import Climb, Objective
from fastlink.model.fieldwise.look_alikes import absent_impostors, renewed, stated_classes
from fastlink.model.fieldwise.prior import unmatched_levels
from fastlink_kernels.counts import count_levels
from fastlink_kernels.evidence import STRANGER
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import LEVELS


def first_model(objective: Objective, matches: Classes, usual_gaps: int) -> Model:
    """The stated classes, with these classes of matches."""
    training, prior = objective.training, objective.prior
    sizes = shares(matches.sizes) * training.matches
    matches = replace(matches, sizes=sizes, mix=np.outer(sizes, np.ones(GAP_GROUPS)))
    # They write what they keep as the pairs do that the rough score took for matches.
    kept = count_levels(training.observed.cells % LEVELS, training.matched) * prior.beliefs.kept_levels
    levels = shares(
        kept + (constants.PRIOR_PAIRS + 0.1 * kept.sum(axis=1, keepdims=True)) * prior.beliefs.start_levels
    )
    matches = replace(matches, levels=np.where(matches.held[..., None], matches.levels, levels))
    chance = shares(unmatched_levels(training) + prior.chance)
    return Model(stated_classes(prior, matches, training.weights.sum()), chance, usual_gaps)


def best_start(objective: Objective, matches: Classes, usual_gaps: int) -> tuple[Objective, Climb]:
    """The best of a start for each reading of which name is a person's own, with its objective.

    The reading that the values suggest has a lead.
    """
    prior = objective.prior
    starts: list[tuple[float, Objective, Climb]] = []
    lead = class_cost(objective) + constants.LEAD_OF_READING * objective.training.matches
    for traits in (prior.beliefs.traits, *prior.beliefs.traits.alternatives()):
        reading = replace(objective, prior=replace(prior, beliefs=replace(prior.beliefs, traits=traits)))
        model = first_model(reading, matches, usual_gaps)
        # The matches keep their lasting fields until the look-alikes have found their classes.
        held = model.classes.held
        strict = held | (model.classes.is_match[:, None] & traits.lasting)
        model = reading.climb(
            replace(model, classes=replace(model.classes, held=strict)), constants.STEPS
        ).model
        model = renewed(replace(model, classes=replace(model.classes, held=held)), reading.prior)
        fit = reading.climb(model, constants.STEPS)
        starts.append((fit.objective + (0 if starts else lead), reading, fit))
    return max(starts, key=lambda start: start[0])[1:]


@dataclass(frozen=True)
class Rival:
    """A fit that the data cannot tell from the chosen one, and the errors that it finds in its links."""

    more_false: float
    more_missed: float
    apart: Array  # a mask of the fields in which the further missed links differ


def rival_fits(objective: Objective, fit: Climb) -> list[Rival]:
    """The fits from other starts whose objective falls short of this one's by less than a class costs."""
    starts = [*in_other_roles(objective, fit), *_strict_starts(objective, fit.model)]
    if not starts:
        return []
    chosen, *others = objective.climb_each([fit.model, *starts], constants.STEPS)
    is_link = objective.training.probability > 0.5
    changed = objective.prior.beliefs.kept_and_changed(objective.training.observed.cells)[1]
    rivals = []
    for rival in others:
        if rival.objective > chosen.objective - class_cost(objective):
            more = rival.matched - chosen.matched
            missed = more.clip(0) * ~is_link
            apart = (changed * missed[:, None]).sum(axis=0) > missed.sum() / 2
            rivals.append(Rival(float(-more[is_link].sum()), float(more[~is_link].sum()), apart))
    return rivals


def _strict_starts(objective: Objective, model: Model) -> Iterator[Model]:
    """The model in which matches never change anything personal, and relatives take each other's places."""
    classes, prior = model.classes, objective.prior
    if prior.beliefs.has_impostors:
        personal = (classes.is_match[:, None] & prior.beliefs.personal & ~classes.held)[..., None]
        strict = replace(classes, sharing=np.where(personal, 1 - 1e-4, classes.sharing))
        yield model.with_classes(strict, *absent_impostors(prior, classes))


def surplus_kin(objective: Objective, fit: Climb) -> list[Rival]:
    """Without rivals, twins or namesakes beyond twice the usual number may as well be duplicates."""
    classes, members = fit.model.classes, fit.counts.members.sum(axis=0)
    if objective.prior.beliefs.has_rivals:
        return []
    # One sampled pair may stand for thousands, so the surplus must exceed the error of sampling.
    least = members - 2 * np.sqrt((fit.counts.members**2).sum(axis=0))
    kin = np.flatnonzero(classes.rare & (classes.roles == STRANGER) & (least > 2 * objective.prior.usual_kin))
    return [Rival(0.0, float(members[k] - objective.prior.usual_kin), classes.apart[k]) for k in kin]
