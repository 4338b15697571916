"""Which likenesses are those of different people.

No statistic tells pairs that share all but a name from pairs that share all but an address. So this much is
assumed: people keep a name and their birth; those who live together differ in both; and a few of them, twins
and namesakes, differ in only one. Fields are known by their kinds, and sets of them are masks.

Pairs are judged by their closeness: for each field, the share that agree closely and not by chance.
"""

from dataclasses import replace
from enum import IntEnum

import numpy as np

from fastlink.fields.births import birth_fields
from fastlink.fields.dependence import Dependence
from fastlink.model.constants import (
    ANCHOR,
    APART,
    AT_HOME,
    CLOSE,
    KNOWN,
    MOST_KIN,
    MOST_SIBLINGS,
    SHARED_APART,
    TELLING,
    TRAIT_AT_HOME,
    UNCHANGED,
    WHOLE_NAME_KEPT,
)
from fastlink.model.fieldwise.classes import Classes, shares
from fastlink.model.fieldwise.frequencies import Fields
from fastlink.partition import Partition
from fastlink_kernels.evidence import MATCH, NO_PARENT, STRANGER
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import FAR, LEVELS, SWAPPED

# The levels of two whole names of one family: several words agree, or only the last, or only another.
_PART_OF_NAME = np.bincount([8, 9, 10], [0.15, 0.6, 0.25], LEVELS)


class Likeness(IntEnum):
    OTHER_PEOPLE = 0  # a name differs, and the birth does too or is unknown
    OTHER_NAME = 1
    OTHER_BIRTH = 2
    UNCLEAR = 3
    ONE_PERSON = 4


def _worth(codes: Array) -> float:
    """The nats that a field gives two records of one person, if it is right wherever it is filled."""
    counts = np.bincount(codes, minlength=1)[1:]
    filled = counts.sum()
    agreeing = ((counts * (counts - 1.0)).sum() + 1) / (filled * (filled - 1.0) + 2)
    return float(-np.log(agreeing) * (filled / max(len(codes), 1)) ** 2)


def _personal(names: Array, words: Array, evidence: Array, dependence: Dependence) -> Array:
    """Beside a name of several words, a field that lies in a coarser one or has few values is no name.

    Beside two names of one word, a field of several is a street.
    """
    whole, parents = np.argmax(evidence * words), np.array(dependence.parents)
    placed = (parents >= 0) & (np.array(dependence.evidence)[parents] > 1)  # sex is no place
    names = names & ~placed & (evidence > evidence[whole] / 2)
    return names | (np.arange(len(names)) == whole) & (names.sum() < 2)


