"""What each field says about one pair."""

from typing import Any

import numpy as np

from fastlink.clerical.display import used_columns, values_of
from fastlink.compare.grading import Grader, make_grader
from fastlink.compare.rough import evidence_columns
from fastlink.compare.scoring import users_distances
from fastlink.fields.dependence import INDEPENDENT
from fastlink.finished.outcome import Outcome
from fastlink.finished.reopen import Inputs
from fastlink.model.beta.method import MISSING_DISTANCE
from fastlink.model.fieldwise.frequencies import Fields, count_values
from fastlink.model.fieldwise.saved import all_fields, saved_terms
from fastlink.pairs import Pairs
from fastlink.results.tables import PRIOR, evidence_parts
from fastlink_kernels.evidence import field_weights
from fastlink_kernels.levels import MISSING
from fastlink_kernels.levenshtein import levenshtein_matrix


def field_evidence(
    outcome: Outcome, inputs: Inputs, pair: Pairs
) -> tuple[list[dict[str, Any]], float | None]:
    """A row for each field that the run used, with `weight` for fieldwise and `distance` for beta.

    Also gives the prior log-odds, if the run kept the pair.
    """
    [values_a], [values_b] = values_of(inputs, 0, pair.a), values_of(inputs, 1, pair.b)
    rows = {
        column.field.name: _row(column.field.name, a.text, b.text, "only a block key")
        for column, a, b in zip(used_columns(inputs), values_a, values_b, strict=True)
    }
    partition, model = inputs.partition, outcome.run.model
    grader = make_grader(partition.compared if model["method"] == "beta" else evidence_columns(partition))
    weights = outcome.evidence(pair) or _weights_afresh(outcome, grader, pair)
    users = {table["name"] for table in outcome.run.job.get("field", ()) if "distance" in table}
    for number, (column, level) in enumerate(zip(grader.values.columns, grader.levels(pair)[0], strict=True)):
        name = column.field.name
        a, b = (column.values[column.codes[side][pair.of(side)[0]]].as_py() for side in (0, 1))
        row = rows.setdefault(name, _row(name, a, b, ""))
        if name in users and column.field.distance is None:
            row["agreement"], row["weight"] = (
                "by a function that the run folder cannot hold",
                (outcome.evidence(pair) or {}).get(f"field {name}"),
            )
            continue
        row["agreement"] = "missing" if level == MISSING else grader.kinds[number].names[level]
        row["weight"] = weights.get(f"field {name}")
        row["distance"] = _distance(grader, number, pair) if model["method"] == "beta" else None
    return list(rows.values()), weights.get(PRIOR)


def _weights_afresh(outcome: Outcome, grader: Grader, pair: Pairs) -> dict[str, float]:
    """For a pair that the run did not keep, from its model and the counts of the values."""
    model = outcome.run.model
    parts = evidence_parts(model)[:-1]
    if not parts:
        return {}
    # Value frequencies are reckoned without the matches, so the run's own pairs come along.
    everything = Pairs.joined([outcome.pairs, pair])
    levels, columns = grader.levels(everything), grader.values.columns
    names = [column.field.name for column in columns]
    fields = Fields.of_columns(columns, INDEPENDENT.as_saved(names, all_fields(model)))
    alike = np.ones(len(outcome.ids[0])), np.ones(len(outcome.ids[1]))
    common = count_values(fields, everything, levels, np.array(outcome.chance), alike, outcome.one_file)[1]
    observed = fields.observe(levels[-1:], common[-1:])
    [weights] = field_weights(observed, np.zeros(1), saved_terms(model), 0).tolist()
    return dict(zip(parts, weights, strict=False))


def _row(name: str, a: str, b: str, agreement: str) -> dict[str, Any]:
    return {"field": name, "a": a, "b": b, "agreement": agreement, "weight": None, "distance": None}


def _distance(grader: Grader, field: int, pair: Pairs) -> float:
    values, column = grader.values, grader.values.columns[field]
    a, b = column.codes[0][pair.a].astype(np.int64), column.codes[1][pair.b].astype(np.int64)
    if not (a[0] and b[0]):
        return MISSING_DISTANCE
    if column.field.distance is not None:
        return float(users_distances(column, a, b)[0])
    edits = levenshtein_matrix(values.strings, values.first[field] + a, values.first[field] + b)
    return float(edits[0, 0] / max(len(column.values[code].as_py()) for code in (a[0], b[0])))
