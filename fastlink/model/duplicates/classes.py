"""The search for the mixture's classes of different people."""

import numpy as np

from fastlink.model.constants import (
    APART,
    MOST_IMPOSTORS,
    MOST_KIN_CLASSES,
    MOST_TRIALS,
    OFTEN_CHANGED,
    SELDOM_CLOSE,
)
from fastlink.model.duplicates.kinship import Kinship
from fastlink.model.duplicates.mixture import CHANCE, DUPLICATES, Fitter, Mixture
from fastlink_kernels.evidence import Classes
from fastlink_kernels.jit import Array


def find_mixture(fitter: Fitter, chance: Array, pairs: float, duplicates: float) -> tuple[Mixture, bool]:
    """From a first guess at the `duplicates` among the `pairs`. Also says whether the fit settled."""
    sharing = np.array([np.ones(len(chance)), np.zeros(len(chance))])
    classes = Classes(np.array([duplicates, pairs]), sharing, chance)
    plain = _grow(fitter, Mixture(classes, np.array([fitter.start] * 2), np.zeros(sharing.shape, np.bool_)))
    for _ in range(MOST_IMPOSTORS):
        mixture, settled = fitter.settle(_with_look_alikes(fitter, plain))
        if (impostors := _impostors(fitter.kinship, mixture)) is None:
            return mixture, settled
        plain = fitter.steps(plain.with_class(*impostors))
    return fitter.steps(_with_look_alikes(fitter, plain)), False


def _grow(fitter: Fitter, mixture: Mixture) -> Mixture:
    """Add a class for the pattern that is most in excess, while that pays and they are different people.

    The duplicates keep their starting errors meanwhile, lest they turn into a class of households.
    """
    cost = (len(fitter.start) + 1) / 2 * np.log(fitter.patterns.counts.sum() + 2)
    tried: set[bytes] = set()
    mixture, are_strangers = fitter.steps(mixture), fitter.kinship.are_strangers
    while len(tried) < MOST_TRIALS and len(mixture.shared) < MOST_KIN_CLASSES:
        for size, sharing in fitter.patterns.unexplained(mixture.classes, mixture.shared, cost / 2):
            many = size > mixture.classes.sizes[DUPLICATES]
            if sharing.tobytes() not in tried and are_strangers(sharing * (sharing > 0.5), many):
                break
        else:
            return mixture
        tried.add(sharing.tobytes())
        grown = fitter.steps(mixture.with_class(size, sharing, fitter.start))
        closeness, many = grown.closeness[-1], grown.classes.sizes[-1] > grown.classes.sizes[DUPLICATES]
        if grown.likelihood > mixture.likelihood + cost and are_strangers(closeness, many):
            grown.apart[-1] = closeness < APART
            mixture = grown
    return mixture


def _with_look_alikes(fitter: Fitter, mixture: Mixture) -> Mixture:
    sizes, sharing, _ = mixture.classes
    look_alikes = fitter.kinship.look_alikes(sizes[CHANCE:], (sharing * mixture.shared[..., 0])[CHANCE:])
    return mixture.with_look_alikes(look_alikes, fitter.records)


def _impostors(kinship: Kinship, mixture: Mixture) -> tuple[float, Array, Array, Array] | None:
    """A class for the strangers that the duplicates' class has come to describe, if it has."""
    size, sharing = mixture.classes.sizes[DUPLICATES], mixture.classes.sharing[DUPLICATES]
    closeness, shared = mixture.closeness[DUPLICATES], mixture.shared[DUPLICATES]
    if size < 1:
        return None
    if not kinship.are_one_person(closeness):
        return size, sharing, shared, closeness < APART
    changing = sharing < OFTEN_CHANGED
    if changing.any() and kinship.are_strangers(closeness * ~changing, outnumber_duplicates=False):
        return size / 2, np.where(changing, APART, sharing), shared, changing
    loose = ~changing & (closeness < SELDOM_CLOSE)  # as a full name is within a household
    if loose.any() and kinship.are_strangers(closeness * ~loose, outnumber_duplicates=True):
        return size / 2, sharing, shared, loose
    return None
