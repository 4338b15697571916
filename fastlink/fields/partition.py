"""What every stage after the profile works on: some of a job's records, with what holds for all of them."""

from dataclasses import dataclass, field, replace
from functools import partial
from math import prod
from typing import TypeVar

import numpy as np

from fastlink.fields.columns import Column, row_digests
from fastlink.fields.dependence import INDEPENDENT, Dependence
from fastlink.fields.households import Households
from fastlink.fields.keys import derive, key_hashes, part_hashes
from fastlink.fields.lasting import Traits
from fastlink.fields.pairs import NO_PAIRS, Pairs, Sides
from fastlink.fields.reading import Reading
from fastlink.fields.records import Records
from fastlink.job.relations import Relation
from fastlink.job.settings import Field, Job, Key, Rule, spell
from fastlink_kernels.jit import Array

SomePairs = TypeVar("SomePairs", bound=Pairs)

MOST_COPIES = 5  # of one record, that are compared; more would teach nothing, and take hours


@dataclass(frozen=True)
class Profile:
    """What the job left open, as a sample of its records settled it."""

    job: Job  # with every automatic choice resolved
    totals: tuple[int, int]  # the records of the whole files
    spellings: tuple[tuple[Field, tuple[Reading, ...], str], ...]  # each column's field, readings and kind
    places: dict[tuple[str, str], int]  # the column of each pair of headers, however the job spells them
    dependence: Dependence = INDEPENDENT  # of the columns that count as evidence
    traits: Traits = field(default_factory=Traits)  # of the same
    offsets: dict[str, int] = field(default_factory=dict)  # by field: how much higher a number is in B
    unused: dict[str, dict[str, str]] = field(default_factory=dict)  # by file and header: why
    reached_shares: dict[str, float] = field(default_factory=dict)  # of all pairs, by each pass but the first

    def place(self, field: Field) -> int:
        return self.places[field.a, field.b]

    @property
    def uncompared_keys(self) -> list[Key]:
        compared = set(map(self.place, self.job.on or ()))
        # The model is to judge a rule, and so its key is no evidence.
        passes = [
            rule for rule in self.job.stated_passes if spell(rule) not in map(spell, self.job.rule_passes)
        ]
        keys = dict.fromkeys(key for rule in passes for key in rule)
        return [key for key in keys if self.place(key.field) not in compared]


@dataclass(frozen=True)
class Partition:
    profile: Profile
    records: Records
    filled: Sides  # which records have a value in some compared field, or the key of a rule
    present: Sides  # and which of those are compared
    copy_of: Array  # within one file: the record that each follows without being compared; else -1
    forbidden: Pairs  # by a clerk
    required: Pairs
    settled: Sides  # which records are in a required pair, whose other record may be elsewhere

    @classmethod
    def of(
        cls,
        profile: Profile,
        records: Records,
        free: Sides | None = None,
        forbidden: Pairs = NO_PAIRS,
        required: Pairs = NO_PAIRS,
    ) -> "Partition":
        """`free` says which records are still to be linked, if not all. The pairs are of records' numbers."""
        compared = [records.columns[profile.place(field)] for field in profile.job.on or ()]
        keyed = records.relation.sides(partial(_have_a_rule_key, profile, records))
        filled = records.relation.sides(
            lambda side: np.any([keyed[side], *(column.codes[side] for column in compared)], axis=0)
        )
        a, b = filled if free is None else (filled[0] & free[0], filled[1] & free[1])
        settled = tuple(np.isin(records.numbers[side], required.of(side)) for side in (0, 1))
        copy_of = np.full(len(a), -1, np.int32)
        if records.relation.one_file:
            # By number, so that the same records are set aside wherever the verdict's other record is.
            ruled = np.concatenate([forbidden.a, forbidden.b, required.a, required.b])
            _find_copies(
                records, np.flatnonzero(a & ~keyed[0] & ~np.isin(records.numbers[0], ruled)), copy_of
            )
            a, b = a & (copy_of < 0), b & (copy_of < 0)
        forbidden, required = (by_place(pairs, records) for pairs in (forbidden, required))
        return cls(profile, records, filled, (a, b), copy_of, forbidden, required, (settled[0], settled[1]))

    @property
    def job(self) -> Job:
        return self.profile.job

    @property
    def relation(self) -> Relation:
        return self.job.relation

    @property
    def scale(self) -> float:
        """The pairs of the whole files for each one here."""
        return prod(self.profile.totals) / max(prod(self.records.sizes), 1)

    @property
    def compared(self) -> list[Column]:
        return list(map(self.column, self.job.on or ()))

    @property
    def households(self) -> Households | None:
        field = self.job.household
        return Households.of_column(self.column(field), self.relation.one_file) if field else None

    def column(self, field: Field) -> Column:
        return spelt_column(self.records, self.profile, field)

    def key_column(self, key: Key) -> Column:
        return key_column(self.records, self.profile, key)

    def key_codes(self, rule: Rule) -> Sides:
        """int32, and equal for the two records of a pair if the rule reaches it; else once in billions."""
        derived, name = self.records.derived, spell(rule)
        if name not in derived:
            hashes = rule_hashes(self.records, self.profile, rule)
            derived[name] = tuple(
                np.where(
                    self.filled[side] & (hashes[side] > 0), (hashes[side] >> 33).astype(np.int32), -1 - side
                )
                for side in (0, 1)
            )
        return derived[name]

    def reaches(self, pairs: Pairs) -> Array:
        """Which of these pairs some pass reaches."""
        codes = map(self.key_codes, self.job.block or ())
        return np.any([a[pairs.a] == b[pairs.b] for a, b in codes], axis=0)

    def verdicts(self, pairs: Pairs) -> Array:
        """1 for a pair that a clerk linked, -1 for one that is ruled out or whose record is taken, else 0."""
        known = np.zeros(len(pairs), np.int8)
        for side in self.relation.exclusive:
            known[self.settled[side][pairs.of(side)]] = -1
        for verdict, ruled in ((-1, self.forbidden), (1, self.required)):
            if len(ruled):
                known[pairs.places_among(ruled) >= 0] = verdict
        return known


