"""The two values, or two words, that linked records have: each distinct pair once, with its count."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.columns import vocabulary
from fastlink.fields.pairs import Pairs
from fastlink.fields.text import packed
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import pair_edits


@dataclass(frozen=True)
class TextPairs:
    texts: pa.Array  # distinct
    a: Array  # places among them
    b: Array
    links: Array

    @classmethod
    def of(cls, texts: pa.Array, pairs: Pairs, links: Array | None = None) -> "TextPairs":
        """From pairs of places among any texts. Those with an empty one are left out."""
        used, places = np.unique(np.concatenate([pairs.a, pairs.b]), return_inverse=True)
        distinct, codes = vocabulary(texts.take(used))
        coded = Pairs(*np.split(codes[places], 2))
        known = (coded.a > 0) & (coded.b > 0)
        numbers, which = np.unique(coded[known].numbers, return_inverse=True)
        counts = np.bincount(which, None if links is None else links[known], len(numbers))
        return cls(distinct, numbers >> 32, numbers & 0xFFFFFFFF, counts.astype(np.float64))

    def where(self, kept: Array) -> "TextPairs":
        return TextPairs(self.texts, self.a[kept], self.b[kept], self.links[kept])

    def rewritten(self, texts: pa.Array) -> "TextPairs":
        """With these in the places of its texts."""
        return TextPairs.of(texts, Pairs(self.a, self.b), self.links)

    @cached_property
    def edits(self) -> Array:
        return pair_edits(packed(self.texts), self.a, self.b)

    @cached_property
    def lengths(self) -> Array:
        """[the shorter or the longer, pair]"""
        lengths = pc.utf8_length(self.texts).to_numpy()
        return np.sort([lengths[self.a], lengths[self.b]], axis=0)

    def words_in_one_place(self) -> "TextPairs":
        """The words of the texts that have as many, place by place."""
        lists = pc.split_pattern(self.texts, " ")
        starts = lists.offsets.to_numpy()
        sizes = np.diff(starts)
        sizes = np.where(sizes[self.a] == sizes[self.b], sizes[self.a], 0)
        pair = np.repeat(np.arange(len(sizes)), sizes)
        place = np.arange(len(pair)) - (np.cumsum(sizes) - sizes)[pair]
        words = Pairs(starts[self.a[pair]] + place, starts[self.b[pair]] + place)
        return TextPairs.of(lists.flatten(), words, self.links[pair])
