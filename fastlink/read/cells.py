"""Typed cells as the text that a person would have typed, so that later stages see one type."""

from collections.abc import Callable
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink_kernels.jit import Array

TEXT = pa.large_string()


def as_text(cells: pa.Array) -> pa.Array:
    """A float is its shortest plain decimal, a date is YYYY-MM-DD, a list is `a; b`, and a null is empty."""
    if pa.types.is_dictionary(cells.type):
        return as_text(cells.dictionary).take(cells.indices).fill_null("")
    if pa.types.is_large_list(cells.type):  # see without_views
        items = pa.LargeListArray.from_arrays(cells.offsets, as_text(cells.values))
        return pc.if_else(cells.is_valid(), pc.binary_join(items, pa.scalar("; ", TEXT)), "")
    if cells.type == pa.uuid():
        return pa.array([str(UUID(bytes=cell)) if cell else "" for cell in cells.storage.to_pylist()], TEXT)
    text = cells.cast(TEXT).fill_null("")
    if pa.types.is_floating(cells.type) or pa.types.is_decimal(cells.type):
        return without_exponent(pc.replace_substring_regex(text, r"^-?nan$|\.0+$", ""))
    if pa.types.is_timestamp(cells.type):
        return pc.replace_substring_regex(text, r" 00:00:00(\.0+)?(Z|[+-]\d+)?$", "")
    return text


def rewrite(text: pa.Array, where: pa.Array, how: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Pay for `how` only on the values that need it, which in a clean file are none."""
    return pc.replace_with_mask(text, where, how(text.filter(where))) if where.true_count else text


def joined(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(
        *(pa.scalar(part, TEXT) if isinstance(part, str) else part for part in (*parts, ""))
    )


def without_exponent(numbers: pa.Array) -> pa.Array:
    """`1.5e+10` as `15000000000`. The point moves through the text, since a float would round the digits."""
    return rewrite(numbers, pc.match_substring_regex(numbers, r"\d[eE][+-]?\d+$"), _expanded)


def _expanded(numbers: pa.Array) -> pa.Array:
    pattern = r"^(?P<sign>-?)(?P<whole>\d*)\.?(?P<fraction>\d*)[eE]\+?(?P<power>-?\d+)$"
    sign, whole, fraction, power = pc.extract_regex(numbers, pattern).flatten()
    digits, points = joined(whole, fraction), pc.add(pc.binary_length(whole), power.cast(pa.int64()))
    # Arrow slices all strings at one place, so each place of the point takes a turn.
    for point in pc.unique(points).to_pylist():
        here, cut = pc.equal(points, point), max(point, 1)
        padded = pc.utf8_rpad(joined("0" * (cut - point), digits.filter(here)), cut, "0")
        moved = joined(pc.utf8_slice_codeunits(padded, 0, cut), ".", pc.utf8_slice_codeunits(padded, cut))
        digits = pc.replace_with_mask(digits, here, moved)
    return joined(sign, pc.utf8_rtrim(digits, "."))


def bytes_and_starts(strings: pa.Array) -> tuple[Array, Array]:
    strings = strings.cast(TEXT)
    if not len(strings):
        return np.zeros(0, np.uint8), np.zeros(1, np.int64)
    _, offsets, data = strings.buffers()
    starts = np.frombuffer(offsets, np.int64)[strings.offset : strings.offset + len(strings) + 1]
    return np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]], starts - starts[0]


def without_views(kind: pa.DataType) -> pa.DataType:
    """Polars keeps text as views, of which Arrow cannot take rows."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, without_views(kind.value_type), kind.ordered)
    if pa.types.is_large_list(kind) or pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.large_list(without_views(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([part.with_type(without_views(part.type)) for part in kind])
    if pa.types.is_binary_view(kind):
        return pa.large_binary()
    return TEXT if pa.types.is_string_view(kind) else kind
