"""Words for "not known", which may stand for a value or for one part of a whole name."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.columns import Column, vocabulary
from fastlink_kernels.jit import Array

# Each is a word for it in some language. A few are names too, which their bearers' other records then show.
UNKNOWN = (
    *("unknown", "not known", "not stated", "not given", "no name", "refused", "missing", "anonymous", "xxx"),
    *("inconnu", "inconnue", "desconocido", "desconocida", "desconhecido", "ignorado", "sconosciuto"),
    *("ignoto", "unbekannt", "onbekend", "okänd", "ukendt", "ukjent", "nieznany", "bilinmiyor"),
    *("неизвестно", "不明", "不详"),
)
NEWBORN = ("baby", "child")  # likewise, but the age that goes with one is true
_FEWEST_RECORDS, _MOSTLY = 10, 0.8

# What stands in for the name of a newborn, or for one that is kept back. Alone, `baby` and `child` are names.
_NO_NAME = (
    "(baby|infant|child|newborn|twin|unnamed) (boy|girl|male|female|son|daughter)"
    "|(male|female) (baby|infant|child)|infant|newborn|stillborn|unnamed"
    "|not (yet )?named|(name )?(withheld|redacted|suppressed)"
)
_STAND_IN = (
    rf"^({_NO_NAME}|baby [a-z]|child [a-z]|twin( [a-z])?|(baby|child|twin) \d|b o)( ([a-z]|\d+))?$"
    r"|^(baby|infant|child|newborn|son|daughter|wife)( boy| girl)? of( |$)"
)


def stand_ins(column: Column) -> list[str]:
    """The values that stand in for a name, however rare; and such phrases in whole names, as `*phrase*`."""
    whole = column.values.filter(pc.match_substring_regex(column.values, _STAND_IN))
    if not column.kind.by_words:
        return list(whole.to_pylist())
    found = pc.extract_regex(column.values, f"(?:^| )(?P<phrase>{_NO_NAME.replace('(', '(?:')})(?: |$)")
    phrases = sorted(pc.unique(found.drop_null().field("phrase")).to_pylist())
    return [*whole.to_pylist(), *(f"*{phrase}*" for phrase in phrases)]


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
