"""The fields that a run used, as the inputs spell them."""

from dataclasses import dataclass

from fastlink.fields.columns import Column
from fastlink.finished.reopen import Inputs
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class Value:
    text: str  # as in the input
    code: int  # equal for values that the run took as equal; 0 if it is missing


def used_columns(inputs: Inputs) -> list[Column]:
    """The compared fields and those of the block keys, in the order of A's columns."""
    columns, source = inputs.partition.records.columns, inputs.texts[0].source
    return sorted(columns, key=lambda column: source.headers.index(source.parts(column.field.a)[0]))


def values_of(inputs: Inputs, side: int, records: Array) -> list[tuple[Value, ...]]:
    """[record][used column]"""
    own = inputs.texts[side]
    columns = []
    for column in used_columns(inputs):
        texts = own.source.column((column.field.a, column.field.b)[side]).take(own.rows[records])
        columns.append(map(Value, texts.to_pylist(), column.codes[side][records].tolist()))
    return list(zip(*columns, strict=True))
