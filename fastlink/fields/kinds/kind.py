"""What a kind of field must say of itself: how it is detected, read, graded and blocked on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from fastlink.fields.samples import Sample, Understanding
from fastlink.job.settings import Field, Respelling
from fastlink_kernels import levels
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import FAR, LEVELS, MISSING, MOVED, SWAPPED

LooserKey = tuple[str, int | None, float]


@dataclass(frozen=True)
class SampledValues:
    """What a kind is detected from. A column's name plays no part."""

    form: str  # see Reading
    distinct: int
    records: int  # that have a value
    text: pa.Array  # of evenly spaced records
    lengths: Array


@dataclass(frozen=True)
class Kind:
    code: int  # the kernel's
    fits: Callable[[SampledValues], bool]
    levels: dict[int, tuple[str, float]]  # each level's name, and its share of the matches before any data
    read: Callable[[Field, Sequence[Sample]], Understanding]  # of a field that states this kind
    # The same for one that states none, if its values are spelt as only this kind's are.
    recognise: Callable[[Field, Sequence[Sample]], Understanding | None] | None = None
    decides_spelling: bool = False  # whether a field is read anew once it is found to be of this kind
    # A number for each value, for the kernel. It is also given how many records have each.
    measure: Callable[[pa.Array, Array], Array] | None = None
    near: tuple[int, ...] = ()  # levels at which two values are mostly one, mistyped or shortened
    kept: int = 0  # the last level at which a person has kept a value, however badly it is written
    # The levels of two relatives whose own values are alike without being one, each with its share.
    of_relatives: dict[int, float] = field(default_factory=lambda: {FAR: 1})
    alike: int = 0  # the last level at which two values are taken for one, by the fields that go with it
    far: float = 0.55  # the scan's distance from which on two values are simply different
    # For automatic passes: transforms, each with its size and the share of a field's errors that it survives.
    looser_keys: tuple[LooserKey, ...] = ()
    respelt_keys: tuple[LooserKey, ...] = ()  # in their place, if the field is respelt and needs others
    equal: float = 0.8  # the chance that automatic passes assume for a match's two values being equal
    by_words: bool = False  # whether its levels are those of the alignment kernel
    may_be_swapped: bool = True  # whether a value is also sought in other fields that are compared alike
    is_of_people: bool = True  # and not of their households
    is_name: bool = False
    is_worded: bool = False  # whether its values are words, and so might be a name's
    is_code: bool = False  # whether it may number areas, of which a survey takes some
    is_numbered_within_parent: bool = False  # so that near values in different parents are an accident
    is_seldom_shared: bool = False  # so that a heap on one value is suspect
    per_year: int = 0  # how far its values rise in a year, if it can hold births

    def keys_for(self, respelling: Respelling | None) -> tuple[LooserKey, ...]:
        return self.respelt_keys if respelling and self.respelt_keys else self.looser_keys

    @property
    def by_terms(self) -> bool:
        """Whether the search goes by shared words and trigrams, and not by edits."""
        return self.by_words or self.code == levels.TEXT

    @property
    def names(self) -> dict[int, str]:
        crossed = {SWAPPED: "swapped with another field", MOVED: "found in another field"}
        return {level: name for level, (name, _) in self.levels.items()} | crossed

    @property
    def start(self) -> Array:
        shares = np.full(LEVELS, 1e-9)
        for level, (_, share) in self.levels.items():
            shares[level] = share
        shares[[SWAPPED, MOVED]] = 0.3
        shares /= shares.sum()
        shares[MISSING] = 1
        return shares


def ladder(*rungs: tuple[str, float]) -> dict[int, tuple[str, float]]:
    """These levels by their numbers. The last is always the level FAR."""
    return dict(zip([*range(len(rungs) - 1), FAR], rungs, strict=True))
