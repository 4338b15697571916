"""Two lists of records as the grader takes them, and back to the names of their levels."""

import numpy as np
import pyarrow as pa

from fastlink.fields.columns import Column, vocabulary
from fastlink.fields.grading import make_grader
from fastlink.fields.pairs import Pairs
from fastlink.fields.words import words_of
from fastlink.job.settings import Field


def grader_of(kinds, rows_a, rows_b):
    columns = []
    for field, kind in enumerate(kinds):
        values, codes = vocabulary(pa.array([row[field] for row in (*rows_a, *rows_b)], pa.large_string()))
        form = kind if kind in ("number", "date") else "text"
        columns.append(
            Column(Field(*[f"f{field}"] * 3), form, values, tuple(np.split(codes, [len(rows_a)])), kind)
        )
    words = {field: words_of(column) for field, column in enumerate(columns) if column.kind_name == "words"}
    return make_grader(columns, words)


def all_pairs(count_a, count_b):
    return Pairs(*np.divmod(np.arange(count_a * count_b), count_b))


def meanings(kinds, row_a, row_b):
    grader = grader_of(kinds, [row_a], [row_b])
    levels = grader.levels(all_pairs(1, 1))[0]
    return [kind.names.get(level, "missing") for kind, level in zip(grader.kinds, levels, strict=True)]
