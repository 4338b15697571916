"""The joined table as CSV can hold it, and the cells that a spreadsheet would take for formulas."""

import json
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from fastlink.read.cells import TEXT, as_text

_FORMULA = r"^\s*[=+\-@]\s*\S"
_NUMBER = r"^\s*[+-][\d.,]+([eE][+-]?\d+)?\s*$"


def flattened(piece: pa.Table) -> pa.Table:
    """Nested values become JSON, bytes hexadecimal, and UUIDs their usual text."""
    return pa.table([_flat(cells.combine_chunks()) for cells in piece.columns], piece.column_names)


def _flat(cells: pa.Array) -> pa.Array:
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return _flat(cells.dictionary_decode())
    if kind == pa.uuid():
        return pc.if_else(cells.is_valid(), as_text(cells), None)
    if pa.types.is_nested(kind):
        spell = json.JSONEncoder(ensure_ascii=False, default=_spelt).encode
    elif kind in (pa.binary(), pa.large_binary()) or pa.types.is_fixed_size_binary(kind):
        spell = _spelt
    else:
        return cells
    return pa.array([None if own is None else spell(own) for own in cells.to_pylist()], TEXT)


def _spelt(o: object) -> str:
    return o.hex() if isinstance(o, bytes) else str(o)


def count_formulas(piece: pa.Table) -> Counter[str]:
    """By column. A signed number is none."""
    counts: Counter[str] = Counter()
    for name, cells in zip(piece.column_names, piece.columns, strict=True):
        if cells.type in (pa.string(), TEXT):
            suspects = cells.filter(pc.match_substring_regex(cells, _FORMULA))
            counts[name] = (
                len(suspects) - pc.sum(pc.match_substring_regex(suspects, _NUMBER), min_count=0).as_py()
            )
    return +counts


def formula_warnings(counts: Counter[str]) -> list[str]:
    """The cells are not escaped, since a program would then read back other values."""
    listed = ", ".join(f"{count:,} in {name}" for name, count in counts.items())
    return [
        f"a spreadsheet would take some cells for formulas ({listed}). Do not open the file by a double "
        "click: import it, with every column as text."
    ] * bool(counts)
