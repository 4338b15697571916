"""What each field says about one pair."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastlink.fields.columns import Column
from fastlink.fields.dependence import INDEPENDENT
from fastlink.fields.evidence import aligned_words, evidence_columns
from fastlink.fields.grading import Grader, make_grader
from fastlink.fields.households import Housemates
from fastlink.fields.pairs import Pairs
from fastlink.fields.partition import Partition
from fastlink.fields.text import packed
from fastlink.fields.values import users_distances
from fastlink.fields.words import split_words
from fastlink.model.beta.method import MISSING_DISTANCE
from fastlink.model.fieldwise.frequencies import Fields, count_values
from fastlink.model.fieldwise.saved import all_fields, saved_terms, saved_wording
from fastlink.model.fieldwise.word_counts import WordCounts
from fastlink.model.fieldwise.word_weights import AlignedField
from fastlink.run.outcome import Outcome
from fastlink.run.reopen import Inputs
from fastlink.run.tables import PRIOR, evidence_parts
from fastlink.verbs.review.display import used_columns, values_of
from fastlink_kernels.alignment import DROPPED, WEAK
from fastlink_kernels.evidence import field_weights
from fastlink_kernels.fates import FateRates, weigh_words
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import MISSING
from fastlink_kernels.levenshtein import levenshtein_matrix

# In the order of the alignment kernel's.
_FATES = (
    "equal",
    "respelt",
    "joined",
    "mistyped",
    "initials",
    "a short form",
    "shortened",
    "loosely alike",
    "some initials",
    "in one only",
)


def field_evidence(
    outcome: Outcome, inputs: Inputs, pair: Pairs
) -> tuple[list[dict[str, Any]], float | None]:
    """A row for each field that the run used, with `weight` for fieldwise and `distance` for beta.

    Also gives the prior log-odds, if the run kept the pair.
    """
    [values_a], [values_b] = values_of(inputs, 0, pair.a), values_of(inputs, 1, pair.b)
    rows = {
        column.field.name: field_row(
            column.field.name,
            a.text,
            b.text,
            "each file's own number" if not column.kind.is_of_people else "only a block key",
        )
        for column, a, b in zip(used_columns(inputs), values_a, values_b, strict=True)
    }
    partition, model = inputs.partition, outcome.run.model
    columns = partition.compared if model["method"] == "beta" else evidence_columns(partition)
    grader, kept = make_grader(columns, aligned_words(partition)), outcome.evidence(pair)
    afresh, words = _afresh(outcome, partition, grader, pair) if grader.words or not kept else ({}, {})
    weights = kept or afresh
    users = {table["name"] for table in outcome.run.job.get("field", ()) if "distance" in table}
    for number, (column, level) in enumerate(
        zip(grader.values.columns, _levels(outcome, partition, grader, pair)[0], strict=True)
    ):
        name = column.field.name
        a, b = (column.values[column.codes[side][pair.of(side)[0]]].as_py() for side in (0, 1))
        row = rows.setdefault(name, field_row(name, a, b, ""))
        if name in users and column.field.distance is None:
            row["agreement"] = "by a function that the run folder cannot hold"
            row["weight"] = (kept or {}).get(f"field {name}")
            continue
        row["agreement"] = "missing" if level == MISSING else grader.kinds[number].names[level]
        row["weight"] = weights.get(f"field {name}")
        row["words"] = words.get(number, [])
        row["distance"] = _distance(grader, number, pair) if model["method"] == "beta" else None
    return list(rows.values()), weights.get(PRIOR)


def _levels(outcome: Outcome, partition: Partition, grader: Grader, pairs: Pairs) -> Array:
    """The housemates' level is that of the run's final links."""
    levels = grader.levels(pairs)
    if households := partition.households:
        levels[:, -1] = Housemates(households, outcome.pairs, np.array(outcome.chance)).levels(pairs)
    return levels


def _afresh(
    outcome: Outcome, partition: Partition, grader: Grader, pair: Pairs
) -> tuple[dict[str, float], dict[int, list[dict[str, Any]]]]:
    """The fields' weights and their words', from the run's model and the counts of the values."""
    model = outcome.run.model
    parts = evidence_parts(model)[:-1]
    if not parts:
        return {}, {}
    # Value frequencies are reckoned without the matches, and words' fates from them, so the run's pairs come
    # along.
    everything, chance = Pairs.joined([outcome.pairs, pair]), np.array(outcome.chance)
    levels = _levels(outcome, partition, grader, everything)
    names, saved = [column.field.name for column in grader.values.columns], all_fields(model)
    fields = replace(Fields.of(partition), dependence=INDEPENDENT.as_saved(names, saved))
    alike = np.ones(len(outcome.ids[0])), np.ones(len(outcome.ids[1]))
    common, words = count_values(fields, everything, levels, chance, alike, outcome.one_file)[1], {}
    for field, counts in fields.names.items():
        aligned = AlignedField(counts, everything, levels[:, field])
        ratios = np.array([level["match"] / level["by_chance"] for level in saved[field]["levels"]])
        wording = saved_wording(saved[field]) or aligned.plain_wording(chance, ratios)
        common[:, field] = aligned.weigh(chance, wording, ratios)
        if levels[-1, field] < WEAK:
            of_pair = np.append(chance, 0)[pair.places_among(outcome.pairs)]
            words[field] = _word_rows(fields.columns[field], counts, aligned.rates, pair, of_pair)
    observed = fields.observe(levels[-1:], common[-1:])
    [weights] = field_weights(observed, np.zeros(1), saved_terms(model), 0).tolist()
    return dict(zip(parts, weights, strict=False)), words


def _word_rows(
    column: Column, counts: WordCounts, rates: FateRates, pair: Pairs, probability: Array
) -> list[dict[str, Any]]:
    """A row for the words that met each other, and for each that met none."""
    (words, aligned), (spellings, codes, _) = counts.aligned(pair), split_words(column.values)
    of_a = int(np.diff(counts.words.starts)[column.codes[0][pair.a[0]]])
    rows: dict[tuple[int, int], dict[str, Any]] = {}
    places = [(int(at >= of_a), place) for at, place in enumerate(aligned.places.tolist())]
    met = {place: (1 - place[0], other) for place, other in zip(places, aligned.met.tolist(), strict=True)}
    for word, fate, weight in zip(places, aligned.fates, weigh_words(words, probability, rates), strict=True):
        # Of the words that met, one of each side leads back to the other.
        key = word if fate == DROPPED else min(met[word], met[met[word]])
        row = rows.setdefault(key, {"a": "", "b": "", "fate": _FATES[fate], "weight": 0.0})
        row["ab"[word[0]]] = f"{row['ab'[word[0]]]} {spellings[codes[word[1]]].as_py()}".strip()
        row["weight"] += float(weight)
    return list(rows.values())


def field_row(name: str, a: str, b: str, agreement: str) -> dict[str, Any]:
    return {
        "field": name,
        "a": a,
        "b": b,
        "agreement": agreement,
        "weight": None,
        "distance": None,
        "words": [],
    }


def _distance(grader: Grader, field: int, pair: Pairs) -> float:
    column = grader.values.columns[field]
    a, b = column.codes[0][pair.a].astype(np.int64), column.codes[1][pair.b].astype(np.int64)
    if not (a[0] and b[0]):
        return MISSING_DISTANCE
    if column.field.distance is not None:
        return float(users_distances(column, a, b)[0])
    strings = packed(column.values.take(np.append(a, b)))
    return float(
        levenshtein_matrix(strings, np.array([0]), np.array([1]))[0, 0] / np.diff(strings.starts).max()
    )
