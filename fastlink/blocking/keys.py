"""Block keys: a code for each record, equal where the records agree on the key."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import OptionError
from fastlink.fields.columns import Column, vocabulary
from fastlink.job.settings import Key
from fastlink_kernels.jit import Array


def derive(column: Column, key: Key) -> Column:
    """The column that a key makes of a field."""
    if key.transform is None:
        return column
    values, recoded = vocabulary(_transformed(column, key).cast(pa.large_string()).fill_null(""))
    return Column(column.field, "text", values, (recoded[column.codes[0]], recoded[column.codes[1]]))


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
    return pa.array([" ".join(sorted(value.split())) for value in values.to_pylist()])


def numbers_of(column: Column) -> pa.Array:
    """A numeric column's values as floats, null where one is not a number."""
    numeric = pc.match_substring_regex(column.values, r"^-?\d+(\.\d+)?$")
    return pc.if_else(numeric, column.values, None).cast(pa.float64())


def joint_codes(parts: Sequence[Column], present: Sequence[Array]) -> tuple[Array, int]:
    """For the records of each side in turn, a code for all parts together, and how many codes there can be.

    The code is -1 where a part is missing or the record is not `present`. Codes follow the values' order.
    """
    keyed = np.concatenate(present)
    codes, count = np.zeros(len(keyed), np.int64), 1
    for part in parts:
        own = np.concatenate(part.codes[: len(present)])
        keyed &= own > 0
        codes, count = codes * len(part.values) + own, count * len(part.values)
        if count > 4 * len(codes):
            distinct, codes = np.unique(codes, return_inverse=True)
            count = len(distinct)
    return np.where(keyed, codes, -1), count
