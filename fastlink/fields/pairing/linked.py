"""A column as the sure links show it, and how strongly two of them agree."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.columns import Column, encode, numbers_of
from fastlink.fields.dates import YEARS, month_numbers
from fastlink.fields.text import hashed
from fastlink.job.settings import Field
from fastlink.read.records import TextRecords
from fastlink_kernels.jit import Array

AGREEING = 0.5  # beyond chance, for two columns to be one thing
SIGNIFICANT = 15.0  # nats: luck gives that much to one pair of columns in millions
_WORDED_LINKS, _WORDED_CHARACTERS = 1000, 200


def beyond_chance(agreeing: float, by_chance: float, trials: float) -> float:
    """From 0 to 1, for these counts; 0 where luck could explain them."""
    share, chance = agreeing / (trials + 1e-6), (by_chance + 0.5) / (trials + 1)
    if share <= chance:
        return 0.0
    nats = agreeing * np.log(share / chance) + (trials - agreeing) * np.log((1 - share) / (1 - chance))
    return float((share - chance) / (1 - chance)) if nats > SIGNIFICANT else 0.0


def shuffled(by_link: Array) -> Array:
    """Each link gets the value of one far from it."""
    return np.roll(by_link, len(by_link) // 2)


def comparable(values: pa.Array) -> pa.Array:
    """Each file is read by itself, so one may have kept the leading zeros that the other dropped."""
    return pc.utf8_ltrim(values, "0")


@dataclass(frozen=True, eq=False)
class Linked:
    side: int
    header: str
    file: TextRecords
    records: TextRecords  # one for each link
    column: Column  # of those, read by itself

    @classmethod
    def of(cls, side: int, field: Field, file: TextRecords, places: Array) -> "Linked":
        header = (field.a, field.b)[side]
        table = file.source.table.select(file.source.parts(header)).take(file.rows[places])
        records = TextRecords(
            replace(file.source, table=table), file.ids.take(places), np.arange(len(places))
        )
        alone = Field(
            header, header, header, missing=field.missing, date_format=(field.date_format[side],) * 2
        )
        return cls(side, header, file, records, encode(records, records, alone))

    @property
    def codes(self) -> Array:
        return self.column.codes[0]

    @cached_property
    def numbers(self) -> Array:
        """NaN for what is none. A date is YYYYMMDD, and a month's name its number."""
        numbers = pc.coalesce(numbers_of(self.column), month_numbers(self.column.values).cast(pa.float64()))
        return numbers.to_numpy(zero_copy_only=False)[self.codes]

    @cached_property
    def alike(self) -> tuple[Array, Array]:
        """Some pairs of links that have one value."""
        order = np.argsort(self.codes, kind="stable")
        firsts = np.flatnonzero((np.diff(self.codes[order]) == 0) & (self.codes[order[1:]] > 0))
        firsts = firsts[:: len(firsts) // _WORDED_LINKS + 1]
        return order[firsts], order[firsts + 1]

    def lies_within(self, low: float, high: float) -> bool:
        """Whether it mostly holds whole numbers in this range."""
        inside = (self.numbers >= low) & (self.numbers <= high) & (self.numbers % 1 == 0)
        return bool(np.count_nonzero(inside) > 0.8 * np.count_nonzero(self.codes))

    @cached_property
    def holds_years(self) -> bool:
        return self.lies_within(*YEARS)

    @cached_property
    def words(self) -> "Words":
        values = pc.utf8_slice_codeunits(self.column.values, 0, _WORDED_CHARACTERS)
        codes = self.codes[:: -(-len(self.codes) // _WORDED_LINKS)]
        lists = pc.split_pattern(pc.if_else(codes > 0, values.take(codes), None), " ")
        links = pc.list_parent_indices(lists).to_numpy()
        places = np.arange(len(links)) - np.searchsorted(links, links)
        return Words(links, hashed(comparable(lists.flatten()), 0).view(np.uint64), places, codes > 0)


@dataclass(frozen=True)
class Words:
    """The words of some links' values. A number, a date or a code is one word."""

    links: Array
    hashes: Array
    places: Array  # in their values
    filled: Array  # [link]

    @classmethod
    def joined(cls, parts: "list[Words]") -> "Words":
        links, hashes, places = (
            np.concatenate(arrays)
            for arrays in zip(*((p.links, p.hashes, p.places) for p in parts), strict=True)
        )
        return cls(links, hashes, places, np.any([part.filled for part in parts], axis=0))

    def keys(self, by_chance: bool = False) -> Array:
        """Equal for one word in one link. `by_chance` gives each link the words of one far from it."""
        links = (self.links + by_chance * (len(self.filled) // 2)) % len(self.filled)
        return self.hashes + links.astype(np.uint64)

    def found_in(self, other: "Words", by_chance: bool = False) -> Array:
        """For each word, whether the other has it in the same link."""
        ours, theirs = self.keys(), np.sort(np.append(other.keys(by_chance), np.uint64(0)))
        return theirs[np.searchsorted(theirs, ours, "right") - 1] == ours

    def share_in(self, other: "Words") -> float:
        """The share of its words that the other has, beyond chance."""
        known = other.filled[self.links]
        by_chance = self.found_in(other, by_chance=True).mean() / other.filled.mean() if known.any() else 0
        return beyond_chance(self.found_in(other).sum(), min(by_chance, 1) * known.sum(), known.sum())

    def agreement(self, other: "Words") -> float:
        one = self.share_in(other)
        return one and 2 * one * (two := other.share_in(self)) / (one + two)


@dataclass(frozen=True)
class Pairing:
    """Columns of each file that hold one thing, and the keys of a [[field]] table that make them meet."""

    columns: tuple[Linked, ...]
    agreement: float
    keys: dict[str, Any]

    @property
    def rank(self) -> tuple[float, int]:
        return -round(self.agreement, 2), -len(self.columns)

    def headers(self, side: int) -> str:
        return "+".join(column.header for column in self.columns if column.side == side)
