"""What each field says about one pair."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastlink.blocking.pairs import Pairs
from fastlink.clerical.display import grader_of, used_columns, values_of
from fastlink.compare.distance import MISSING_DISTANCE
from fastlink.compare.grading import Grader
from fastlink.compare.scoring import own_distances
from fastlink.fields.columns import Column
from fastlink.linkage import Linkage
from fastlink.model.fieldwise.frequencies import count_values
from fastlink.results.outcome import Outcome
from fastlink_kernels.levels import MISSING
from fastlink_kernels.levenshtein import levenshtein_matrix


def field_evidence(outcome: Outcome, linkage: Linkage, pair: Pairs) -> list[dict[str, Any]]:
    """A row for each field that the run used, with `weight` for fieldwise and `distance` for beta."""
    [values_a], [values_b] = values_of(linkage, 0, pair.a), values_of(linkage, 1, pair.b)
    rows = {
        column.field.name: _row(column.field.name, a.text, b.text, "only a block key")
        for column, a, b in zip(used_columns(linkage), values_a, values_b, strict=True)
    }
    model, keys = outcome.run.model, _weighed_keys(outcome, linkage)
    for key in keys:
        in_a, in_b = [
            key.values[codes[own[0]]].as_py() for codes, own in zip(key.codes, (pair.a, pair.b), strict=True)
        ]
        rows.setdefault(key.field.name, _row(key.field.name, in_a, in_b, ""))
    grader = grader_of(outcome.run, [*linkage.compared, *keys])
    # Value frequencies are reckoned without the matches, so the run's own pairs come along.
    everything = Pairs.joined([outcome.pairs, pair])
    everything = Pairs(everything.a.astype(np.uint32), everything.b.astype(np.uint32))
    levels = grader.levels(everything)
    alike = np.ones(len(linkage.records[0])), np.ones(len(linkage.records[1]))
    common = count_values(grader, everything, levels, np.array(outcome.chance), alike, linkage.within)[1][-1]
    fitted = {field["name"]: field for field in (*model.get("fields", ()), *model.get("keys", ()))}
    own_distance = {table["name"] for table in outcome.run.job.get("field", ()) if "distance" in table}
    for number, column in enumerate(grader.values.columns):
        name, level = column.field.name, int(levels[-1, number])
        row = rows[name]
        if name in own_distance and column.field.distance is None:
            row["agreement"] = "by a function that the run folder cannot hold"
            continue
        row["agreement"] = "missing" if level == MISSING else grader.ladders[number].names[level]
        if model["method"] == "beta":
            row["distance"] = _distance(grader, number, pair)
        elif name in fitted:
            ratios = {own["level"]: own["match"] / own["non_match"] for own in fitted[name]["levels"]}
            row["weight"] = 0.0 if level == MISSING else float(np.log(ratios[level] / common[number]))
    return list(rows.values())


def _row(name: str, a: str, b: str, agreement: str) -> dict[str, Any]:
    return {"field": name, "a": a, "b": b, "agreement": agreement, "weight": None, "distance": None}


def _weighed_keys(outcome: Outcome, linkage: Linkage) -> list[Column]:
    """The block keys that joined the evidence."""
    keys = {str(key): key for rule in linkage.job.block or () for key in rule}
    columns = {
        own["name"]: linkage.key_column(keys[own["name"]]) for own in outcome.run.model.get("keys", ())
    }
    return [
        replace(column, field=replace(column.field, name=name, distance=None))
        for name, column in columns.items()
    ]


def _distance(grader: Grader, field: int, pair: Pairs) -> float:
    values, column = grader.values, grader.values.columns[field]
    a, b = column.codes[0][pair.a].astype(np.int64), column.codes[1][pair.b].astype(np.int64)
    if not (a[0] and b[0]):
        return MISSING_DISTANCE
    if column.field.distance is not None:
        return float(own_distances(column, a, b)[0])
    edits = levenshtein_matrix(values.strings, values.first[field] + a, values.first[field] + b)
    return float(edits[0, 0] / max(len(column.values[code].as_py()) for code in (a[0], b[0])))