class Kinship:
    def __init__(self, fields: Fields, partition: Partition) -> None:
        # Between two files, a twin is told from a match by having a match of her own.
        self.has_decoys = bool(partition.relation.exclusive)
        self._start, self._records = fields.start, int(partition.present[0].sum())
        self.close = np.cumsum(self._start, axis=1) - self._start < CLOSE  # [field, level]
        self.close[:, SWAPPED] = True
        self._near = np.array([np.isin(np.arange(LEVELS), kind.near) for kind in fields.kinds])
        files = range(len(partition.relation.files))
        codes = np.concatenate([fields.codes[side][partition.present[side]] for side in files])
        self.evidence = np.array(list(map(_worth, codes.T))) * fields.dependence.own_shares
        self._telling = self.evidence > TELLING
        names, words, texts, dates, self._traits, self._identifiers = (
            self._telling & np.array([column.kind == kind for column in fields.columns])
            for kind in ("name", "words", "text", "date", "category", "identifier")
        )
        names = _personal(names, words, self.evidence, fields.dependence) if words.any() else names
        self._names, self._fewest_names = names if names.any() else texts, min(2, names.sum())
        # A category that an address implies is a place, and no trait.
        places = {
            own
            for field in np.flatnonzero(~self._names).tolist()
            for own in fields.dependence.ancestors(field)
        }
        self._traits[list(places)] = False
        self._unique = self._identifiers & (self.evidence > np.log(self._records + 1))
        self._maybe_birth = self._telling & birth_fields(fields.columns)
        # One number may be the house's, unless it was seen to go with a birth.
        aged = np.array([bool(column.field.age_on) for column in fields.columns])
        self.birth = self._maybe_birth & (dates | aged | (self._maybe_birth.sum() > 1))
        self._named = bool(names.any())
        self._whole_name = self._names & words & (self._names.sum() == 1)
        self.least_sharing = WHOLE_NAME_KEPT * self._whole_name
        held = 0 if self.has_decoys else ANCHOR * MOST_KIN * self._records
        self.anchor = (self._names | self._maybe_birth) * held

    def telling_levels(self, chance: Array) -> Array:
        """[field, level]: the close levels, and in a birth all that speak for a match."""
        speaking = (self._start > 1.5 * chance[:, NO_PARENT]) & (np.arange(LEVELS) < FAR)
        return self.close | (self._maybe_birth[:, None] & speaking)

    def loose_levels(self, chance: Array) -> Array:
        """[field, level]: the telling levels, and those at which a value was mistyped or shortened."""
        return self.telling_levels(chance) | self._near

    def badly_written(self, loose_closeness: Array, known: Array) -> Array:
        """Which classes are alike in all at the loose levels. Kin differ outright in a name or birth."""
        return (self.judge(loose_closeness, known) == Likeness.ONE_PERSON) & self.has_decoys

    def judge(self, closeness: Array, known: Array) -> Array:
        """The Likeness of each class or pair. `known` is the share of each that has each field."""

        def mean(values: Array, among: Array) -> Array:
            weights = self.evidence * among * known  # with none, it is 1
            return ((values * weights).sum(axis=1) + 0.05) / (weights.sum(axis=1) + 0.05)

        seen = self._telling & (known > KNOWN)
        apart, renamed = seen & (closeness < APART), (seen & (closeness < APART) & self._names).any(axis=1)
        dated = (seen & self.birth).any(axis=1)
        identified = (seen & self._unique & (closeness > 0.5)).any(axis=1)
        named = (~apart & self._names).sum(axis=1) >= self._fewest_names
        # Pairs that agree in nothing else either are no kin, and the fit needs no help with them.
        alike = (seen & ~apart).any(axis=1)
        other_name = renamed & (mean(apart, self._names) > 0.7) & alike
        other_birth = dated & (mean(apart, self.birth) >= 0.6) & ~identified
        other_people = (other_name & ~dated & ~identified) | (renamed & other_birth)
        if not self.has_decoys and not self.birth.any():  # only the name is left to tell housemates apart
            other_name |= ~named & (apart.sum(axis=1) > 1)
        kept = np.min([mean(closeness, own) for own in (self._names, self.birth, self._telling)], axis=0)
        return np.select(
            [other_people, other_name, named & (kept > 2 * APART), other_birth],
            [Likeness.OTHER_PEOPLE, Likeness.OTHER_NAME, Likeness.ONE_PERSON, Likeness.OTHER_BIRTH],
            Likeness.UNCLEAR,
        )

    def unshared(self, closeness: Array) -> Array:
        """The evidence in the fields that each class shares less than matches do."""
        lacking = (1 - closeness / (self._start * self.close).sum(axis=1)).clip(0)
        return (lacking * self.evidence).sum(axis=1)

    def apart_at_home(self, classes: Classes) -> Array:
        """[class, field]: the name that each class of strangers shares least, and so may not share at all.

        Within one file that has no birth, nothing else would keep the duplicates from passing for housemates.
        """
        closeness = np.where(self._names, self._closeness(classes), np.inf)
        apart = np.arange(len(self._names)) == closeness.argmin(axis=1)[:, None]
        apart &= self._names & (not self.has_decoys and not self.birth.any() and self._fewest_names > 1)
        return apart & ((classes.roles == STRANGER) & (classes.most == 0))[:, None]

    def lacks_birth(self, classes: Classes) -> bool:
        """Whether nothing tells a parent from a child of one name. A number that housemates share cannot."""
        homes = (classes.roles == STRANGER) & (classes.most == 0)
        personal = self.birth | self._maybe_birth & (self._closeness(classes)[homes].max(axis=0) < CLOSE)
        return self._named and not (personal | self._unique).any()

    def look_alikes(self, classes: Classes) -> list[tuple[Array, float]]:
        """The names and the birth, each with the share of all pairs that differ only there."""
        closeness = self._closeness(classes)
        others = self.evidence * (self._telling & ~self._names & ~self.birth)
        at_home, shares = 2 * (closeness * others).sum(axis=1) > others.sum(), closeness > 0.5
        named, born = (shares.all(axis=1, where=own) for own in (self._names, self.birth))
        renamed = born & ~named & (at_home | shares.any(axis=1, where=self._names))
        sizes = classes.sizes * (classes.roles == STRANGER) * self.birth.any()
        return [(self._names, sizes[renamed].sum()), (self.birth, sizes[named & ~born & at_home].sum())]

    def _closeness(self, classes: Classes) -> Array:
        return classes.sharing[..., 0] * (classes.shared * self.close).sum(axis=2)

    def kin(self, classes: Classes, pairs: float) -> list[Classes]:
        """Classes of siblings, twins and namesakes, who are often too few to be found among so many `pairs`.

        Any name may be the family's. An identifier is their home's if strangers were seen to share it.
        """
        if not self._maybe_birth.any() or not self._names.any():
            return []
        equal = (classes.sharing[..., 0] * classes.shared[..., 0])[classes.roles != MATCH].max(axis=0)
        personal = self._names | self._maybe_birth | (self._identifiers & (equal < KNOWN))
        at_home = np.select([personal, self._traits], [0, TRAIT_AT_HOME], AT_HOME)

        def alike_in(fields: Array, most: float, in_part: Array | bool = False) -> Classes:
            size = np.array([most * self._records / pairs])
            return replace(
                classes[[classes.main]],
                roles=np.array([STRANGER]),
                sizes=size,
                sharing=np.outer(np.where(fields, UNCHANGED, at_home), [1, SHARED_APART])[None],
                shared=np.where(np.reshape(in_part, (-1, 1)), _PART_OF_NAME, classes.shared[[classes.main]]),
                guarded=np.array([self.has_decoys]),
                most=size,
            )

        def siblings(fields: Array, in_part: Array | bool = False) -> Classes:
            """Where rivals keep the matches out, it is fitted freely, as couples are of like age."""
            held = alike_in(fields, MOST_SIBLINGS, in_part)
            if not self.has_decoys:
                return held
            near = np.where(
                self._maybe_birth[:, None], shares(self._start**0.3 * (np.arange(LEVELS) < FAR)), held.shared
            )
            return replace(
                held,
                sharing=np.maximum(held.sharing, TRAIT_AT_HOME * self._maybe_birth[:, None]),
                shared=near,
                most=np.zeros(1),
            )

        whole = self._whole_name
        names = list(np.diag(self._names)[self._names]) if self._fewest_names > 1 else []
        return [
            *map(siblings, names),
            *(alike_in(self._maybe_birth | self._names & ~name, MOST_KIN) for name in names),
            alike_in(self._names | self._traits, MOST_KIN),
            *[siblings(whole, whole), alike_in(self._maybe_birth | whole, MOST_KIN, whole)]
            * int(whole.any()),
        ]
