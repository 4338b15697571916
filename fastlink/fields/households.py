"""Who lives with whom, and where each record's housemates went."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import OptionError
from fastlink.fields.columns import Column
from fastlink.fields.dependence import equal_in, spaced_codes
from fastlink.fields.pairs import Pairs, Sides, grid_cells
from fastlink_kernels.graph import group_by
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import FAR, MISSING

MOST_MEMBERS = 20  # people in a larger home say little about each other, and are taken to have none
# The levels, by where a pair's housemates are linked to. FAR is for those of both records being elsewhere.
SEVERAL_HERE, ONE_HERE, PERHAPS_HERE, NONE_LINKED, ONE_ELSEWHERE = range(5)
_MAY_BE_LINKED = 0.15
_LEAST_PROBABILITY = 0.01
_SEVERAL_HOMES = 0.25  # of a number's pairs; if more lie apart, it may stand for several homes
_FEWEST_PAIRS, _FINER = 50, 3


@dataclass(frozen=True)
class Households:
    """Each file has its own numbering. Household 0 holds those who have no housemates."""

    of: Sides
    count: int  # of the numbers of both files
    one_file: bool

    @classmethod
    def of_column(cls, column: Column, one_file: bool) -> "Households":
        small = (column.counts > 1) & (column.counts <= MOST_MEMBERS)
        a, b = (codes * is_small[codes] for codes, is_small in zip(column.codes, small, strict=True))
        return cls((a, b), len(column.values), one_file)

    def between(self, pairs: Pairs) -> Pairs:
        return Pairs(self.of[0][pairs.a], self.of[1][pairs.b])

    def members_of(self, linked: Pairs, wanted: Sides) -> Pairs:
        """All pairs of `wanted` records between the households that these pairs of records join."""
        homes = self.between(linked)
        homes = homes[(homes.a > 0) & (homes.b > 0) & ((homes.a != homes.b) | (not self.one_file))]
        a, b = np.divmod(np.unique(homes.numbers), 1 << 32)
        (of_a, starts_a), (of_b, starts_b) = (
            group_by(self.of[side] * wanted[side], self.count) for side in (0, 1)
        )
        home, down, across = grid_cells(np.diff(starts_a)[a], np.diff(starts_b)[b])
        x, y = of_a[starts_a[a][home] + down], of_b[starts_b[b][home] + across]
        if self.one_file:
            x, y = np.divmod(np.unique(Pairs(np.minimum(x, y), np.maximum(x, y)).numbers), 1 << 32)
        return Pairs(x.astype(np.uint32), y.astype(np.uint32))


def check_homes(
    households: Column, changing: Sequence[Column], lasting: Sequence[Column], files: int
) -> None:
    """Refuse numbers that start again in each area, and so put several homes under one."""
    name = households.field.name
    for side in range(files):
        codes = spaced_codes([households, *changing, *lasting], side)
        for place, column in enumerate(changing, 1):
            if _starts_again_with(codes, place):
                header = (column.field.a, column.field.b)[side]
                raise OptionError(
                    f"the numbers of --household {name} start again with each value of {header}, so they "
                    f"join people of different homes. Give --household {header}+{name}."
                )
        for place, column in enumerate(changing, 1):
            if column.kind_name == "text" and _holds_several_addresses(codes[:, [0, place]]):
                raise OptionError(
                    f"each value of --household {name} has several of {column.field.name}. If the numbers "
                    f"start again in each area, put its column in front, as in --household area+{name}."
                )


def _starts_again_with(codes: Array, area: int) -> bool:
    """Whether people of one number share a finer field if they have one area, and else only by chance.

    `codes` are [record, column], and the first column has the households.
    """
    one, other = equal_in(codes, 0)
    apart = (one[:, area] != other[:, area]) & (one[:, area] > 0) & (other[:, area] > 0)
    if apart.sum() < max(_FEWEST_PAIRS, _SEVERAL_HOMES * len(apart)):
        return False
    across_areas = np.count_nonzero((one == other)[apart] & (one[apart] > 0), axis=0) / apart.sum()
    homes = np.unique(codes[:, 0].astype(np.int64) << 32 | codes[:, area], return_inverse=True)[1] + 1
    within_homes = _agreement(np.column_stack([homes * codes[:, [0, area]].all(axis=1), codes]), 0)[1:]
    values = np.count_nonzero(np.diff(np.sort(codes, axis=0), axis=0), axis=0)
    by_chance = np.maximum(across_areas, _agreement(codes, area))
    return bool(((values > _FINER * values[area]) & (within_homes > 0.5) & (by_chance < 0.15))[1:].any())


def _holds_several_addresses(codes: Array) -> bool:
    """Whether an address has one number, and a number often several, in [record, household or address]."""
    codes = codes[np.bincount(codes[:, 1])[codes[:, 1]] > 1]  # one that is mistyped has a single bearer
    return bool(_agreement(codes, 0)[1] < 1 - _SEVERAL_HOMES < _agreement(codes, 1)[0])


def _agreement(codes: Array, field: int) -> Array:
    """[column]: how often records that are equal in this field are equal in it; NaN if too few tell."""
    one, other = equal_in(codes, field)
    known = np.count_nonzero((one > 0) & (other > 0), axis=0)
    return np.count_nonzero((one == other) & (one > 0), axis=0) / np.where(
        known < _FEWEST_PAIRS, np.nan, known
    )


class _Sums:
    """Of probabilities, by pairs of numbers."""

    def __init__(self, keys: Pairs, probability: Array) -> None:
        encoded = pa.array(keys.numbers).dictionary_encode()
        self._keys = encoded.dictionary
        self._sums = np.bincount(encoded.indices.to_numpy(), probability, len(self._keys) + 1)

    def __getitem__(self, keys: Pairs) -> Array:
        return self._sums[pc.index_in(pa.array(keys.numbers), self._keys).fill_null(-1).to_numpy()]


class Housemates:
    """Grades any pair by the likely links of its records' housemates.

    No link of the pair's own two records counts, so that none supports itself or its rival. The probabilities
    must be those that the other fields give alone, or two weak links would vouch for each other.
    """

    def __init__(self, households: Households, pairs: Pairs, probability: Array) -> None:
        self._households, homes = households, households.between(pairs)
        kept = probability > _LEAST_PROBABILITY
        if households.one_file:
            kept &= (homes.a != homes.b) | (homes.a == 0)
        pairs, probability = Pairs(pairs.a[kept], pairs.b[kept]), probability[kept]
        if households.one_file:
            pairs, probability = Pairs.joined([pairs, Pairs(pairs.b, pairs.a)]), np.tile(probability, 2)
        homes = households.between(pairs)
        self._joining, self._own = _Sums(homes, probability), _Sums(pairs, probability)
        self._from = _Sums(Pairs(pairs.a, homes.b), probability), _Sums(Pairs(homes.a, pairs.b), probability)
        self._linked = [np.bincount(pairs.of(side), probability, len(households.of[side])) for side in (0, 1)]
        self._all_linked = [
            np.bincount(*of_side, households.count)
            for of_side in zip(households.of, self._linked, strict=True)
        ]

    def company(self, side: int) -> Array:
        """For each record: 0 if it has no housemates, 1 if none of them may be linked, and else 2."""
        homes = self._households.of[side]
        others_linked = self._all_linked[side][homes] - self._linked[side] > _MAY_BE_LINKED
        return np.where(homes > 0, 1 + others_linked, 0)

    def levels(self, pairs: Pairs) -> Array:
        homes = self._households.between(pairs)
        elsewhere = [
            (self._all_linked[side][homes.of(side)] - self._linked[side][pairs.of(side)])
            * (homes.of(side) > 0)
            for side in (0, 1)
        ]
        joining, here = self._joining[homes], np.zeros(len(pairs))
        rows = np.flatnonzero(joining)
        a, b = pairs.a[rows], pairs.b[rows]
        from_each = self._from[0][Pairs(a, homes.b[rows])], self._from[1][Pairs(homes.a[rows], b)]
        itself, both = self._own[Pairs(a, b)], (homes.a > 0) & (homes.b > 0)
        here[rows] = (joining[rows] - from_each[0] - from_each[1] + itself) * both[rows]
        for side in (0, 1):  # nor does a housemate's link to the pair's other record
            elsewhere[side][rows] -= here[rows] + from_each[1 - side] - itself
        gone_a, gone_b = elsewhere[0] > 0.5, elsewhere[1] > 0.5
        unknown = (homes.a == homes.b) & self._households.one_file
        cases = {
            MISSING: unknown,
            SEVERAL_HERE: here > 1.5,
            ONE_HERE: here > 0.8,
            PERHAPS_HERE: here > _MAY_BE_LINKED,
            FAR: gone_a & gone_b,
            ONE_ELSEWHERE: gone_a | gone_b,
            NONE_LINKED: both,
        }
        return np.select(list(cases.values()), list(cases), MISSING).astype(np.uint8)
