"""The field distances of §6.2, as scores: minus the edit distance over the longer length."""

from functools import partial

import numpy as np

from fastlink.compare.scoring import (
    MOST_TABLE_VALUES,
    FieldScore,
    Scorer,
    Values,
    make_scorer,
    own_distances,
    value_table,
)
from fastlink_kernels.levenshtein import levenshtein_matrix

MISSING_DISTANCE = 0.5


def distance_scorer(values: Values) -> Scorer:
    return make_scorer(values, [_field_score(values, field) for field in range(len(values.columns))])


def _field_score(values: Values, field: int) -> FieldScore:
    column = values.columns[field]
    if len(column.values) > MOST_TABLE_VALUES:
        return FieldScore(blank=-MISSING_DISTANCE)
    if column.field.distance is not None:
        distances = value_table(column, partial(own_distances, column))
    else:
        own = np.arange(values.first[field], values.first[field + 1])
        lengths = (values.strings.starts[own + 1] - values.strings.starts[own]).clip(1)
        distances = levenshtein_matrix(values.strings, own, own) / np.maximum.outer(lengths, lengths)
    distances[0, :] = distances[:, 0] = MISSING_DISTANCE
    return FieldScore(table=-distances)
