"""The fields that a run used, as the inputs spell them."""

from collections.abc import Sequence
from dataclasses import dataclass

from fastlink.compare.grading import Grader, make_grader
from fastlink.compare.scoring import gather_values
from fastlink.fields.columns import Column
from fastlink.fields.kinds import detect_kind
from fastlink.linkage import Linkage
from fastlink.model.fieldwise.offsets import without_offset
from fastlink.results.run import Run
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class Value:
    text: str  # as in the input
    code: int  # equal for values that the run took as equal; 0 if it is missing


def used_columns(linkage: Linkage) -> list[Column]:
    """The compared fields and those of the block keys, in the order of A's columns."""
    headers = linkage.records[0].source.table.column_names
    return [
        linkage.encoded[pair] for pair in sorted(linkage.encoded, key=lambda pair: headers.index(pair[0]))
    ]


def values_of(linkage: Linkage, side: int, records: Array) -> list[tuple[Value, ...]]:
    """[record][used column]"""
    own = linkage.records[side]
    columns = []
    for column in used_columns(linkage):
        texts = own.source.column((column.field.a, column.field.b)[side]).take(own.rows[records])
        columns.append(map(Value, texts.to_pylist(), column.codes[side][records].tolist()))
    return list(zip(*columns, strict=True))


def grader_of(run: Run, columns: Sequence[Column]) -> Grader:
    """Grades these columns with the kinds and offsets that the run's model has for them, if any."""
    fitted = {field["name"]: field for field in (*run.model.get("fields", ()), *run.model.get("keys", ()))}
    fields = [
        fitted.get(column.field.name) or {"kind": detect_kind(column), "offset": 0} for column in columns
    ]
    shifted = [without_offset(column, field["offset"]) for column, field in zip(columns, fields, strict=True)]
    return make_grader(gather_values(shifted), [field["kind"] for field in fields])