def _have_a_rule_key(profile: Profile, records: Records, side: int) -> Array:
    """Which records have all the fields of some --always."""
    keyed = np.zeros(records.sizes[side], np.bool_)
    for rule in profile.job.always:
        keyed |= np.all([records.columns[profile.place(field)].codes[side] for field in rule.fields], axis=0)
    return keyed


def spelt_column(records: Records, profile: Profile, field: Field) -> Column:
    """The field's column, with what the job knows of its spelling."""
    job, place = profile.job, profile.place(field)
    if ("column", place) not in records.derived:
        column = records.columns[place]
        respelling = (job.respellings or {}).get(column.field.crosses or column.field.name)
        records.derived["column", place] = replace(column, respelling=respelling, short_forms=job.short_forms)
    return records.derived["column", place]


def key_column(records: Records, profile: Profile, key: Key) -> Column:
    """What the key makes of its field."""
    name = key.field.a, key.field.b, key.transform, key.size, key.cuts
    if name not in records.derived:
        records.derived[name] = derive(spelt_column(records, profile, key.field), key)
    return records.derived[name]


def rule_hashes(records: Records, profile: Profile, rule: Rule) -> Sides:
    """See `key_hashes`. They are far quicker to make than the keys' columns, which are sorted."""
    parts = [part_hashes(spelt_column(records, profile, key.field), key) for key in rule]
    return records.relation.sides(
        lambda side: key_hashes([part[side] for part in parts], records.sizes[side])
    )


def by_place(pairs: SomePairs, records: Records) -> SomePairs:
    """Of pairs of records' numbers, those that lie among these records, as pairs of their places."""
    a, b = records.places(0, pairs.a), records.places(1, pairs.b)
    placed = replace(pairs, a=a.astype(np.uint32, copy=False), b=b.astype(np.uint32, copy=False))
    inside = (a >= 0) & (b >= 0)
    return placed if inside.all() else placed[inside]


def by_number(pairs: SomePairs, records: Records) -> SomePairs:
    return replace(pairs, a=records.numbers[0][pairs.a], b=records.numbers[1][pairs.b])


def _find_copies(records: Records, eligible: Array, copy_of: Array) -> None:
    """Point each eligible record past the first few equal ones at the first."""
    digests = row_digests(records.columns, 0)[eligible]
    ordered = np.sort(digests)
    heaped = np.isin(digests, ordered[MOST_COPIES:][ordered[MOST_COPIES:] == ordered[:-MOST_COPIES]])
    order = np.argsort(digests[heaped], kind="stable")
    eligible, digests = eligible[heaped][order], digests[heaped][order]
    first = np.searchsorted(digests, digests)
    late = np.arange(len(eligible)) - first >= MOST_COPIES
    copy_of[eligible[late]] = eligible[first[late]]
