"""A pass: the blocks of records that agree on one key."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import OptionError
from fastlink.fields.columns import Column, numbers_of, vocabulary
from fastlink.fields.text import hashed
from fastlink.job.settings import Key, Relation, Rule
from fastlink.pairs import Sides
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


def derive(column: Column, key: Key) -> Column:
    """The column that a key makes of a field."""
    if key.transform is None:
        return column
    few = _transformed(column, key).cast(pa.large_string()).fill_null("").dictionary_encode()
    values, recoded = vocabulary(few.dictionary)
    recoded = recoded[few.indices.to_numpy()]
    return Column(
        column.field, "text", values, (recoded[column.codes[0]], recoded[column.codes[1]]), "category"
    )


def _transformed(column: Column, key: Key) -> pa.Array:
    needed = {"year": "date", "band": "number"}.get(key.transform or "", column.form)
    if column.form != needed and len(column.values) > 1:
        raise OptionError(
            f"the block key {key} needs {needed}s, but the values of {key.field.name} read as {column.form}. "
            f"Use prefix(N) instead, or state the field's kind, as in --on {key.field.name}:{needed}."
        )
    values = column.values
    if key.transform == "prefix":
        return pc.utf8_rtrim(pc.utf8_slice_codeunits(values, 0, key.size), " ")
    if key.transform == "year":
        return pc.replace_substring(pc.utf8_slice_codeunits(values, 0, 4), "0000", "")
    if key.transform == "band":
        size = float(key.size or 1)
        return pc.add(pc.multiply(pc.floor(pc.divide(numbers_of(column), size)), size), 0.0)
    if key.transform == "sorted":
        return pa.array([" ".join(sorted(value.split())) for value in values.to_pylist()])
    return pc.utf8_slice_codeunits(_one_word(values, key.transform), 0, key.size)


def _one_word(values: pa.Array, which: str | None) -> pa.Array:
    """The first, the last or the longest. Equally long ones go by the alphabet, wherever they stand."""
    lists = pc.split_pattern(values, " ")
    words, starts = lists.flatten(), lists.offsets.to_numpy()
    if which != "longest":
        return words.take(starts[:-1] if which == "first" else starts[1:] - 1)
    spellings, codes = vocabulary(words)
    ranks = pc.utf8_length(words).to_numpy().astype(np.int64) << 32 | codes
    return spellings.take(np.maximum.reduceat(ranks, starts[:-1]) & 0xFFFFFFFF)


def joint_codes(parts: Sequence[Column], present: Sequence[Array], most: int) -> tuple[Array, int]:
    """For the records of each side in turn, a code for all parts together, and how many codes there can be.

    The code is -1 where a part is missing or the record is not `present`. Codes follow the values' order,
    and are numbered densely if there could be more than `most`.
    """
    keyed = np.concatenate(present)
    codes, count = np.zeros(len(keyed), np.int64), 1
    for part in parts:
        own = np.concatenate(part.codes[: len(present)])
        keyed &= own > 0
        if count * len(part.values) >= 2**63:
            codes, count = _dense(codes, count)
        codes *= len(part.values)
        codes += own
        count *= len(part.values)
    if count > most:
        codes[keyed], count = _dense(codes[keyed], count)
    codes[~keyed] = -1
    return codes, count


def _dense(codes: Array, count: int) -> tuple[Array, int]:
    """Each code's rank among the distinct ones, and how many those are. All are below `count`."""
    bits = len(codes).bit_length()
    if count << bits < 2**63:  # a sort of codes that carry their places is several times as fast as argsort
        carried = np.sort(codes << bits | np.arange(len(codes)))
        order, ordered = carried & ((1 << bits) - 1), carried >> bits
    else:
        ordered = codes[order := np.argsort(codes)]
    ranks = np.empty(len(codes), np.int64)
    ranks[order] = np.cumsum(np.diff(ordered, prepend=ordered[:1]) > 0)
    return ranks, int(ranks.max(initial=-1)) + 1


def key_hashes(parts: Sequence[Column], side: int, records: int) -> Array:
    """For each record, a number that is equal for equal keys in any partition; 0 where it has no key."""
    hashes = np.ones(records, np.uint64)
    for part in parts:
        mixed = hashes * np.uint64(0x9E3779B97F4A7C15) + hashed(part.values, 0)[part.codes[side]]
        hashes = np.where((hashes > 0) & (part.codes[side] > 0), mixed | np.uint64(1), 0)
    return hashes
