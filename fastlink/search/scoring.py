"""How each field adds to a pair's score in a scan, laid out as the kernels take it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastlink.fields.columns import Column
from fastlink.fields.values import MOST_TABLE_VALUES, Values, users_distances
from fastlink.search.batches import LONGEST_SIDE, Batch
from fastlink_kernels.jit import Array
from fastlink_kernels.tiles import EDITS, GIVEN, TABLE, TERMS, Rectangles, Scoring, Terms

LONGEST_GIVEN_SIDE = 1024  # a user's distances are held for a whole batch


@dataclass(frozen=True)
class FieldScore:
    """A table over the field's values, or max(floor, peak - slope * distance); see the tile kernels."""

    table: Array | None = None
    by_terms: bool = False
    peak: Array | float = 0.0
    slope: Array | float = 1.0
    floor: float = -1.0
    blank: float = 0.0


def longest_side(columns: Sequence[Column]) -> int:
    """Of the rectangles in which these fields can be compared."""
    given = any(column.field.distance and len(column.values) > MOST_TABLE_VALUES for column in columns)
    return LONGEST_GIVEN_SIDE if given else LONGEST_SIDE


@dataclass(frozen=True)
class Scorer:
    scoring: Scoring
    given: tuple[tuple[int, Column], ...]  # the fields whose distances Python has to supply

    def rectangles(self, batch: Batch) -> Rectangles:
        given = np.empty((len(self.given), batch.pairs if self.given else 0), np.float32)
        for distances, (field, column) in zip(given, self.given, strict=True):
            a, b = self.scoring.codes_a[batch.rows, field], self.scoring.codes_b[batch.columns, field]
            grids = [
                np.meshgrid(a[top:bottom], b[left:right], indexing="ij")
                for top, bottom, left, right in batch.bounds
            ]
            sides = (np.concatenate([grid[side].ravel() for grid in grids]) for side in (0, 1))
            distances[:] = users_distances(column, *sides)
        return Rectangles(batch.rows, batch.columns, batch.bounds, given)


def make_scorer(values: Values, scores: Sequence[FieldScore], terms: Terms | None = None) -> Scorer:
    sources, table_starts, tables = [], [], [np.zeros(0)]
    given: list[tuple[int, Column]] = []
    for field, (column, score) in enumerate(zip(values.columns, scores, strict=True)):
        table_starts.append(sum(map(len, tables)))
        if score.table is not None:
            sources.append(TABLE)
            tables.append(score.table.ravel())
        elif column.field.distance is not None:
            sources.append(GIVEN)
            table_starts[-1] = len(given)
            given.append((field, column))
        else:
            sources.append(TERMS if score.by_terms else EDITS)

    def by_value(parts: list[Array | float]) -> Array:
        sizes = np.diff(values.first)
        return np.concatenate(
            [np.broadcast_to(*pair) for pair in zip(parts, sizes, strict=True)], dtype=np.float32
        )

    scoring = Scoring(
        *values.codes,
        first=values.first,
        sources=np.array(sources),
        strings=values.strings,
        terms=terms or Terms(np.zeros(0, np.uint32), np.zeros(0, np.float32), np.zeros(1, np.int64), 0),
        tables=np.concatenate(tables, dtype=np.float32),
        table_starts=np.array(table_starts),
        peaks=by_value([score.peak for score in scores]),
        slopes=by_value([score.slope for score in scores]),
        floors=np.array([score.floor for score in scores], np.float32),
        blanks=np.array([score.blank for score in scores], np.float32),
    )
    return Scorer(scoring, tuple(given))
