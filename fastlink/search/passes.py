"""A pass: the blocks of records that agree on one key."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastlink.fields.columns import Column
from fastlink.fields.keys import joint_codes
from fastlink.fields.pairs import Sides
from fastlink.fields.partition import Partition
from fastlink.job.settings import Relation, Rule, spell
from fastlink_kernels.jit import Array

NO_KEY, NO_BLOCK = -1, -2  # a record's block, if it lacks the key or no other record to pair with has it


@dataclass(frozen=True)
class Pass:
    """Blocks are numbered from 0 in the order of their keys, and each holds a pair at least."""

    rule: Rule
    blocks: Sides  # int32, for each record of A and of B
    sizes: Array  # [side, block]
    relation: Relation

    @property
    def block_pairs(self) -> Array:
        return self.relation.pairs(*self.sizes)

    @property
    def pairs(self) -> int:
        return int(self.block_pairs.sum())


def make_pass(rule: Rule, parts: Sequence[Column], present: Sides, relation: Relation) -> Pass:
    """Block the records that are `present` by the columns that the rule's keys derive."""
    codes, count = joint_codes(parts, present[: len(relation.files)], 4 * sum(map(len, present)))
    sides = relation.sides(np.split(codes + 1, [len(present[0])]).__getitem__)
    sizes = np.array([np.bincount(side, minlength=count + 1) for side in sides])
    sizes[:, 0] = 0
    shared = relation.pairs(*sizes) > 0
    numbers = np.where(shared, np.cumsum(shared) - 1, NO_BLOCK).astype(np.int32)
    numbers[0] = NO_KEY
    return Pass(rule, relation.sides(lambda side: numbers[sides[side]]), sizes[:, shared], relation)


def blocked(partition: Partition, rule: Rule) -> Pass:
    """The pass over the partition's records that are compared."""
    return make_pass(rule, list(map(partition.key_column, rule)), partition.present, partition.relation)


def reached_share(partition: Partition, rule: Rule) -> float:
    """The share that the pass reaches of the pairs of all the partition's records, compared or not."""
    derived, name = partition.records.derived, ("reached", spell(rule))
    if name not in derived:
        pairs = partition.relation.pairs(*partition.records.sizes)
        derived[name] = blocked(partition, rule).pairs / max(pairs, 1)
    return derived[name]
