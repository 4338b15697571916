"""The joined table as CSV can hold it, with no cell that a spreadsheet would take for a formula."""

import json
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from fastlink.job.journal import Caution
from fastlink.read.cells import TEXT, as_text, joined, rewrite

_FORMULA = r"^\s*[=+\-@]\s*\S"
_NUMBER = r"^\s*[+-]([\d.,]+[eE][+-]?\d+|[\d\s().,/-]+(\s*(x|ext\.?)\s*\d+)?)\s*$"  # or a phone number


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
    return pa.array([None if cell is None else spell(cell) for cell in cells.to_pylist()], TEXT)


def _spelt(o: object) -> str:
    return o.hex() if isinstance(o, bytes) else str(o)


def without_formulas(piece: pa.Table) -> tuple[pa.Table, Counter[str]]:
    """The piece with an apostrophe before each such cell and header, and their counts by column."""
    columns, counts = [], Counter[str]()
    for name, cells in zip(piece.column_names, piece.columns, strict=True):
        if cells.type in (pa.string(), TEXT):
            cells, counts[name] = _as_plain_text(cells.combine_chunks().cast(TEXT))
        columns.append(cells)
    headers, _ = _as_plain_text(pa.array(piece.column_names, TEXT))
    return pa.table(columns, headers.to_pylist()), +counts


def _as_plain_text(cells: pa.Array) -> tuple[pa.Array, int]:
    is_formula = pc.match_substring_regex(cells, _FORMULA).fill_null(False)
    if is_formula.true_count:
        is_formula = pc.and_not(is_formula, pc.match_substring_regex(cells, _NUMBER).fill_null(False))
    return rewrite(cells, is_formula, lambda formulas: joined("'", formulas)), is_formula.true_count


def formula_warnings(counts: Counter[str]) -> list[Caution]:
    if not counts:
        return []
    listed = ", ".join(f"{count:,} in {name}" for name, count in counts.items())
    return [
        Caution(
            "formulas",
            f"cells that a spreadsheet would take for formulas now start with an apostrophe ({listed}).",
            "For the values as they were, write .parquet.",
        )
    ]
