"""The fields that a run used, as the inputs spell them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from fastlink.fields.columns import Column
from fastlink.run.reopen import Inputs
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
    """[record][used column]. Households' numbers are each file's own, so they never count as differing."""
    file = inputs.texts[side]
    columns = []
    for column in used_columns(inputs):
        texts = file.source.column((column.field.a, column.field.b)[side]).take(file.rows[records])
        codes = column.codes[side][records] * (column.kind.is_of_people)
        columns.append(map(Value, texts.to_pylist(), codes.tolist()))
    return list(zip(*columns, strict=True))


def further_values(inputs: Inputs, side: int, records: Array, names: Sequence[str]) -> list[list[str]]:
    """[column][record], of columns that one file at least has."""
    source, rows = inputs.texts[side].source, inputs.texts[side].rows[records]
    for name in names:
        if not inputs.texts[1 - side].source.find(name):
            source.header(name)  # which refuses it, with a suggestion
    return [
        source.column(name).take(rows).to_pylist() if source.find(name) else [""] * len(rows)
        for name in names
    ]


def rosters(inputs: Inputs, side: int, records: Array, partners: Array | None) -> list[str]:
    """For each record, a line for each of its housemates; with `partners`, also whom each is linked to."""
    partition = inputs.partition
    assert partition.households
    homes, ids = partition.households.of[side], partition.records.ids
    mates = np.flatnonzero(np.isin(homes, homes[records]) & (homes > 0))
    compared = {column.field.name for column in partition.compared}
    shown = [column.field.name in compared for column in used_columns(inputs)]
    lines: dict[int, dict[int, str]] = {}
    for mate, values in zip(mates.tolist(), values_of(inputs, side, mates), strict=True):
        words = " ".join(value.text for value in compress(values, shown) if value.text)
        link = "" if partners is None or partners[mate] < 0 else f" = {ids[1 - side][partners[mate]].as_py()}"
        lines.setdefault(homes[mate], {})[mate] = f"{ids[side][mate].as_py()}{link}: {words}"
    return [
        "\n".join(line for mate, line in lines.get(homes[record], {}).items() if mate != record)
        for record in records.tolist()
    ]
