"""The matching of greatest total gain in a sparse bipartite graph, by shortest augmenting paths.

Each row is added with one Dijkstra search over reduced costs, which ends at a free column or at a row
that is best left unlinked. A search touches only what it reaches, so memory is linear in the pairs.
"""

from typing import NamedTuple

import numpy as np

from fastlink_kernels.jit import Array, Number, inlined, kernel


class _Search(NamedTuple):
    prices: Array  # [column]
    owners: Array  # [column]: the pair that holds it, or -1
    reach: Array  # [column]: its distance in this search; infinite at rest
    through: Array  # [column]: the pair by which it was reached
    settled: Array
    touched: Array
    heap_keys: Array
    heap_columns: Array


def best_matching(rows: Array, columns: Array, gains: Array) -> Array:
    """Which pairs to link. Rows and columns are numbered from 0, and `rows` is sorted."""
    height, width = rows.max(initial=-1) + 1, columns.max(initial=-1) + 1
    search = _Search(
        np.zeros(width),
        np.full(width, -1, np.int64),
        np.full(width, np.inf),
        np.zeros(width, np.int64),
        np.zeros(width, np.bool_),
        np.zeros(width, np.int64),
        np.zeros(len(gains) + 1),
        np.zeros(len(gains) + 1, np.int64),
    )
    held = np.full(height, -1, np.int64)
    starts = np.searchsorted(rows, np.arange(height + 1))
    _match(starts, rows.astype(np.int64), columns.astype(np.int64), gains.astype(np.float64), search, held)
    chosen = np.zeros(len(gains), np.bool_)
    chosen[held[held >= 0]] = True
    return chosen


@inlined
def _push(search: _Search, size: Number, key: float, column: int) -> None:
    keys, columns, at = search.heap_keys, search.heap_columns, size
    while at > 0 and keys[(at - 1) // 2] > key:
        keys[at], columns[at] = keys[(at - 1) // 2], columns[(at - 1) // 2]
        at = (at - 1) // 2
    keys[at], columns[at] = key, column


@inlined
def _pop(search: _Search, size: Number) -> int:
    """Take the nearest column from a heap that will then hold `size` entries."""
    keys, columns, at = search.heap_keys, search.heap_columns, 0
    nearest = columns[0]
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and keys[child + 1] < keys[child]
        if keys[child] >= keys[size]:
            break
        keys[at], columns[at] = keys[child], columns[child]
        at = child
    keys[at], columns[at] = keys[size], columns[size]
    return nearest


@kernel
def _match(starts: Array, rows: Array, columns: Array, gains: Array, search: _Search, held: Array) -> None:
    prices, owners, reach = search.prices, search.owners, search.reach
    for new_row in range(len(held)):
        row, offset, size, touched = new_row, 0.0, np.int64(0), 0
        shortest, last_row, last_column = np.inf, -1, -1
        while True:
            if offset < shortest:  # the path may end by leaving this row unlinked
                shortest, last_row, last_column = offset, row, -1
            for pair in range(starts[row], starts[row + 1]):
                column = columns[pair]
                distance = offset - gains[pair] + prices[column]
                if distance < min(reach[column], shortest) and not search.settled[column]:
                    if reach[column] == np.inf:
                        search.touched[touched] = column
                        touched += 1
                    reach[column], search.through[column] = distance, pair
                    if owners[column] < 0:
                        shortest, last_column = distance, column
                    else:
                        _push(search, size, distance, column)
                        size += 1
            column = -1
            while column < 0 and size > 0 and search.heap_keys[0] < shortest:
                size -= 1
                column = _pop(search, size)
                column = -1 if search.settled[column] else column
            if column < 0:
                break
            search.settled[column] = True
            row = rows[owners[column]]
            offset = reach[column] + gains[owners[column]] - prices[column]

        for column in search.touched[:touched]:
            if search.settled[column]:
                prices[column] += shortest - reach[column]
            reach[column], search.settled[column] = np.inf, False
        column = last_column
        if column < 0 and last_row != new_row:
            column, held[last_row] = columns[held[last_row]], -1
        while column >= 0:
            pair = search.through[column]
            released = held[rows[pair]]
            owners[column] = held[rows[pair]] = pair
            column = columns[released] if released >= 0 else -1
