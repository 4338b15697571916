"""A pass: the blocks of records that agree on one key."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastlink.fields.columns import Column
from fastlink.fields.keys import joint_codes
from fastlink.fields.pairs import Sides
from fastlink.fields.partition import Partition
from fastlink.job.relations import Relation
from fastlink.job.settings import Rule, spell
from fastlink_kernels.jit import Array

NO_KEY = -1  # the block of a record that lacks the key
NO_BLOCK = -2  # the block of a record whose key gives it nobody to pair with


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
    most_codes = 4 * sum(map(len, present))  # beyond this, the codes are renumbered densely
    codes, count = joint_codes(parts, present[: len(relation.files)], most_codes)
    of_files = np.split(codes + 1, [len(present[0])])  # 0 now means no key
    sides = relation.sides(lambda side: of_files[side])
    sizes = np.array([np.bincount(side, minlength=count + 1) for side in sides])
    sizes[:, 0] = 0  # records without the key form no block
    has_pairs = relation.pairs(*sizes) > 0
    block_of_code = np.where(has_pairs, np.cumsum(has_pairs) - 1, NO_BLOCK).astype(np.int32)
    block_of_code[0] = NO_KEY
    return Pass(rule, relation.sides(lambda side: block_of_code[sides[side]]), sizes[:, has_pairs], relation)


def blocked(partition: Partition, rule: Rule) -> Pass:
    """The pass over the partition's records that are compared."""
    return make_pass(rule, list(map(partition.key_column, rule)), partition.present, partition.relation)


def reached_share(partition: Partition, rule: Rule) -> float:
    """The pairs in the pass's blocks, as a share of all pairs of the records, compared or not."""
    derived = partition.records.derived  # a cache
    name = ("reached", spell(rule))
    if name not in derived:
        pairs = partition.relation.pairs(*partition.records.sizes)
        derived[name] = blocked(partition, rule).pairs / max(pairs, 1)
    return derived[name]
