"""The sums from which each field's mean and deviation within a block follow (§6.2)."""

import numpy as np

from fastlink_kernels.jit import Array, kernel
from fastlink_kernels.tiles import (
    TILE_COLUMNS,
    Rectangles,
    Scoring,
    TileSpace,
    count_tiles,
    fill_field,
    padded,
    tile_at,
    tile_space,
)


def field_moments(scoring: Scoring, rectangles: Rectangles) -> Array:
    """[rectangle, field]: the sum of what the field adds to the pairs' scores, and the sum of its square."""
    out = np.zeros((len(rectangles.bounds), len(scoring.sources), 2))
    _field_moments(scoring, rectangles, tile_space(scoring), np.zeros((2, TILE_COLUMNS), np.float32), out)
    return out


@kernel
def _field_moments(
    scoring: Scoring, rectangles: Rectangles, space: TileSpace, sums: Array, out: Array
) -> None:
    # Summing down the columns vectorises without letting the compiler reorder the additions.
    plain, squared = sums[0], sums[1]
    pairs_before = np.int64(0)
    for k in range(len(rectangles.bounds)):
        bounds = rectangles.bounds[k]
        for number in range(count_tiles(bounds)):
            tile = tile_at(bounds, number, pairs_before)
            width = tile[3] - tile[2]
            for field in range(len(scoring.sources)):
                fill_field(scoring, field, rectangles, tile, space)
                for column in range(padded(width)):
                    plain[column] = squared[column] = 0
                for row in range(tile[1] - tile[0]):
                    added = space.added[space.slots[row]]
                    for column in range(padded(width)):
                        plain[column] += added[column]
                        squared[column] += added[column] * added[column]
                for column in range(width):
                    out[k, field, 0] += plain[column]
                    out[k, field, 1] += squared[column]
        pairs_before += (bounds[1] - bounds[0]) * (bounds[3] - bounds[2])
