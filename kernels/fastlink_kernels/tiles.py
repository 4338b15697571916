"""Scores of all pairs of a tile, field by field, over the distinct values of its rows.

A field adds max(floor, peak - slope * distance) to a pair's score, or `blank` if either value is missing.
Peak and slope belong to the row's value. A field with few values has all of this in a table.
"""

from typing import NamedTuple

import numpy as np

from fastlink_kernels.jit import Array, Number, inlined, step
from fastlink_kernels.lanes import LANES, load, prefetch, splat, store
from fastlink_kernels.levenshtein import EditSpace, Strings, aligned, edit_space, fill_edits

TILE_ROWS = 256
TILE_COLUMNS = 416

# Where a field's distances come from.
TABLE, EDITS, TERMS, GIVEN = range(4)

Bounds = Array | tuple[int, ...]  # of one rectangle


class Terms(NamedTuple):
    """Each value as a sparse vector of unit length."""

    numbers: Array  # uint32
    weights: Array  # float32
    starts: Array  # int64, one more than the values
    distinct: int


class Scoring(NamedTuple):
    """Arrays over values hold the fields' values one field after another, from `first[field]` on."""

    codes_a: Array  # uint32 [record, field]; 0 is missing
    codes_b: Array
    first: Array  # int64, one more than the fields
    sources: Array  # int64 [field]
    strings: Strings
    terms: Terms
    tables: Array  # float32: the square tables, end to end
    table_starts: Array  # int64 [field]
    peaks: Array  # float32 [value]
    slopes: Array  # float32 [value]
    floors: Array  # float32 [field]
    blanks: Array  # float32 [field]


class Rectangles(NamedTuple):
    """Blocks, or parts of giant ones: rows[bounds[k, 0] : bounds[k, 1]] by columns[bounds[k, 2] : ...]."""

    rows: Array  # uint32: records of A
    columns: Array  # uint32: records of B
    bounds: Array  # int64 [rectangle, 4]
    given: Array  # float32 [field whose source is GIVEN, pair]: distances, rectangle by rectangle, row by row


class TileSpace(NamedTuple):
    slot_of_value: Array  # one more than the value's row of `added`; zero at rest
    slots: Array  # the row of `added` for each row of the tile
    row_values: Array
    column_values: Array
    shortness: Array  # one over the length of each column's value; zero if it is missing
    edits: Array
    added: Array  # what the field in hand adds to the scores
    edit: EditSpace
    slot_of_term: Array  # its row of `term_weights`; zero at rest
    slot_terms: Array
    term_weights: Array  # [slot, lane]: of the columns in hand; zero at rest


def tile_space(scoring: Scoring) -> TileSpace:
    slots = 1 + min(LANES * int(np.diff(scoring.terms.starts).max(initial=0)), scoring.terms.distinct)
    return TileSpace(
        np.zeros(scoring.first[-1], np.uint32),
        np.zeros(TILE_ROWS, np.uint32),
        np.zeros(TILE_ROWS, np.uint32),
        np.zeros(TILE_COLUMNS, np.uint32),
        np.zeros(TILE_COLUMNS, np.float32),
        aligned(TILE_ROWS, TILE_COLUMNS + LANES, np.uint16),
        aligned(TILE_ROWS, TILE_COLUMNS, np.float32),
        edit_space(scoring.strings),
        np.zeros(scoring.terms.distinct, np.uint32),
        np.zeros(slots + 1, np.uint32),
        aligned(slots, LANES, np.float32),
    )


@inlined
def padded(width: int) -> int:
    """Loops run over whole groups of lanes: a scalar tail would cost more than a small block's body."""
    return (width + LANES - 1) // LANES * LANES


@inlined
def _distinct_rows(scoring: Scoring, field: int, rows: Array, space: TileSpace) -> int:
    distinct = 0
    for row in range(len(rows)):
        value = np.uint64(scoring.first[field] + scoring.codes_a[rows[row], field])
        if space.slot_of_value[value] == 0:
            space.row_values[distinct] = value
            distinct += 1
            space.slot_of_value[value] = distinct
        space.slots[row] = space.slot_of_value[value] - 1
    for slot in range(distinct):
        space.slot_of_value[space.row_values[slot]] = 0
    return distinct


@inlined
def _fetch_terms(terms: Terms, values: Array) -> None:
    """In small blocks the time goes on waiting for memory, and this way the waits overlap."""
    for value in values:
        for place in (terms.starts[value], terms.starts[value + 1] - 1):
            prefetch(terms.numbers, place)
            prefetch(terms.weights, place)


