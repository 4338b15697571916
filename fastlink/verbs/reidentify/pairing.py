"""From scores that exist one tile at a time to links."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastlink.decide.links import solve_exactly
from fastlink_kernels.jit import Array

_TILE_PAIRS = 2**17
_SHORTLIST_PAIRS = 500_000

Scorer = Callable[[Array], Array]  # some records of A, to their positive scores with every record of B


class Pairing(NamedTuple):
    """What a method finds: each link's records and confidence, and the fit for model.json."""

    a: Array
    b: Array
    confidence: Array
    model: dict[str, Any]


def tiles(height: int, width: int) -> Iterator[slice]:
    """Runs of rows whose pairs fit the cache."""
    step = max(1, _TILE_PAIRS // width)
    return (slice(start, start + step) for start in range(0, height, step))


def assign(score: Scorer, size_a: int, size_b: int) -> tuple[Array, Array, Array]:
    """Link the whole smaller file one-to-one: the records of A, those of B, and their scores.

    The total is the greatest possible if all pairs fit the shortlist. Otherwise it is the greatest among
    each record's best pairs, and the records left over go round again.
    """
    free_a, free_b, found = np.arange(size_a), np.arange(size_b), []
    while len(free_a) and len(free_b):
        keep = min(len(free_b), max(1, _SHORTLIST_PAIRS // len(free_a)))
        shortlists = [_best(score(free_a[rows])[:, free_b], keep) for rows in tiles(len(free_a), size_b)]
        places, scores = (np.concatenate(part, axis=None) for part in zip(*shortlists, strict=True))
        a, b = np.repeat(free_a, keep), free_b[places]
        chosen = solve_exactly(a, b, scores)
        found.append((a[chosen], b[chosen], scores[chosen]))
        free_a, free_b = np.setdiff1d(free_a, a[chosen]), np.setdiff1d(free_b, b[chosen])
    a, b, scores = map(np.concatenate, zip(*found, strict=True))
    return a, b, scores


def _best(tile: Array, keep: int) -> tuple[Array, Array]:
    # A copy, since a view would keep the whole tile alive.
    places = np.argpartition(-tile, keep - 1, axis=1)[:, :keep].copy()
    return places, np.take_along_axis(tile, places, axis=1)
