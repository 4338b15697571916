"""A pass: the blocks of records that agree on one key."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastlink.blocking.keys import joint_codes
from fastlink.fields.columns import Column
from fastlink.job.settings import Rule
from fastlink_kernels.jit import Array

NO_KEY, NO_BLOCK = -1, -2  # a record's block, if it lacks the key or no other record to pair with has it


@dataclass(frozen=True)
class Pass:
    """Blocks are numbered from 0 in the order of their keys, and each holds a pair at least."""

    rule: Rule
    blocks: tuple[Array, Array]  # int32, for each record of A and of B
    sizes: Array  # [side, block]
    within: bool  # both sides are the same records, and each two of them are one pair

    @cached_property
    def block_pairs(self) -> Array:
        return self.sizes[0] * (self.sizes[0] - 1) // 2 if self.within else self.sizes[0] * self.sizes[1]

    @property
    def pairs(self) -> int:
        return int(self.block_pairs.sum())

    def reaches(self, a: Array, b: Array) -> Array:
        """Which of these pairs share a block."""
        return (self.blocks[0][a] >= 0) & (self.blocks[0][a] == self.blocks[1][b])


def make_pass(
    rule: Rule, parts: Sequence[Column], present: tuple[Array, Array], within: bool = False
) -> Pass:
    """Block the records that are `present` by the columns that the rule's keys derive."""
    codes, count = joint_codes(parts, present[:1] if within else present)
    sides = [codes + 1] * 2 if within else np.split(codes + 1, [len(present[0])])
    sizes = np.array([np.bincount(side, minlength=count + 1) for side in sides])
    sizes[:, 0] = 0
    shared = (sizes > within).all(axis=0)
    numbers = np.where(shared, np.cumsum(shared) - 1, NO_BLOCK).astype(np.int32)
    numbers[0] = NO_KEY
    return Pass(rule, (numbers[sides[0]], numbers[sides[1]]), sizes[:, shared], within)
