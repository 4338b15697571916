"""The classes of different people. Each is apart in something lasting, so none can mimic a match."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastlink.fields.lasting import BIRTH, OTHER_NAME, OWN_NAME, PERSONAL_NUMBER, SEX
from fastlink.model import constants
from fastlink.model.fieldwise.beliefs import Beliefs
from fastlink.model.fieldwise.classes import Classes, Model, levels_from, one_class
from fastlink.model.fieldwise.prior import Prior
from fastlink_kernels.evidence import IMPOSTOR, MATCH, REPEAT, STRANGER
from fastlink_kernels.jit import Array


class Way(NamedTuple):
    """A way in which a class may be apart."""

    fields: Array
    rare: bool = False


def way_apart(beliefs: Beliefs, role: int, differing: Array) -> Way | None:
    """The first way in which pairs that differ in these fields can be of this role; None if they cannot."""
    traits = beliefs.traits
    if beliefs.personal.any() and differing[beliefs.personal].all():
        return Way(beliefs.personal)
    if role == IMPOSTOR:
        # They differ in one personal thing and in something else, as few pairs of different people do.
        for thing in (*beliefs.personal_things, traits.mask(PERSONAL_NUMBER)):
            if thing.any() and differing[thing].all() and differing[~thing].any():
                return Way(differing, rare=True)
        return None
    masks = [traits.mask(OWN_NAME, OTHER_NAME)] if OWN_NAME in traits.of_fields else []
    # Records with other partners show how common any look-alikes are, but for those who pass for movers.
    if beliefs.has_rivals or not beliefs.personal.any():
        named_or_born = traits.mask(OWN_NAME, OTHER_NAME, BIRTH)
        each_field = np.eye(len(differing), dtype=np.bool_)
        masks += [*beliefs.personal_things, *(each_field[named_or_born] if masks else each_field)]
    return next((Way(mask) for mask in masks if differing[mask].all()), None)


def different_people(
    beliefs: Beliefs, role: int, size: float, sharing: Array, levels: Array, way: Way
) -> Classes:
    """One class with this sharing and these levels, but for the fields in which it is apart."""
    apart = way.fields[:, None]
    # Relatives are of one sex by chance alone. Else they could mimic matches under another name.
    are_relatives = beliefs.personal.any() and way.fields[beliefs.personal].all() and not way.rare
    by_chance = beliefs.traits.mask(SEX) & are_relatives
    sharing = sharing * ~by_chance[:, None]
    return one_class(
        role,
        size,
        sharing=np.where(apart, 0.3 * beliefs.can_be_alike[:, None], beliefs.tied(sharing)),
        levels=np.where(apart, beliefs.levels_of_relatives, levels),
        apart=way.fields,
        rare=way.rare,
        held=by_chance | (way.fields & ~beliefs.can_be_alike),
    )


def relatives(prior: Prior, role: int, levels: Array) -> Classes:
    """A start for people of one home, who differ in all that is personal and mostly share the rest."""
    beliefs, people = prior.beliefs, prior.usual_kin / constants.USUAL_KIN
    sharing = np.where(beliefs.traits.mask(SEX)[:, None], 0.01, [0.7, 0.1])
    size = 0.3 * people if role == IMPOSTOR else people
    return different_people(beliefs, role, size, sharing, levels, Way(beliefs.personal))


def _housemates(prior: Prior, levels: Array) -> Classes:
    """Relatives of whom only the number is fitted.

    In the sample of a large file, one pair of neighbours stands for thousands, and draws a free class away.
    The people of one home would then be best explained as matches.
    """
    beliefs, people = prior.beliefs, prior.usual_kin / constants.USUAL_KIN
    sharing = np.tile([constants.SHARED_AT_HOME, constants.SHARED_APART], (len(beliefs.kinds), 1))
    sharing[beliefs.traits.mask(PERSONAL_NUMBER)] = 0
    housemates = different_people(beliefs, STRANGER, people, sharing, levels, Way(beliefs.personal))
    return replace(housemates, held=housemates.held | ~beliefs.personal)


def _twins_and_namesakes(prior: Prior, levels: Array) -> list[Classes]:
    """Twins are apart in their own name, and namesakes in their birth.

    If that is not compared, they are apart in nothing. Rivals then keep them from being linked where they
    can, and such a class would only hide which of two rivals is the better.
    """
    beliefs, classes = prior.beliefs, []
    for trait, of_one_sex in ((OWN_NAME, constants.TWINS_OF_ONE_SEX), (BIRTH, 1 - constants.CHANGED)):
        apart = beliefs.traits.mask(trait, PERSONAL_NUMBER)
        if not (beliefs.personal & ~apart).any() or (beliefs.has_rivals and not apart.any()):
            continue
        sharing = np.where(beliefs.traits.mask(SEX), of_one_sex, 1 - constants.CHANGED)
        sharing = np.outer(sharing, [1, constants.SHARED_APART])
        kin = different_people(beliefs, STRANGER, prior.usual_kin, sharing, levels, Way(apart, rare=True))
        given = beliefs.traits.lasting & ~apart if apart.any() else ~apart
        classes.append(replace(kin, held=kin.held | given))
    return classes


def absent_impostors(prior: Prior, classes: Classes) -> list[Classes]:
    """Starts for impostors that the classes lack: relatives, and sons who bear their fathers' names."""
    beliefs, is_impostor = prior.beliefs, classes.roles == IMPOSTOR
    starts, levels = [], classes.levels[classes.main]
    if not (is_impostor & ~classes.rare).any():
        starts.append(relatives(prior, IMPOSTOR, levels))
    if len(beliefs.personal_things) > 1:
        way = Way(beliefs.traits.mask(BIRTH, PERSONAL_NUMBER), rare=True)
        starts.append(different_people(beliefs, IMPOSTOR, 1, classes.sharing[classes.main], levels, way))
    return [replace(start, sizes=np.array([constants.CHANGED * classes.matches])) for start in starts]


