"""Two lists of records as the grader takes them, and back to the names of their levels."""

import numpy as np
import pyarrow as pa

from fastlink.blocking.pairs import Pairs
from fastlink.compare.grading import make_grader
from fastlink.compare.scoring import gather_values
from fastlink.fields.columns import Column, vocabulary
from fastlink.job.settings import Field


def grader_of(kinds, rows_a, rows_b):
    columns = []
    for field, kind in enumerate(kinds):
        values, codes = vocabulary(pa.array([row[field] for row in (*rows_a, *rows_b)], pa.large_string()))
        form = kind if kind in ("number", "date") else "text"
        columns.append(Column(Field(*[f"f{field}"] * 3), form, values, tuple(np.split(codes, [len(rows_a)]))))
    return make_grader(gather_values(columns), kinds)


def all_pairs(count_a, count_b):
    return Pairs(*np.divmod(np.arange(count_a * count_b), count_b))


def meanings(kinds, row_a, row_b):
    grader = grader_of(kinds, [row_a], [row_b])
    levels = grader.levels(all_pairs(1, 1))[0]
    return [ladder.names.get(level, "missing") for ladder, level in zip(grader.ladders, levels, strict=True)]
