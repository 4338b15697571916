"""A field's values as sequences of words."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.columns import Column
from fastlink.fields.spelling.for_kernels import spellings_of_words
from fastlink.fields.text import packed
from fastlink_kernels.alignment import MOST_WORDS, Words, make_words
from fastlink_kernels.jit import Array

# Initials are known by their letters, so that the case in which a file is typed plays no part.
_UNSPOKEN = r"^(\p{Ll}{1,2}|[a-z][b-df-hj-np-tv-xz]{2,4})$"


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


def words_of(column: Column) -> Words:
    """As the kernels take them."""
    texts, codes, starts = split_words(column.values)
    unspoken, are_items = np.asarray(pc.match_substring_regex(texts, _UNSPOKEN)), not column.kind.is_name
    return make_words(codes, starts, packed(texts), unspoken, spellings_of_words(column, texts), are_items)
