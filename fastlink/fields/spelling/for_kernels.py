"""A column's respelling and short forms, as the kernels take them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fastlink.fields.columns import Column, vocabulary
from fastlink.fields.spelling.respelling import respelt_words, scripts_of
from fastlink.fields.spelling.short_forms import coded_short_forms
from fastlink.fields.text import packed
from fastlink.read.cells import TEXT
from fastlink_kernels.spellings import Spellings, make_spellings


def spellings_of_values(columns: Sequence[Column]) -> Spellings:
    """Of these columns' values, one column after another."""
    return _spellings([(column, column.values, column.respelt) for column in columns])


def spellings_of_words(column: Column, words: pa.Array) -> Spellings:
    """Of the distinct words of the column's values."""
    return _spellings([(column, words, column.respelling and respelt_words(words, column.respelling))])


def _spellings(parts: Sequence[tuple[Column, pa.Array, pa.Array | None]]) -> Spellings:
    """Each part is a column, some texts of it, and their respellings if it has any."""
    first = np.cumsum([0, *(len(texts) for _, texts, _ in parts)])
    sounds, scripts = np.zeros((2, first[-1]), np.int64)
    rewritten, forms = [], [np.zeros((2, 0), np.int64)]
    for (column, texts, respelt), start in zip(parts, first, strict=False):
        rewritten.append(pa.repeat(pa.scalar("", TEXT), len(texts)) if respelt is None else respelt)
        if respelt is not None:
            sounds[start : start + len(texts)] = vocabulary(respelt)[1]
        if column.respelling and column.respelling.to_latin:
            scripts[start : start + len(texts)] = scripts_of(texts)
        by_its_words = column.kind.by_words and texts is column.values
        if column.form == "text" and not by_its_words and (column.short_forms or column.kind.is_name):
            forms.append(start + coded_short_forms(texts, column.short_forms, column.kind.is_name))
    return make_spellings(packed(pa.concat_arrays(rewritten)), sounds, scripts, np.hstack(forms))
