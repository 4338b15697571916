"""Encoded records of both sides."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.columns import Column
from fastlink.fields.pairs import Sides
from fastlink.fields.text import hashed
from fastlink.job.relations import Relation
from fastlink.read.records import TextRecords
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class Records:
    """Within a partition a record goes by its place here, and between partitions by its number."""

    relation: Relation
    numbers: Sides  # uint32: each record's place in the order of its file's ids
    ids: tuple[pa.Array, pa.Array]
    keys: Sides  # uint64: a hash of each id and the seed, from which all samples and tie-breaks derive
    columns: tuple[Column, ...]

    @classmethod
    def of(
        cls,
        files: Sequence[TextRecords],
        columns: Sequence[Column],
        relation: Relation,
        seed: int,
        firsts: Sequence[int] = (0, 0),
    ) -> "Records":
        """Consecutive records of each file, from the numbers `firsts` on."""
        return cls(
            relation,
            relation.sides(lambda side: firsts[side] + np.arange(len(files[side]), dtype=np.uint32)),
            relation.sides(lambda side: files[side].ids),
            relation.sides(lambda side: hashed(files[side].ids, 2 * seed + side)),
            tuple(columns),
        )

    @cached_property
    def derived(self) -> dict[Any, Any]:
        """What was made of these records. Those in memory meet every pass, and are set up only once."""
        return {}

    @property
    def sizes(self) -> tuple[int, int]:
        return len(self.numbers[0]), len(self.numbers[1])

    def places(self, side: int, numbers: Array) -> Array:
        """Where each of these numbers stands among the side's own; or -1."""
        known, last = self.numbers[side], numbers.max(initial=0)
        if last < len(known) and known[last] == last:  # at the start of a file, numbers are places
            return numbers
        return np.asarray(pc.index_in(numbers.astype(np.uint32), pa.array(known)).fill_null(-1))


def in_sample(ids: pa.Array, side: int, share: float) -> Array:
    return hashed(ids, -1 - side) <= share * 2.0**64
