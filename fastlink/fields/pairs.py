"""Lists of pairs, which later stages extend with their own columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Self

import numpy as np

from fastlink.job.threads import parallel_map
from fastlink_kernels.jit import Array

Sides = tuple[Array, Array]  # an array over the records of A, and one over those of B

_RUN = 32_768


@dataclass(frozen=True)
class Pairs:
    """Parallel arrays with an entry for each pair of records."""

    a: Array
    b: Array

    def __len__(self) -> int:
        return len(self.a)

    @property
    def numbers(self) -> Array:
        """One for each pair, in the order of a and then of b."""
        return self.a.astype(np.int64) << 32 | self.b

    def places_among(self, others: "Pairs") -> Array:
        """Where each pair stands among the others, or -1."""
        numbers, known = self.numbers, others.numbers
        order = np.argsort(known, kind="stable")
        places = np.append(order, -1)[np.searchsorted(known[order], numbers)]
        return np.where(np.append(known, -1)[places] == numbers, places, -1)

    def of(self, side: int) -> Array:
        return self.b if side else self.a

    def __getitem__(self, which: Array | slice) -> Self:
        return type(self)(*(getattr(self, array.name)[which] for array in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, array.name) for part in parts]) for array in fields(cls)))


NO_PAIRS = Pairs(np.zeros(0, np.int64), np.zeros(0, np.int64))


@dataclass(frozen=True)
class Scored(Pairs):
    scores: Array


def runs_of(pairs: int, length: int = _RUN) -> list[slice]:
    """One at least. Each is short enough that what is gathered for it stays in the processor's cache."""
    return [slice(at, min(at + length, pairs)) for at in range(0, pairs or 1, length)]


def in_runs(of_run: Callable[[slice], Array], pairs: int) -> Array:
    """An entry for each of so many pairs. Idle threads take some of the runs."""
    return np.concatenate(parallel_map(of_run, runs_of(pairs)))


def alone_alike(records: Array, digests: Array, first_of_b: int) -> Pairs:
    """The pairs of these records that alone have one digest, and are not both of A or both of B.

    Records count through A and then B. Within one file, `first_of_b` is 0.
    """
    order = np.argsort(digests)
    same = np.concatenate([[False], np.diff(digests[order]) == 0, [False]])
    firsts = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])
    pairs = Pairs(*np.sort([records[order[firsts]], records[order[firsts + 1]]], axis=0))
    return pairs[(pairs.a < first_of_b) & (pairs.b >= first_of_b)] if first_of_b else pairs


def grid_cells(heights: Array, widths: Array) -> tuple[Array, Array, Array]:
    """Every cell of some grids, row by row: the number of its grid, its row and its column."""
    sizes = heights * widths
    grid = np.repeat(np.arange(len(sizes)), sizes)
    row, column = np.divmod(np.arange(len(grid)) - (np.cumsum(sizes) - sizes)[grid], widths[grid])
    return grid, row, column


def spans(costs: Array, budget: float) -> list[slice]:
    """Consecutive runs of items that cost about `budget` each; a costlier item ends its run."""
    before = np.cumsum(costs) - costs
    starts = np.flatnonzero(np.diff(before // budget, prepend=-1))
    return [slice(start, stop) for start, stop in pairwise([*starts.tolist(), len(costs)])]
