"""What a block key makes of its fields, as codes within a partition or as hashes across all."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import OptionError
from fastlink.fields.columns import Column, numbers_of, vocabulary
from fastlink.fields.pairs import Sides
from fastlink.fields.text import hashed
from fastlink.job.settings import Key
from fastlink.read.cells import bytes_and_starts
from fastlink_kernels.hashing import GOLDEN
from fastlink_kernels.jit import Array
from fastlink_kernels.key_words import FIRST, LAST, LONGEST, one_word

NEEDED_FORMS = {"year": "date", "band": "number", "cut": "number"}  # by transform
_WORDS = {"first": FIRST, "last": LAST, "longest": LONGEST}


def derive(column: Column, key: Key) -> Column:
    """The column that a key makes of a field, as that is respelt."""
    if key.transform is None and column.respelt is None:
        return column
    few = _key_values(column, key).dictionary_encode()
    values, recoded = vocabulary(few.dictionary)
    recoded = recoded[few.indices.to_numpy()]
    return Column(
        column.field, "text", values, (recoded[column.codes[0]], recoded[column.codes[1]]), "category"
    )


def _key_values(column: Column, key: Key) -> pa.Array:
    """What the key makes of each of the column's values; the empty text where that is nothing."""
    return _transformed(column, key).cast(pa.large_string()).fill_null("")


def _transformed(column: Column, key: Key) -> pa.Array:
    needed = NEEDED_FORMS.get(key.transform or "", column.form)
    if column.form != needed and len(column.values) > 1:
        raise OptionError(
            f"the block key {key} needs {needed}s, but the values of {key.field.name} read as {column.form}. "
            f"Use prefix(N) instead, or state the field's kind, as in --on {key.field.name}:{needed}."
        )
    values = column.values if column.respelt is None else column.respelt
    if key.transform in (None, "prefix", "suffix") and column.respelling:
        # So that a key does not depend on where the files put their spaces.
        values = pc.replace_substring(values, " ", "")
    if key.transform is None:
        return values
    if key.transform == "suffix":
        return pc.utf8_ltrim(pc.utf8_slice_codeunits(values, -(key.size or 1)), " ")
    if key.transform == "prefix":
        return pc.utf8_rtrim(pc.utf8_slice_codeunits(values, 0, key.size), " ")
    if key.transform == "year":
        return pc.replace_substring(pc.utf8_slice_codeunits(values, 0, 4), "0000", "")
    if key.transform == "band":
        size = float(key.size or 1)
        return pc.add(pc.multiply(pc.floor(pc.divide(numbers_of(column), size)), size), 0.0)
    if key.transform == "cut":  # each band goes by its number
        numbers = numbers_of(column).to_numpy(zero_copy_only=False)
        return pa.array(np.digitize(numbers, key.cuts), mask=np.isnan(numbers))
    if key.transform == "sorted":
        return pa.array([" ".join(sorted(value.split())) for value in values.to_pylist()])
    data, starts = one_word(*bytes_and_starts(values), _WORDS[key.transform], key.size or 1)
    return pa.LargeStringArray.from_buffers(len(values), pa.py_buffer(starts), pa.py_buffer(data))


def joint_codes(parts: Sequence[Column], present: Sequence[Array], most: int) -> tuple[Array, int]:
    """For the records of each side in turn, a code for all parts together, and how many codes there can be.

    The code is -1 where a part is missing or the record is not `present`. Codes follow the values' order,
    and are numbered densely if there could be more than `most`.
    """
    keyed = np.concatenate(present)
    codes, count = np.zeros(len(keyed), np.int64), 1
    for part in parts:
        codes_of_part = np.concatenate(part.codes[: len(present)])
        keyed &= codes_of_part > 0
        if count * len(part.values) >= 2**63:
            codes, count = _dense(codes, count)
        codes *= len(part.values)
        codes += codes_of_part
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


def part_hashes(column: Column, key: Key) -> Sides:
    """For each record, a number that is equal for equal keys in any partition; 0 where it has no key."""
    values = _key_values(column, key)
    hashes = np.where(pc.equal(values, ""), 0, hashed(values, 0))
    return hashes[column.codes[0]], hashes[column.codes[1]]


def key_hashes(parts: Sequence[Array], records: int) -> Array:
    """The same for a key of several parts, from those of one side."""
    hashes = np.ones(records, np.uint64)
    for part in parts:
        mixed = hashes * GOLDEN + part
        hashes = np.where((hashes > 0) & (part > 0), mixed | np.uint64(1), 0)
    return hashes
