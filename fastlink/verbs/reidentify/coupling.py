"""Soft links: each record of A is shared out among those of B by how near they lie.

The table of shares is never built. It is affinity × the appeal of B's record, with each row scaled to add
up to 1, and Sinkhorn's iteration adjusts the appeals until no record of B is claimed more than once.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fastlink.verbs.reidentify.pairing import tiles
from fastlink_kernels.jit import Array
from fastlink_kernels.points import affinities, lifted

# Student's t. With a normal error, a few outlying pairs would decide the fit.
DEGREES_OF_FREEDOM = 4
_LEAST_APPEAL = 1e-100


@dataclass(frozen=True)
class Coupling:
    """A has no more records than B."""

    left: Array
    right: Array
    power: int
    appeal: Array  # [record of B], at most 1

    @classmethod
    def between(cls, a: Array, b: Array, power: int, appeal: Array | None = None) -> "Coupling":
        return cls(*lifted(a, b), power, np.ones(len(b)) if appeal is None else appeal)

    def shares(self, rows: Array) -> Array:
        """[row, record of B]"""
        tile = affinities(self.left[rows], self.right, DEGREES_OF_FREEDOM, self.power) * self.appeal
        return tile / tile.sum(axis=1, keepdims=True)

    def balanced(self) -> "Coupling":
        """One step of Sinkhorn's iteration."""
        claims = self.appeal * sum(scales @ tile for _, tile, scales in self._tiles())
        # B's surplus is claimed by people outside A, who are equally near to all.
        claims += (len(self.appeal) - len(self.left)) * self.appeal / self.appeal.sum()
        appeal = self.appeal / claims
        return replace(self, appeal=(appeal / appeal.max()).clip(min=_LEAST_APPEAL))

    def partners(self, b: Array) -> tuple[Array, Array]:
        """The expected row of `b` for each record of A, and how much of each record of B is claimed."""
        expected, claims = np.empty((len(self.left), b.shape[1])), np.zeros(len(b))
        weighted = b * self.appeal[:, None]
        for rows, tile, scales in self._tiles():
            expected[rows] = tile @ weighted * scales[:, None]
            claims += scales @ tile
        return expected, claims * self.appeal

    def _tiles(self) -> Iterator[tuple[slice, Array, Array]]:
        """Affinities, and what scales each row's shares to 1. Scaling the tile itself would cost a pass."""
        for rows in tiles(len(self.left), len(self.appeal)):
            tile = affinities(self.left[rows], self.right, DEGREES_OF_FREEDOM, self.power)
            yield rows, tile, 1 / (tile @ self.appeal)
