"""The level of agreement of given pairs, in every field."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import pyarrow as pa

from fastlink.blocking.pairs import Pairs
from fastlink.blocking.passes import numbers_of
from fastlink.compare.ladders import LADDERS, Ladder
from fastlink.compare.scoring import MOST_TABLE_VALUES, Values, own_distances, value_table
from fastlink.fields.columns import Column
from fastlink.fields.text import hashed, weigh_terms
from fastlink.scheduler import Scheduler
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import CATEGORY, DISTANCE_GRADES, FAR, MISSING, TEXT, Vocabulary, pair_levels

_PAIRS_PER_TASK = 100_000
_STEPS_IN_SPREAD = 200


@dataclass(frozen=True)
class Grader:
    values: Values
    ladders: tuple[Ladder, ...]
    vocabulary: Vocabulary
    tables: tuple[Array | None, ...]  # for a field with few values, the levels of all their pairs

    def levels(self, pairs: Pairs) -> Array:
        codes_a, codes_b = (
            self.values.codes[0].take(pairs.a, axis=0),
            self.values.codes[1].take(pairs.b, axis=0),
        )
        levels = pair_levels(self.vocabulary, codes_a, codes_b)
        for field, column in enumerate(self.values.columns):
            if column.field.distance is not None and self.tables[field] is None:
                levels[:, field] = _own_levels(column, codes_a[:, field], codes_b[:, field])
        return levels

    def grade(self, pairs: Pairs, scheduler: Scheduler) -> Array:
        """[pair, field]"""
        work = [
            pairs[start : start + _PAIRS_PER_TASK] for start in range(0, len(pairs) or 1, _PAIRS_PER_TASK)
        ]
        return np.concatenate(scheduler.map(self.levels, work))


def _own_levels(column: Column, a: Array, b: Array) -> Array:
    """A user's distance is graded as that of free text is."""
    grades = 1 + np.searchsorted(DISTANCE_GRADES, own_distances(column, a, b))
    return np.select([(a == 0) | (b == 0), a == b], [MISSING, 0], grades)


def _in_steps(column: Column, kind: str) -> Array:
    """A step is one unit for ages or years, and a small share of the spread for amounts."""
    if kind != "number":
        return np.zeros(len(column.values))
    numbers = numbers_of(column).to_numpy(zero_copy_only=False)
    known = np.isfinite(numbers)
    if not known.any():
        return numbers
    low, high = np.quantile(
        numbers[known], [0.1, 0.9], weights=column.counts.sum(axis=0)[known], method="inverted_cdf"
    )
    whole = (numbers[known] % 1 == 0).mean() > 0.95
    return numbers / (max((high - low) / _STEPS_IN_SPREAD, float(whole)) or 1)


def _siblings(values: Values, ladders: Sequence[Ladder], hashes: Array) -> Array:
    """Pairs of fields of one kind that have values in common."""
    own = np.split(hashes, values.first[1:-1])
    found = [
        (one, other)
        for one, other in combinations(range(len(ladders)), 2)
        if ladders[one] is ladders[other]
        and ladders[one].code != CATEGORY
        and not (values.columns[one].field.distance or values.columns[other].field.distance)
        and len(np.intersect1d(own[one][1:], own[other][1:], assume_unique=True))
    ]
    return np.array(found, np.int64).reshape(-1, 2)


def _field_levels(vocabulary: Vocabulary, field: int, a: Array, b: Array) -> Array:
    alone = vocabulary._replace(first=vocabulary.first[field:], kinds=vocabulary.kinds[field:])
    return pair_levels(alone, a.astype(np.uint32)[:, None], b.astype(np.uint32)[:, None])


def make_grader(values: Values, kinds: Sequence[str]) -> Grader:
    columns = values.columns
    ladders = tuple(
        LADDERS["text" if column.field.distance else kind]
        for column, kind in zip(columns, kinds, strict=True)
    )
    spans = [np.arange(*values.first[field : field + 2]) for field in range(len(columns))]
    texts = [span for span, ladder in zip(spans, ladders, strict=True) if ladder.code == TEXT]
    hashes = hashed(pa.concat_arrays([column.values for column in columns]), 0)
    bare = Vocabulary(
        first=values.first,
        kinds=np.array([ladder.code for ladder in ladders]),
        strings=values.strings,
        terms=weigh_terms(values.strings, texts),
        numbers=np.concatenate(list(map(_in_steps, columns, kinds))),
        hashes=hashes,
        tables=np.full(1, FAR, np.uint8),
        table_starts=np.full(len(columns), -1),
        siblings=np.zeros((0, 2), np.int64),
    )
    tables = tuple(
        None
        if len(column.values) > MOST_TABLE_VALUES
        else value_table(
            column,
            partial(_own_levels, column) if column.field.distance else partial(_field_levels, bare, field),
        )
        for field, column in enumerate(columns)
    )
    sizes = np.array([0 if table is None else table.size for table in tables])
    vocabulary = bare._replace(
        tables=np.concatenate(
            [*(table.ravel() for table in tables if table is not None), bare.tables]
        ).astype(np.uint8),
        table_starts=np.where(sizes > 0, np.cumsum(sizes) - sizes, -1),
        siblings=_siblings(values, ladders, hashes),
    )
    return Grader(values, ladders, vocabulary, tables)
