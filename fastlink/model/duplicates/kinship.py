"""Which likenesses within one file are those of different people.

Between two files, a twin is told from a match by having a match of her own. Within one, no statistic tells
pairs that share all but a name from pairs that share all but an address. So this much is assumed: a person
keeps her names and her birth; people who live together differ in both; and a few of those, twins and
namesakes, differ in only one of the two.

A class of pairs is judged by its closeness: for each field, the share that agree closely and not by chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastlink.fields.columns import Column
from fastlink.model.constants import (
    APART,
    CLOSE,
    HOUSE_NUMBER,
    MOST_KIN,
    MOST_SIBLINGS,
    PERSONAL,
    PERSONAL_SHARE,
    TELLING,
)
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import MISSING, SWAPPED


@dataclass(frozen=True)
class LookAlikes:
    """A class of siblings, twins or namesakes."""

    alike: Array  # the fields in which they agree as duplicates do
    at_home: Array  # and those in which they agree as their household's class does
    household: int
    sharing: Array | float = 0.0  # in the other fields
    most: float = MOST_KIN


def _worth(counts: Array) -> float:
    """The nats that a field gives two records of one person, if it is right wherever it is filled."""
    filled = counts[1:].sum()
    agreeing = ((counts[1:] * (counts[1:] - 1.0)).sum() + 1) / (filled * (filled - 1.0) + 2)
    return float(-np.log(agreeing) * (filled / counts.sum()) ** 2)


class Kinship:
    """Sets of fields are masks."""

    def __init__(self, columns: Sequence[Column], present: Array, start: Array) -> None:
        """`start` is [field, level]: how duplicates agree before any data."""
        self.close = np.cumsum(start, axis=1) - start < CLOSE  # [field, level]
        self._evidence = np.array([_worth(np.bincount(column.codes[0][present])) for column in columns])
        self.worth = float(self._evidence.sum())
        self._telling = self._evidence > TELLING
        names, texts, dates, numbers, self._traits = (
            self._telling & (np.array([column.kind for column in columns]) == kind)
            for kind in ("name", "text", "date", "number", "category")
        )
        self._words = names | texts
        self._names = names if names.any() else texts
        self._fewest_names = min(2, names.sum())
        self._birth = dates if dates.any() else numbers
        self._dated = dates.any() or numbers.sum() > 1  # one number alone may be that of the house

    def _mean(self, values: Array, among: Array) -> Array:
        """Over these fields, by their evidence; 1 if there are none."""
        if not among.any():
            return np.ones(values.shape[:-1])
        return np.average(values[..., among], axis=-1, weights=self._evidence[among])

    def are_one_person(self, closeness: Array) -> Array:
        """Whether a class can be that of the duplicates. Some of the names may be places, which change."""
        named = (closeness[..., self._names] >= APART).sum(axis=-1) >= self._fewest_names
        alike = np.minimum(
            self._mean(closeness, self._names), self._mean(closeness, self._birth & self._dated)
        )
        return named & (np.minimum(alike, self._mean(closeness, self._telling)) > 2 * APART)

    def may_be_one_person(self, levels: Array) -> Array:
        """The same for single pairs, [pair, field]."""
        close = self.close[np.arange(len(self.close)), levels] | (levels == SWAPPED)
        return self.are_one_person(np.where(levels == MISSING, APART, close))

    def are_strangers(self, closeness: Array, outnumber_duplicates: bool) -> bool:
        """Whether it is plainly of different people. Many a class is neither: duplicates with like errors."""
        apart = self._telling & (closeness < APART)
        if self._words.any() and self._mean(apart, self._words) > 0.7:
            return True
        if not self._mean(apart, self._words) or (self._dated and self._mean(apart, self._birth) < 0.5):
            return False
        return bool(apart.sum() > 1 or (outnumber_duplicates and self._evidence[apart].sum() > PERSONAL))

    def most_closeness(self, apart: Array) -> Array:
        """[class, field]. A class that is apart in little more than one field could hide duplicates there."""
        evidence = apart * self._evidence
        alone = evidence.sum(axis=1, keepdims=True) - evidence.max(axis=1, keepdims=True) < PERSONAL
        return np.where(apart, np.where(alone, MOST_KIN, APART), 1)

    def look_alikes(self, sizes: Array, equal: Array) -> list[LookAlikes]:
        """Given the classes of strangers, chance first, and their [class, field] shares of equal values.

        The household is the class that chance could least explain. It may have been too small to learn, or
        be no household at all. So siblings, twins and namesakes are also allowed whichever name is their
        family's, with any text likely to be their address.
        """
        names, addresses = list(np.diag(self._names)[self._names]), self._words & ~self._names
        families = names if self._fewest_names > 1 else []
        away = np.zeros_like(addresses)
        found = [LookAlikes(name, away, 0, 0.8 * addresses, MOST_SIBLINGS) for name in families]
        if self._birth.any() and names:
            shared = [*(self._birth | name for name in families), self._names | self._traits]
            found += [LookAlikes(alike, away, 0, 0.8 * addresses) for alike in shared]
        if len(sizes) > 1:
            home = 1 + int((np.log(sizes) + equal @ (self._evidence * ~self._birth))[1:].argmax())
            birth = self._birth & (equal[home] < HOUSE_NUMBER)
            own = (self._names | self._traits) & (equal[home] < PERSONAL_SHARE)
            if birth.any() and (own & self._names).any():
                found += [LookAlikes(alike, ~(alike | birth), home) for alike in (birth, own)]
        return found
