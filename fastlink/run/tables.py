"""The rows of a run's tables."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np
import pyarrow as pa

from fastlink.decide.links import DECIDERS, Decided
from fastlink.decide.partition import Conflicts
from fastlink.fields.pairs import Pairs
from fastlink.fields.partition import Partition, by_number
from fastlink.fields.rules import NO_RULE
from fastlink.job.settings import spell
from fastlink.search.candidates import OTHER_FINDERS
from fastlink_kernels.jit import Array

_TEXT = pa.large_string()
PAIR_COLUMNS = pa.schema(
    {
        "id_a": _TEXT,
        "id_b": _TEXT,
        "probability": pa.float64(),
        "tied": pa.bool_(),
        "found_by": _TEXT,
        "decided_by": _TEXT,
        "weight": pa.float64(),
    }
)
# Further columns that a pair has on its way to the tables.
PAIR, LINKED, CLUSTER = " pair", " linked", " cluster"
RULE = "rule"  # the column, in a job with rules, that names the one which decided a pair
PRIOR = "prior"
HOUSEHOLDS = ("household_a", "household_b")


class Fate(IntEnum):
    """How far a record got. The furthest over all passes is its reason for having no link."""

    no_values = 0
    no_key = 1
    no_block = 2
    no_match = 3
    lost_to_rival = 4
    ruled_out = 5
    excluded = 6
    linked = 7


def labels(names: Sequence[str], numbers: Array) -> pa.Array:
    return pa.array(names, _TEXT).take(numbers)


def evidence_parts(model: dict[str, Any]) -> list[str]:
    """The columns of the table of evidence, given model.json. Only the fieldwise method has one."""
    fields = [f"field {field['name']}" for field in (*model.get("fields", ()), *model.get("keys", ()))]
    return [*fields, PRIOR] if fields else []


def pair_rows(partition: Partition, pairs: Decided, parts: Sequence[str]) -> pa.Table:
    ids, finders = partition.records.ids, [*map(spell, partition.job.block or ()), *OTHER_FINDERS]
    shown = [
        ids[0].take(pairs.a),
        ids[1].take(pairs.b),
        pairs.probability,
        pairs.tied,
        labels(finders, pairs.found_by % len(finders)),
        labels(DECIDERS, pairs.decided_by),
        pa.array(pairs.weight, from_pandas=True),  # a clerk gives none
    ]
    columns = dict(zip(PAIR_COLUMNS.names, shown, strict=True))
    columns |= {PAIR: by_number(pairs, partition.records).numbers, LINKED: pairs.linked}
    columns |= {
        name: pa.array(weights, from_pandas=True)
        for name, weights in zip(parts, pairs.evidence.T, strict=True)
    }
    if rules := partition.job.rules:
        columns[RULE] = labels(rules, pa.array(pairs.rule, mask=pairs.rule == NO_RULE))
    if partition.relation.one_file:
        heads = np.arange(len(ids[0]))
        heads[pairs.a[pairs.linked]] = pairs.b[pairs.linked]
        while (heads != (further := heads[heads])).any():
            heads = further
        columns[CLUSTER] = ids[0].take(heads[pairs.a])
    return pa.table(columns)


def conflict_rows(partition: Partition, conflicts: Conflicts) -> pa.Table:
    ids = partition.records.ids
    return pa.table(
        {
            "id_a": ids[0].take(conflicts.a),
            "id_b": ids[1].take(conflicts.b),
            "reason": pa.array(conflicts.reason, _TEXT),
            RULE: labels(partition.job.rules, conflicts.rule),
            PAIR: by_number(conflicts, partition.records).numbers,
        }
    )


def clerks_links(verdicts: pa.Table, pairs: Pairs) -> pa.Table:
    count = len(pairs)
    clerk = labels(["clerk"], np.zeros(count, np.int8))
    ids = [verdicts[name] for name in ("id_a", "id_b")]
    links = pa.table(
        [*ids, np.ones(count), np.zeros(count, np.bool_), clerk, clerk, pa.nulls(count, pa.float64())],
        schema=PAIR_COLUMNS,
    )
    return links.append_column(PAIR, pa.array(pairs.numbers)).append_column(LINKED, pa.repeat(True, count))
