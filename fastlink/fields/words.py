"""A field's values as sequences of words, and the short forms that words have."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fastlink.fields.columns import Column
from fastlink.fields.reading import Reading
from fastlink.fields.text import hashed, packed
from fastlink.read.cells import TEXT
from fastlink_kernels.alignment import MOST_WORDS, Words, make_words
from fastlink_kernels.jit import Array

ShortForms = Sequence[tuple[str, str]]

# Initials are known by their letters, so that the case in which a file is typed plays no part.
_UNSPOKEN = r"^(\p{Ll}{1,2}|[a-z][b-df-hj-np-tv-xz]{2,4})$"
_FEWEST_NAMES = 4  # in which one word stands for the other
_LEAST_SHARE, _LEAST_LIFT = 0.25, 10  # of all the rarer word's replacements; and over chance


def split_words(values: pa.Array) -> tuple[pa.Array, Array, Array]:
    """The distinct words, the code of each word of each value, and where each value's words start."""
    lists = pc.split_pattern(pc.if_else(pc.equal(values, ""), None, values), " ")
    sizes = pc.list_value_length(lists).fill_null(0).to_numpy()
    encoded, ends = pc.list_flatten(lists).dictionary_encode(), np.cumsum(sizes)
    codes = encoded.indices.to_numpy().astype(np.uint32)
    if sizes.max(initial=0) > MOST_WORDS:
        to_end = np.repeat(ends, sizes) - np.arange(len(codes))
        codes = codes[(np.repeat(sizes, sizes) - to_end < MOST_WORDS - 1) | (to_end == 1)]
    return encoded.dictionary, codes, np.append(0, np.cumsum(sizes.clip(max=MOST_WORDS)))


@cache
def _nicknames() -> tuple[pa.Array, pa.Array]:
    with (files("fastlink.fields") / "nicknames" / "nicknames.csv").open("rb") as file:
        table = csv.read_csv(file)
    return table["name1"].combine_chunks().cast(TEXT), table["name2"].combine_chunks().cast(TEXT)


def words_of(column: Column, short_forms: ShortForms) -> Words:
    """As the kernels take them. The short forms are added to the list of nicknames."""
    spellings, codes, starts = split_words(column.values)
    forms = [
        pa.concat_arrays(
            [listed, Reading(as_name=True).apply(pa.array([pair[end] for pair in short_forms], TEXT))]
        )
        for end, listed in enumerate(_nicknames())
    ]
    known = np.array([pc.index_in(of_end, spellings).fill_null(-1).to_numpy() for of_end in forms])
    unspoken = np.asarray(pc.match_substring_regex(spellings, _UNSPOKEN))
    return make_words(
        codes,
        starts,
        packed(spellings),
        unspoken,
        known[:, known.min(axis=0) >= 0],
        column.kind_name == "list",
    )


def find_short_forms(column: Column) -> ShortForms:
    """Words that stand for each other in several pairs of names which are otherwise the same.

    Between two files, only names that the other file lacks are looked at.
    """
    spellings, codes, starts = split_words(column.values)
    sizes, has = np.diff(starts), column.counts > 0
    one_file = column.codes[0] is column.codes[1]
    owners, hashes = np.repeat(np.arange(len(sizes)), sizes), hashed(spellings, 0)[codes]
    sums = np.append(np.uint64(0), np.cumsum(hashes))
    rests = (sums[starts[1:]] - sums[starts[:-1]])[owners] - hashes
    places = np.flatnonzero(((sizes > 1) & (has[0] if one_file else has[0] ^ has[1]))[owners])
    places = places[np.argsort(rests[places], kind="stable")]
    same = np.concatenate([[False], np.diff(rests[places]) == 0, [False]])
    firsts = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])
    one, other = places[firsts], places[firsts + 1]
    across = one_file | (has[0][owners[one]] != has[0][owners[other]])
    ends = np.sort([codes[one[across]], codes[other[across]]], axis=0)
    replaced = np.bincount(ends.ravel(), minlength=len(spellings))
    ends, counts = np.unique(ends, axis=1, return_counts=True)
    likely = (
        (counts >= _FEWEST_NAMES)
        & (ends[0] != ends[1])
        & (counts >= _LEAST_SHARE * replaced[ends].min(axis=0))
        & (counts * replaced.sum() >= _LEAST_LIFT * (replaced[ends] - counts).prod(axis=0))
    )
    pairs = zip(*(spellings.take(of_end[likely]).to_pylist() for of_end in ends), strict=True)
    return [(min(pair), max(pair)) for pair in pairs if min(map(len, pair)) > 1]