def _careless_matches(beliefs: Beliefs, size: float, levels: Array) -> Classes:
    """A start for matches that have moved or are badly written. Unlinked pairs would never suggest them."""
    sharing = np.where(beliefs.traits.lasting[:, None], beliefs.start_sharing, 0.7 * beliefs.start_sharing)
    equal = levels[:, 0] * np.where(beliefs.is_spelt, 0.5, 1)
    return one_class(MATCH, size, sharing, levels_from(equal, levels))


def stated_classes(prior: Prior, matches: Classes, pairs: float) -> Classes:
    """The classes of a start: these matches and careless ones, repeats, relatives, kin, and chance."""
    beliefs, main = prior.beliefs, matches.main
    sharing, levels = matches.sharing[main], matches.levels[main]
    classes = [
        one_class(REPEAT, 0.01 * matches.matches, sharing, levels, held=True),
        one_class(STRANGER, pairs, 0 * sharing, levels, held=True),
    ]
    if not matches.held.any():
        classes.append(_careless_matches(beliefs, 0.1 * matches.matches, levels))
    if beliefs.personal.any():
        roles = (IMPOSTOR, STRANGER) if beliefs.has_impostors else (STRANGER,)
        classes += [relatives(prior, role, levels) for role in roles]
        if beliefs.is_of_sample and not beliefs.personal.all():
            classes.append(_housemates(prior, levels))
    return matches.joined(*classes, *_twins_and_namesakes(prior, levels))


def writing_like(matches: Array, classes: Classes, prior: Prior) -> Classes:
    """The classes, with what they share written as by matches with these [field, level] levels."""
    own_equal = prior.freedom(classes).equal
    levels = levels_from(np.where(own_equal, classes.levels[..., 0], matches[:, 0]), matches)
    follows = (~classes.is_match[:, None] & ~classes.apart)[..., None]
    return replace(classes, levels=np.where(follows, levels, classes.levels))


def renewed(model: Model, prior: Prior) -> Model:
    """The model, with what its other classes take from the largest class of matches brought up to date."""
    main = model.classes.main
    classes = writing_like(model.classes.levels[main], model.classes, prior)
    sharing = np.where((classes.roles == REPEAT)[:, None, None], classes.sharing[main], classes.sharing)
    return replace(model, classes=replace(classes, sharing=sharing))
