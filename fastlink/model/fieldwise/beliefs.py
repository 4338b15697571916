"""What is believed of people and their fields before any pair is seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastlink.fields.kinds.kind import Kind
from fastlink.fields.lasting import BIRTH, OTHER_NAME, OWN_NAME, PERSONAL_NUMBER, Traits
from fastlink.model import constants
from fastlink.model.fieldwise.classes import shares
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import FAR, LEVELS, MISSING, MOVED, SWAPPED


class KeptSets(NamedTuple):
    """Sets of fields, of each of which a match is believed to keep at least one."""

    fields: Array  # [set, field]: 1 or 0
    changed: Array  # [set]: the share of the matches that may change them all, without any penalty
    strengths: Array  # [set]: how firmly that is believed


@dataclass(frozen=True)
class Beliefs:
    traits: Traits
    kinds: Sequence[Kind]
    parents: Sequence[int]
    filled: Array  # [field]: the share of the pairs that have it
    has_rivals: bool  # whether a record's own partner can show that a look-alike is somebody else
    is_of_sample: bool = False  # whether the fit sees only some of the records

    @cached_property
    def personal_things(self) -> list[Array]:
        """Masks of what tells housemates apart: the own name and the birth, or else a personal number."""
        things = [self.traits.mask(trait) for trait in (OWN_NAME, BIRTH) if trait in self.traits.of_fields]
        if not things and PERSONAL_NUMBER in self.traits.of_fields:
            return [self.traits.mask(PERSONAL_NUMBER)]
        return things

    @cached_property
    def personal(self) -> Array:
        """A mask of the fields of all those things."""
        return np.any([*self.personal_things, np.zeros(len(self.kinds), np.bool_)], axis=0)

    @cached_property
    def kept_sets(self) -> KeptSets:
        """Each lasting field by itself, and all the personal ones together."""
        sets = list(np.diag(self.traits.lasting)[self.traits.lasting])
        changed, strengths = [constants.CHANGED] * len(sets), [constants.KEEPS_A_LASTING_FIELD] * len(sets)
        if self.personal.any():
            sets.append(self.personal)
            # An age or a year is often guessed, and by those who also get the name wrong.
            births = [self.kinds[field] for field in np.flatnonzero(self.traits.mask(BIRTH)).tolist()]
            has_both = len(self.personal_things) > 1 and [kind.per_year for kind in births] != [1]
            changed.append(constants.BOTH_CHANGED if has_both else constants.CHANGED)
            strengths.append(constants.KEEPS_SOMETHING_PERSONAL)
        if len(self.personal_things) > 1 and not self.has_rivals and not has_both:
            # Brothers are close in age, and within one file no rival shows how many they are.
            sets.append(self.traits.mask(OWN_NAME))
            changed.append(constants.RENAMED)
            strengths.append(constants.KEEPS_SOMETHING_PERSONAL)
        fields = np.array(sets, np.float64).reshape(-1, len(self.kinds))
        return KeptSets(fields, np.array(changed), np.array(strengths))

    @cached_property
    def kept_levels(self) -> Array:
        """[field, level]: whether two values at this level are one, however badly written."""
        kept = np.arange(LEVELS) <= np.array([[kind.kept] for kind in self.kinds])
        kept[:, [SWAPPED, MOVED]] = True
        return kept

    def kept_shares(self, sharing: Array, levels: Array) -> Array:
        """[..., field]: how often pairs with this sharing and these levels keep each field."""
        return sharing[..., 0] * (levels * self.kept_levels).sum(axis=-1)

    def kept_and_changed(self, cells: Array) -> tuple[Array, Array]:
        """[pair, field] twice: which fields these pairs have kept and which changed. A gap is neither."""
        levels = cells % LEVELS
        kept = self.kept_levels[np.arange(len(self.kinds)), levels]
        return kept, ~kept & (levels != MISSING)

    @cached_property
    def start_levels(self) -> Array:
        """[field, level]: how a shared field agrees."""
        levels = np.array([kind.start for kind in self.kinds])
        levels[:, [FAR, MISSING]] = 0
        return shares(levels)

    @cached_property
    def start_sharing(self) -> Array:
        """[field, whether its parent differs]: how often a match shares the field."""
        return self.tied(np.array([[1 - kind.start[FAR], constants.SHARED_APART] for kind in self.kinds]))

    @cached_property
    def ignores_parent(self) -> Array:
        """A mask of the fields with one sharing: a name is kept whatever becomes of the address."""
        traits = self.traits.of_fields
        unlike = [
            parent < 0 or traits[parent] != trait for trait, parent in zip(traits, self.parents, strict=True)
        ]
        return self.traits.lasting & unlike

    def tied(self, sharing: Array) -> Array:
        """The sharing, with one value in the fields that ignore their parents."""
        return np.where(self.ignores_parent[:, None], sharing[..., :1], sharing)

    @cached_property
    def levels_of_relatives(self) -> Array:
        """[field, level]: how the field agrees in a class that is apart in it, if they are alike at all."""
        levels = np.zeros((len(self.kinds), LEVELS))
        for field, kind in enumerate(self.kinds):
            levels[field, list(kind.of_relatives)] = list(kind.of_relatives.values())
        return shares(levels)

    @cached_property
    def can_be_alike(self) -> Array:
        """A mask of the fields in which relatives' different values are more alike than strangers'."""
        return self.levels_of_relatives[:, FAR] == 0

    @cached_property
    def can_be_equal(self) -> Array:
        """A mask of those in which they may even be equal, as the ages of a couple may."""
        return self.levels_of_relatives[:, 0] > 0

    @cached_property
    def has_impostors(self) -> bool:
        """Whether a relative could take a person's place, with something to share, and be seen to differ."""
        can_be_seen = (self.filled[self.personal] > constants.SEEN_APART).any()
        return bool(self.has_rivals and can_be_seen and not self.personal.all())

    @cached_property
    def confounds_families(self) -> bool:
        """Whether the records are of people with a family name, and nothing tells its bearers apart."""
        return OTHER_NAME in self.traits.of_fields and not self.personal.any()

    @cached_property
    def is_spelt(self) -> Array:
        """A mask of the fields of names, whose near values count by their rarity."""
        return np.array([bool(kind.near) for kind in self.kinds])
