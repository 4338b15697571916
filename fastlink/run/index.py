"""A file's ids as record numbers, in 8 bytes a record where the text and its hash table would take 60."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from fastlink.fields.text import hashed
from fastlink_kernels.jit import Array

_SEEDS = range(101, 104)  # among 18 million ids, two share a hash under one seed in 100,000


@dataclass(frozen=True)
class Index:
    hashes: Array  # sorted
    seed: int
    places: Array | None = None  # each hash's record, if that is not its own place

    @classmethod
    def of(cls, pieces: Callable[[], Iterable[pa.Array]], count: int) -> "Index":
        """The `count` ids in these pieces, where they may recur, numbered in no useful order."""
        for seed in _SEEDS:
            hashes = distinct(np.concatenate([hashed(ids, seed) for ids in pieces()]))
            if len(hashes) >= count:
                break
        return cls(hashes, seed)

    @classmethod
    def listing(cls, ids: pa.Array) -> "Index":
        """Distinct ids, numbered as they stand."""
        index = cls.of(lambda: [ids], len(ids))
        return replace(index, places=np.argsort(hashed(ids, index.seed)))

    def __len__(self) -> int:
        return len(self.hashes)

    def numbers(self, ids: pa.Array | pa.ChunkedArray) -> Array:
        """-1 for an id that the file does not have."""
        found = places_in(self.hashes, hashed(flat(ids), self.seed))
        if self.places is not None:
            found[found >= 0] = self.places[found[found >= 0]]
        return found


def flat(ids: pa.Array | pa.ChunkedArray) -> pa.Array:
    return ids.combine_chunks() if isinstance(ids, pa.ChunkedArray) else ids


def distinct(values: Array) -> Array:
    """np.unique with no working copies. It sorts `values`."""
    values.sort()
    first = np.append(True, values[1:] != values[:-1])
    return values if first.all() else values[first]


def places_in(ordered: Array, values: Array) -> Array:
    """Where each value stands among the ordered ones, or -1."""
    found = np.full(len(values), -1, np.int32)
    if len(ordered):
        order = np.argsort(values)  # in order, the searches stay in the cache
        places = np.searchsorted(ordered, wanted := values[order]).clip(max=len(ordered) - 1)
        found[order] = np.where(ordered[places] == wanted, places, -1)
    return found


def best_of_each(groups: Array, most: int, *ranks: Array) -> Array:
    """The places of each group's first few by the `ranks`, lowest first, of which the last counts most."""
    order = np.lexsort((*ranks, groups))
    return order[np.arange(len(order)) - np.searchsorted(groups[order], groups[order]) < most]
