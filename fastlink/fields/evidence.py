"""The columns that count as evidence on a pair."""

from dataclasses import replace

import numpy as np

from fastlink.fields.columns import Column, with_other_values
from fastlink.fields.dependence import HOUSEMATES
from fastlink.fields.grading import kind_of
from fastlink.fields.offsets import without_offset
from fastlink.fields.partition import Partition, Profile
from fastlink.fields.words import words_of
from fastlink.job.settings import Field
from fastlink_kernels.alignment import Words


def overlap_by_block(profile: Profile) -> bool:
    """Whether each block has a prior of its own. If not, that a pair shares a key is evidence like any other.

    Within one file, households and duplicates both thin out as a block grows, so one prior keeps their ratio.
    """
    first, *others = profile.job.block or [()]
    return not others and set(first) <= set(profile.uncompared_keys) and not profile.job.relation.one_file


def evidence_columns(partition: Partition) -> list[Column]:
    """The compared fields less their offsets, the block keys that count as evidence, and any housemates."""
    profile = partition.profile
    columns = [
        without_offset(column, profile.offsets.get(column.field.name, 0)) for column in partition.compared
    ]
    for place, column in enumerate(columns):
        if crossings := column.field.crossings:
            columns[place] = with_other_values(column, partition.column(crossings[-1]))
    for key in () if overlap_by_block(profile) else profile.uncompared_keys:
        field = Field(str(key), key.field.a, key.field.b)
        columns.append(replace(partition.key_column(key), field=field, kind_name="category"))
    if household := profile.job.household:  # it has no values, and gets its levels once links are likely
        homes = partition.column(household)
        empty = partition.relation.sides(lambda side: np.zeros_like(homes.codes[side]))
        columns.append(
            Column(Field(HOUSEMATES, household.a, household.b), "text", homes.values[:1], empty, HOUSEMATES)
        )
    return columns


def aligned_words(partition: Partition) -> dict[int, Words]:
    """Of each field that is aligned word by word."""
    derived = partition.records.derived
    if "words" not in derived:
        derived["words"] = {
            field: words_of(column)
            for field, column in enumerate(partition.compared)
            if kind_of(column).by_words
        }
    return derived["words"]
