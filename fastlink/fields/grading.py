"""The level of agreement of given pairs, in every field."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.columns import Column
from fastlink.fields.kinds import KINDS
from fastlink.fields.kinds.kind import Kind
from fastlink.fields.pairs import Pairs, in_runs
from fastlink.fields.spelling.for_kernels import spellings_of_values
from fastlink.fields.text import hashed, weigh_terms
from fastlink.fields.values import MOST_TABLE_VALUES, Values, gather_values, users_distances, value_table
from fastlink.job.threads import side_by_side
from fastlink_kernels.alignment import WEAK, Words, word_levels
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import (
    DISTANCE_GRADES,
    FAR,
    MISSING,
    MOVED,
    TEXT,
    UNGRADED,
    UNLIKE_NAME,
    Vocabulary,
    pair_levels,
)

_MISTYPED = 3  # the last level at which two whole values are one


@dataclass(frozen=True)
class Grader:
    values: Values
    kinds: tuple[Kind, ...]
    vocabulary: Vocabulary
    tables: tuple[Array | None, ...]
    words: dict[int, Words]  # of the fields that are aligned word by word
    crossings: tuple[tuple[int, "Grader"], ...] = ()  # of a field's other values, by themselves

    def levels(self, pairs: Pairs) -> Array:
        """[pair, field]"""
        return in_runs(lambda run: self._levels(pairs[run]), len(pairs))

    def _levels(self, pairs: Pairs) -> Array:
        codes_a, codes_b = (self.values.codes[side].take(pairs.of(side), axis=0) for side in (0, 1))
        # Where words agree, the spelling of the whole is not needed.
        levels, aligned = np.full(codes_a.shape, UNGRADED, np.uint8), {}
        for field, words in self.words.items():
            a, b = codes_a[:, field], codes_b[:, field]
            rows = np.flatnonzero((a != b) & (a > 0) & (b > 0))
            aligned[field] = rows, (of_words := word_levels(words, a[rows], b[rows]))
            levels[rows, field] = np.where(of_words < WEAK, of_words, UNGRADED)
        pair_levels(self.vocabulary, codes_a, codes_b, levels)
        for field, column in enumerate(self.values.columns):
            if column.field.distance is not None and self.tables[field] is None:
                levels[:, field] = _users_levels(column, codes_a[:, field], codes_b[:, field])
        for field, (rows, of_words) in aligned.items():
            whole = levels[rows, field]
            unaligned = np.where(whole < UNLIKE_NAME, WEAK, of_words)
            levels[rows, field] = np.where((of_words < WEAK) | (whole > FAR), whole, unaligned)
        for field, crossing in self.crossings:
            rows = np.flatnonzero(levels[:, field] > self.kinds[field].alike)
            found = crossing._levels(pairs[rows])[:, 0] <= min(self.kinds[field].alike, _MISTYPED)
            levels[rows[found], field] = MOVED
        return levels


def kind_of(column: Column) -> Kind:
    """A user's distance is graded as that of free text is."""
    return KINDS["text"] if column.field.distance else column.kind


def _users_levels(column: Column, a: Array, b: Array) -> Array:
    grades = 1 + np.searchsorted(DISTANCE_GRADES, users_distances(column, a, b))
    return np.select([(a == 0) | (b == 0), a == b], [MISSING, 0], grades)


def _measures(column: Column) -> Array:
    measure = column.kind.measure
    return measure(column.values, column.counts.sum(axis=0)) if measure else np.zeros(len(column.values))


def _siblings(values: Values, kinds: Sequence[Kind], hashes: Array) -> Array:
    """Pairs of fields of one kind that have values in common."""
    by_field = np.split(hashes, values.first[1:-1])
    found = [
        (one, other)
        for one, other in combinations(range(len(kinds)), 2)
        if kinds[one].code == kinds[other].code
        and kinds[one].may_be_swapped
        and not (values.columns[one].field.distance or values.columns[other].field.distance)
        and len(np.intersect1d(by_field[one][1:], by_field[other][1:], assume_unique=True))
    ]
    return np.array(found, np.int64).reshape(-1, 2)


def _gathered(columns: Sequence[Column]) -> Values:
    """Free text is compared by its terms, so of its characters the kernels need only see that it has some."""
    cut = [
        replace(column, values=pc.utf8_slice_codeunits(column.values, 0, 1))
        if kind_of(column).code == TEXT
        else column
        for column in columns
    ]
    return replace(gather_values(cut), columns=tuple(columns))


def _searched_text(column: Column) -> pa.Array:
    """The source of its terms. Respelt words are short and may be split anew, so they also run together."""
    if column.respelt is None:
        return column.values
    joined = pc.replace_substring(column.respelt, " ", "")
    return pc.utf8_trim(pc.binary_join_element_wise(joined, column.respelt, pa.scalar(" ", joined.type)), " ")


def _vocabulary(values: Values) -> Vocabulary:
    """With no tables, and no fields that may be swapped."""
    columns = values.columns
    kinds = np.array([kind_of(column).code for column in columns])
    texts = [
        (
            field,
            _searched_text(column),
            column.kind.is_name and column.kind.by_words,
        )
        for field, column in enumerate(columns)
        if kind_of(column).by_terms
    ]
    return Vocabulary(
        first=values.first,
        kinds=kinds,
        strings=values.strings,
        terms=weigh_terms(values.first, texts),
        numbers=np.concatenate(list(map(_measures, columns))),
        hashes=np.concatenate([hashed(column.values, 0) for column in columns]),
        bearers=np.concatenate([column.counts.sum(axis=0) for column in columns]).astype(np.float32),
        spellings=spellings_of_values(columns),
        tables=np.full(1, FAR, np.uint8),
        table_starts=np.full(len(columns), -1),
        siblings=np.zeros((0, 2), np.int64),
    )


def level_table(column: Column) -> Array | None:
    """The levels of all pairs of its values, if it has few."""
    if len(column.values) > MOST_TABLE_VALUES or kind_of(column).by_words:
        return None
    if column.field.distance:
        return value_table(column, partial(_users_levels, column))
    alone = _vocabulary(_gathered([column]))
    return value_table(column, lambda *codes: pair_levels(alone, *np.array(codes, np.uint32)[..., None]))


def make_grader(columns: Sequence[Column], words: dict[int, Words]) -> Grader:
    values, kinds = _gathered(columns), tuple(map(kind_of, columns))
    bare, tables = side_by_side(lambda: _vocabulary(values), lambda: tuple(map(level_table, columns)))
    sizes = np.array([0 if table is None else table.size for table in tables])
    vocabulary = bare._replace(
        tables=np.concatenate(
            [*(table.ravel() for table in tables if table is not None), bare.tables]
        ).astype(np.uint8),
        table_starts=np.where(sizes > 0, np.cumsum(sizes) - sizes, -1),
        siblings=_siblings(values, kinds, bare.hashes),
    )
    crossings = tuple(
        (field, make_grader([crossing], {}))
        for field, column in enumerate(columns)
        for crossing in column.crossings
    )
    return Grader(values, kinds, vocabulary, tables, words, crossings)
