"""What kind of thing a field holds, judged from its values and never from its name."""

import numpy as np
import pyarrow.compute as pc

from fastlink.fields.columns import Column

_MOST_CATEGORIES = 40
_MOST_VALUES_SEEN = 4096


def detect_kind(column: Column) -> str:
    if column.field.kind or column.form == "date":
        return column.field.kind or "date"
    counts = column.counts.sum(axis=0)[1:]
    if len(counts) <= 2:
        return "category"
    # The values of evenly spaced records stand for them all.
    records = np.cumsum(counts)
    values = column.values.take(1 + np.searchsorted(records, np.linspace(1, records[-1], _MOST_VALUES_SEEN)))
    lengths = pc.utf8_length(values).to_numpy()
    if column.form == "number":
        whole = not pc.any(pc.match_substring(values, ".")).as_py()
        one_width = np.mean(lengths == np.median(lengths)) > 0.8
        return "identifier" if whole and one_width and np.median(lengths) >= 5 else "number"
    if len(counts) <= _MOST_CATEGORIES and records[-1] >= 5 * len(counts) and lengths.mean() < 10:
        return "category"
    digits = pc.count_substring_regex(values, r"\d").to_numpy()
    if np.mean(4 * digits >= lengths) > 0.7:
        return "identifier"
    words = 1 + pc.count_substring(values, " ").to_numpy()
    return "text" if words.mean() > 1.8 and lengths.mean() > 10 else "name"
