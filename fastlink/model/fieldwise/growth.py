"""The search for classes. One is added, given another role or dropped if that raises the objective."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fastlink.job.threads import parallel_map
from fastlink.model import constants
from fastlink.model.fieldwise.classes import GAP_GROUPS, Classes, Model, gap_groups, levels_from, one_class
from fastlink.model.fieldwise.likelihood import Climb, Objective
from fastlink.model.fieldwise.look_alikes import different_people, way_apart, writing_like
from fastlink.model.fieldwise.splits import Events, agreement_of, best_split
from fastlink_kernels.evidence import IMPOSTOR, MATCH, REPEAT, STRANGER
from fastlink_kernels.jit import Array


def class_cost(objective: Objective) -> float:
    """The nats that a class must earn if its pairs were all seen."""
    return constants.CLASS_COST + len(objective.prior.beliefs.kinds)


def price(objective: Objective, fit: Climb, k: int) -> float:
    """The nats that class k must earn. A sampled pair that stands for many can earn as many times by luck.

    So the class pays for each pair that its members stand for. If that is cheaper, it instead forgoes what
    its heaviest members earn, and pays for the rest: one heavy pair must not outweigh a thousand light ones.
    """
    members = fit.counts.members[:, k]
    heaviest = np.argsort(-members)[: constants.MOST_FORGONE]
    weights = objective.training.weights[heaviest]
    earned = -weights * np.log1p(-(members[heaviest] / (weights + 1e-9)).clip(max=1 - 1e-12))
    forgone, pairs, squares = (
        np.append(0, np.cumsum(figures)) for figures in (earned, members[heaviest], members[heaviest] ** 2)
    )
    stands_for = ((members**2).sum() - squares) / (members.sum() - pairs).clip(1e-9)
    return float((forgone + class_cost(objective) * stands_for.clip(1)).min())


def merit(objective: Objective, fit: Climb) -> float:
    """The objective, less one more cost for each class of matches: in a tie, a class is not linked."""
    return fit.objective - class_cost(objective) * int(fit.model.classes.is_match.sum())


def with_split(objective: Objective, fit: Climb, of_strangers: bool, tried: set[Events]) -> Climb | None:
    """The fit after the most surprising split of the strangers, or of the others, was tried; None if none is.

    The split joins those that were `tried`.
    """
    classes, members = fit.model.classes, fit.counts.members
    among = (classes.roles == STRANGER) if of_strangers else (classes.roles < REPEAT)
    parents = np.flatnonzero(among & ~classes.rare).tolist()
    splits = parallel_map(
        lambda k: best_split(objective.training, objective.prior.beliefs, members[:, k], of_strangers, tried),
        parents,
    )
    parent, split = max(zip(parents, splits, strict=True), key=lambda item: item[1].surprise)
    if split.surprise < constants.SURPRISE:
        return None
    tried.add(split.events)
    roles = [STRANGER] if of_strangers else _roles_among_the_free(objective)
    return _with_best_class(objective, fit, split.members, parent, roles, with_strangers=of_strangers)


def _with_best_class(
    objective: Objective, fit: Climb, members: Array, parent: int, roles: Sequence[int], with_strangers: bool
) -> Climb:
    """The fit with these members of a class as a new one, in the role that pays best, if any pays."""
    classes, sizes = fit.model.classes, fit.model.classes.sizes.copy()
    members = members * min(1, 0.9 * sizes[parent] / members.sum())
    sizes[parent] -= members.sum()
    new = list(_new_classes(objective, fit, members, parent, roles))
    if not new:
        return fit
    models = [fit.model.with_classes(replace(classes, sizes=sizes), added) for added in new]
    best, *trials = objective.climb_each([fit.model, *models], constants.TRIAL_STEPS, with_strangers)
    best_merit = merit(objective, best)
    for added, trial in zip(new, trials, strict=True):
        place = int(np.count_nonzero(classes.roles[:-1] <= added.roles[0]))
        if (earned := merit(objective, trial) - price(objective, trial, place)) > best_merit:
            best, best_merit = trial, earned
    return best


def _roles_among_the_free(objective: Objective) -> list[int]:
    """The roles of pairs that have no rivals. Within one file, no pair has."""
    return [IMPOSTOR if objective.prior.beliefs.has_impostors else STRANGER, MATCH]


def _new_classes(
    objective: Objective, fit: Climb, members: Array, parent: int, roles: Sequence[int]
) -> Iterator[Classes]:
    """A class for these members of class `parent`, in each of the roles that they may have."""
    prior, classes = objective.prior, fit.model.classes
    sharing, levels = agreement_of(objective.training, prior.beliefs, members, fit.model, parent)
    differing = (
        np.where(
            prior.beliefs.can_be_equal,
            sharing[:, 0] * levels[:, 0],
            prior.beliefs.kept_shares(sharing, levels),
        )
        < constants.APART
    )
    of_matches = classes.levels[classes.main]
    for role in roles:
        if np.count_nonzero((classes.roles == role) & ~classes.rare) >= constants.MOST_CLASSES:
            continue
        if role == MATCH and not classes.held[classes.main].any():
            new = one_class(
                MATCH, members.sum(), prior.beliefs.tied(sharing), levels_from(levels[:, 0], of_matches)
            )
            yield replace(new, mix=_starting_mix(objective, fit, members)[None])
        elif role != MATCH and (way := way_apart(prior.beliefs, role, differing)):
            new = different_people(prior.beliefs, role, members.sum(), sharing, levels, way)
            yield writing_like(of_matches, new, prior)


def _starting_mix(objective: Objective, fit: Climb, members: Array) -> Array:
    """[group of gaps]: the weight that gives a new class of matches the share that these members have."""
    groups, classes = gap_groups(objective.training.gaps, fit.model.usual_gaps), fit.model.classes
    of_class, of_all = (
        np.bincount(groups, pairs, GAP_GROUPS) for pairs in (members, np.maximum(fit.matched, members))
    )
    share = ((of_class + 0.1) / (of_all + 1)).clip(max=0.9)
    return classes.mix[classes.is_match].sum(axis=0) * share / (1 - share)


def _may_go(classes: Classes, k: int) -> bool:
    """Whether class k may be dropped or given another role. The stated and the saved ones stay."""
    is_kin = classes.rare[k] and classes.roles[k] == STRANGER
    is_saved = classes.is_match[k] and classes.held[k].any()
    shared = ~classes.apart[k]
    is_given = shared.any() and classes.held[k, shared].all()  # as chance, repeats and housemates are
    return not (k == classes.main or is_kin or is_saved or is_given)


def in_other_roles(objective: Objective, fit: Climb) -> Iterator[Model]:
    """The models in which one class, whose pairs mostly lack rivals, has another role."""
    classes = fit.model.classes
    for k in range(len(classes)):
        members = fit.counts.members[:, k]
        if _may_go(classes, k) and (members * objective.training.freedom).sum() > members.sum() / 2 > 0:
            roles = [role for role in _roles_among_the_free(objective) if role != classes.roles[k]]
            for new in _new_classes(objective, fit, members, k, roles):
                yield fit.model.with_classes(classes.without(k), new)


def recast(objective: Objective, fit: Climb) -> Climb:
    """The best of the fit and of those in which one class has another role."""
    others = list(in_other_roles(objective, fit))
    if not others:
        return fit
    trials = objective.climb_each([fit.model, *others], constants.TRIAL_STEPS)
    return max(trials, key=lambda trial: merit(objective, trial))


def pruned(objective: Objective, fit: Climb) -> Climb:
    """The fit without the classes that do not earn their price. Chance or the matches take their pairs."""
    for k in reversed(range(len(fit.model.classes))):
        classes = fit.model.classes
        if _may_go(classes, k):
            of_strangers, sizes = classes.roles[k] == STRANGER, classes.sizes.copy()
            sizes[-1 if of_strangers else classes.main] += sizes[k]
            model = replace(fit.model, classes=replace(classes, sizes=sizes).without(k))
            without = objective.climb(model, 0 if of_strangers else constants.TRIAL_STEPS, False)
            if merit(objective, without) > merit(objective, fit) - price(objective, fit, k):
                fit = without
    return fit
