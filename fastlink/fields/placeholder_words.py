"""Words for "not known", which may stand for a value or for one part of a whole name."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.columns import Column, vocabulary
from fastlink_kernels.jit import Array

# These need no behaviour. Each is a word for it in some language, and no name in any that we know of.
UNKNOWN = (
    *("unknown", "not known", "not stated", "not given", "no name", "refused", "missing", "anonymous", "xxx"),
    *("inconnu", "inconnue", "desconocido", "desconocida", "desconhecido", "ignorado", "sconosciuto"),
    *("ignoto", "unbekannt", "onbekend", "okänd", "ukendt", "ukjent", "nieznany", "bilinmiyor"),
    *("неизвестно", "不明", "不详"),
)
_FEWEST_RECORDS, _MOSTLY = 10, 0.8


def suspect_words(
    column: Column, whole: Sequence[int], groups: Sequence[Array], rarest: float
) -> dict[str, Array]:
    """The listed words, and any that marks one of these groups of records; each with a mask of its bearers.

    Records count through A and then B. The values `whole` are placeholders already.
    """
    lists = pc.split_pattern(column.values, " ")
    words, values = lists.flatten().dictionary_encode(), pc.list_parent_indices(lists).to_numpy()
    codes, records = words.indices.to_numpy(), np.concatenate(column.codes)
    records = records * ~np.isin(records, whole)

    def counts(among: Array) -> Array:
        return np.bincount(codes, np.bincount(among, minlength=len(column.values))[values] * (values > 0))

    everyone = counts(records)
    found = np.asarray(pc.is_in(words.dictionary, pa.array(UNKNOWN, column.values.type)))
    found = found & (everyone > max(rarest * len(records), _FEWEST_RECORDS))
    for group in groups:
        among = counts(records[group])
        found |= (among > _MOSTLY * max(len(group), _FEWEST_RECORDS)) & (among > everyone / 2)
    return {
        words.dictionary[word].as_py(): np.isin(records, values[codes == word])
        for word in np.flatnonzero(found)
    }


def without_words(column: Column, words: Sequence[str]) -> tuple[Column, Array]:
    """The column with these words taken out of its values, and [side]: how many records had one."""
    pattern = f"(^| )(({'|'.join(map(re.escape, words))})( |$))+"
    rest = pc.replace_substring_regex(column.values, pattern, " ")
    values, codes = vocabulary(pc.utf8_trim(rest, " "))
    had, a = np.asarray(pc.not_equal(rest, column.values)), codes[column.codes[0]]
    b = a if column.codes[0] is column.codes[1] else codes[column.codes[1]]
    return replace(column, values=values, codes=(a, b)), column.counts[:, had].sum(axis=1)