@step
def _cosine_distances(terms: Terms, rows: Array, columns: Array, space: TileSpace) -> None:
    """One minus the cosine. Each term of 32 columns gets their weights side by side, and a row sums those."""
    slot_of, weights = space.slot_of_term, space.term_weights
    _fetch_terms(terms, columns)
    _fetch_terms(terms, rows)
    for left in range(0, len(columns), LANES):
        free = np.uint32(1)
        for lane, value in enumerate(columns[left : left + LANES]):
            for at in range(np.uint64(terms.starts[value]), np.uint64(terms.starts[value + 1])):
                term = terms.numbers[at]
                known = slot_of[term]
                slot_of[term] = slot = known if known else free
                space.slot_terms[free], free = term, np.uint32(free + (known == 0))
                weights[slot, lane] = terms.weights[at]
        for row, value in enumerate(rows):
            distances = splat(np.float32(1))
            for at in range(np.uint64(terms.starts[value]), np.uint64(terms.starts[value + 1])):
                distances = distances - splat(terms.weights[at]) * load(
                    weights, slot_of[terms.numbers[at]], 0
                )
            store(space.added, row, left, distances)
        for slot in range(1, free):
            slot_of[space.slot_terms[slot]] = 0
            store(weights, slot, 0, splat(np.float32(0)))


@step
def fill_field(
    scoring: Scoring, field: int, rectangles: Rectangles, tile: tuple[int, ...], space: TileSpace
) -> int:
    """Put what one field adds to row r of a tile in space.added[space.slots[r]]; return the slots used.

    A tile is its four bounds, then the place of its first pair in `given` and the stride of its rows there.
    """
    rows, columns = rectangles.rows[tile[0] : tile[1]], rectangles.columns[tile[2] : tile[3]]
    first, source, starts = scoring.first[field], scoring.sources[field], scoring.strings.starts
    distinct = _distinct_rows(scoring, field, rows, space)
    row_values, column_values = space.row_values[:distinct], space.column_values[: len(columns)]

    if source == TABLE:
        size = scoring.first[field + 1] - first
        for column in range(len(columns)):
            column_values[column] = scoring.codes_b[columns[column], field]
        for slot in range(distinct):
            table = scoring.tables[scoring.table_starts[field] + (row_values[slot] - first) * size :]
            added = space.added[slot]
            for column in range(len(columns)):
                added[column] = table[column_values[column]]
        return distinct

    shortness = space.shortness
    for column in range(len(columns)):
        value = np.uint64(first + scoring.codes_b[columns[column], field])
        column_values[column] = value
        length = starts[value + np.uint64(1)] - starts[value]
        shortness[column] = np.float32(1) / np.float32(length) if length else np.float32(0)
    if source == EDITS:
        fill_edits(scoring.strings, row_values, column_values, space.edit, space.edits)
    elif source == TERMS:
        _cosine_distances(scoring.terms, row_values, column_values, space)
    else:
        given = rectangles.given[scoring.table_starts[field]]
        for row in range(len(rows)):
            for column in range(len(columns)):
                space.added[space.slots[row], column] = given[tile[4] + row * tile[5] + column]

    floor, blank = scoring.floors[field], scoring.blanks[field]
    for slot in range(distinct):
        added, known = space.added[slot], row_values[slot] != first
        peak, slope = scoring.peaks[row_values[slot]], scoring.slopes[row_values[slot]]
        edits = space.edits[slot]
        row_shortness = np.float32(1) / np.float32(
            max(starts[row_values[slot] + 1] - starts[row_values[slot]], 1)
        )
        for column in range(padded(len(columns))):
            distance = (
                np.float32(edits[column]) * min(row_shortness, shortness[column])
                if source == EDITS
                else added[column]
            )
            score = max(floor, peak - slope * distance)
            added[column] = score if known & (shortness[column] > 0) else blank
    return distinct


@inlined
def count_tiles(bounds: Bounds) -> int:
    down = (bounds[1] - bounds[0] + TILE_ROWS - 1) // TILE_ROWS
    return down * ((bounds[3] - bounds[2] + TILE_COLUMNS - 1) // TILE_COLUMNS)


@inlined
def tile_at(bounds: Bounds, number: int, pairs_before: Number) -> tuple[int, ...]:
    """A rectangle's tiles are numbered row by row."""
    width = bounds[3] - bounds[2]
    down, across = divmod(number, (width + TILE_COLUMNS - 1) // TILE_COLUMNS)
    top, left = bounds[0] + down * TILE_ROWS, bounds[2] + across * TILE_COLUMNS
    place = pairs_before + down * TILE_ROWS * width + across * TILE_COLUMNS
    return top, min(top + TILE_ROWS, bounds[1]), left, min(left + TILE_COLUMNS, bounds[3]), place, width
