"""Values that stand for each other, as Pau does for Pablo: the listed ones, and those that links show."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fastlink.fields.pairs import Pairs
from fastlink.fields.reading import Reading
from fastlink.fields.spelling.text_pairs import TextPairs
from fastlink.read.cells import TEXT
from fastlink_kernels.jit import Array

ShortForms = Sequence[tuple[str, str]]

# Links that show a pair, so that each has others to vouch for it. A whole household may change its street.
FEWEST_OF_NAMES, FEWEST_OF_OTHERS = 3, 8
_LEAST_SHARE = 0.1  # of all the rarer value's links
_LEAST_OF_CHANGES, _LEAST_LIFT = 0.25, 10  # of those in which it is changed; and over chance


def learn_short_forms(linked: TextPairs, fewest: int) -> TextPairs:
    """The pairs in which one is a usual thing for the other to turn into, and no slip or initial."""
    either_way = Pairs(np.minimum(linked.a, linked.b), np.maximum(linked.a, linked.b))
    pairs = TextPairs.of(linked.texts, either_way, linked.links)
    a, b, count, differs = pairs.a, pairs.b, pairs.links, pairs.a != pairs.b
    changed = np.bincount(np.append(a, b), np.tile(count * differs, 2), len(pairs.texts))
    links = changed + np.bincount(a, count * ~differs, len(pairs.texts))
    usual = pairs.where(
        differs
        & (count >= fewest)
        & (count >= _LEAST_SHARE * np.minimum(links[a], links[b]))
        & (count >= _LEAST_OF_CHANGES * np.minimum(changed[a], changed[b]))
        & (count * count[differs].sum() >= _LEAST_LIFT * (changed[a] - count) * (changed[b] - count))
    )
    shorter, longer = usual.lengths
    return usual.where((usual.edits > (longer > 3)) & (shorter > 1))


@cache
def _nicknames() -> tuple[pa.Array, pa.Array]:
    with (files("fastlink.fields") / "nicknames" / "nicknames.csv").open("rb") as file:
        table = csv.read_csv(file)
    return table["name1"].combine_chunks().cast(TEXT), table["name2"].combine_chunks().cast(TEXT)


def coded_short_forms(texts: pa.Array, short_forms: ShortForms, with_nicknames: bool) -> Array:
    """[end, pair]: the places among these texts of the pairs that they hold."""
    ends = [pa.array([pair[end] for pair in short_forms], TEXT) for end in (0, 1)]
    if short_forms:  # with their accents, as single names keep them, and without
        ends = [
            pa.concat_arrays([Reading(as_name=is_whole).apply(end) for is_whole in (False, True)])
            for end in ends
        ]
    if with_nicknames:
        ends = [pa.concat_arrays(both) for both in zip(ends, _nicknames(), strict=True)]
    places = pc.index_in(pa.concat_arrays(ends), texts).fill_null(-1).to_numpy().reshape(2, -1)
    return places[:, places.min(axis=0) >= 0]
