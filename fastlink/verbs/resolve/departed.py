"""Records that a snapshot lacked. One that comes again, and is still the same person's, gets her id again.

Neither their ids nor their values are kept: only a hash of each id, and a few bits of some values' hashes.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.reading import plain
from fastlink.fields.text import hashed
from fastlink_kernels.jit import Array

NOBODY = pa.schema({"key": pa.int64(), "serial": pa.int32(), "marks": pa.int64()}).empty_table()
_MARKED, _BITS = 12, 5  # columns, and the bits of each; 0 is a gap
_SAME = 1 / 3  # of the marked values, by their worth, that one person keeps at least


def departures(records: pa.Table, serials: Array) -> pa.Table:
    """The rows to keep of these records, which had these numbers in their person ids."""
    shifts = _BITS * np.arange(_MARKED)[:, None]
    return pa.table([_keys(records), serials, (_marks(records) << shifts).sum(axis=0)], schema=NOBODY.schema)


def returned(departed: pa.Table, records: pa.Table, worths: Sequence[float]) -> tuple[Array, pa.Array]:
    """The number that each of these new records had before, or 0; and the keys of all that had departed.

    `worths` says how much each column but the id tells of a person.
    """
    keys = _keys(records)
    before = departed.take(pc.index_in(keys, departed["key"].combine_chunks()))
    stored = before["marks"].fill_null(0).to_numpy()
    then, now = stored >> (_BITS * np.arange(_MARKED)[:, None]) & (1 << _BITS) - 1, _marks(records)
    by_mark = np.pad(worths, (0, _MARKED))[:_MARKED]
    is_known = (then > 0) & (now > 0)
    is_same = by_mark @ (is_known & (then == now)) >= _SAME * (by_mark @ is_known)
    serials = np.where(is_same, before["serial"].fill_null(0).to_numpy(), 0).astype(np.int32)
    return serials, keys.filter(before["key"].is_valid().combine_chunks())


def are_among(departed: pa.Table, ids: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Which of these records have departed, and the keys of all of them."""
    keys = _keys(pa.table({"id": ids}))
    return pc.is_in(keys, departed["key"].combine_chunks()), keys


def still_departed(earlier: pa.Table, back: list[pa.Array], left: list[pa.Table]) -> pa.Table:
    staying = earlier.filter(pc.invert(pc.is_in(earlier["key"], pa.concat_arrays(back))))
    return pa.concat_tables([staying, *left]).sort_by("key")


def _keys(records: pa.Table) -> pa.Array:
    return pa.array(hashed(records["id"].combine_chunks(), 0).view(np.int64))


def _marks(records: pa.Table) -> Array:
    """[mark, record], of the first columns."""
    marks = np.zeros((_MARKED, len(records)), np.int64)
    for mark, cells in zip(marks, records.columns[1:], strict=False):
        values = plain(cells.combine_chunks())
        mark[:] = np.where(pc.equal(values, ""), 0, 1 + hashed(values, 0) % ((1 << _BITS) - 1))
    return marks
