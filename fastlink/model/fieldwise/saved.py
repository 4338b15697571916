"""The model's form in model.json. It has no record values."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import compress, product
from typing import Any

import numpy as np

from fastlink.errors import OptionError
from fastlink.fields.partition import Profile
from fastlink.job.settings import SavedModel
from fastlink.model.fieldwise.beliefs import Beliefs
from fastlink.model.fieldwise.classes import Classes, Model, by_state, one_class
from fastlink.model.fieldwise.fit import Fitted
from fastlink.model.fieldwise.frequencies import Fields
from fastlink.model.fieldwise.likelihood import Climb
from fastlink.model.fieldwise.word_weights import Wording
from fastlink_kernels.evidence import (
    CELLS,
    IMPOSTOR,
    MATCH,
    NO_PARENT,
    PARENT_ALIKE,
    PARENT_DIFFERS,
    STATES,
    STRANGER,
)
from fastlink_kernels.fates import OUTCOMES
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import LEVELS, MISSING

_STATES = {PARENT_ALIKE: "if_parent_agrees", PARENT_DIFFERS: "if_parent_differs"}


def describe(fitted: Fitted, fields: Fields, profile: Profile) -> dict[str, Any]:
    """The content of model.json. Fields past the compared ones are block keys that joined the evidence."""
    model, traits = fitted.model, fitted.objective.prior.beliefs.traits
    names, compared = [column.field.name for column in fields.columns], len(profile.job.on or ())
    match, non_match, overall = model.levels_of(MATCH), model.levels_of(STRANGER), _of_matches(model, fields)

    def shares(field: int, state: int, level: int) -> dict[str, float]:
        return {
            "match": overall[field, level] if state == NO_PARENT else match[field, state, level],
            "non_match": non_match[field, state, level],
            "by_chance": model.chance[field, state, level],
        }

    described = [
        {
            "name": column.field.name,
            "a": column.field.a,
            "b": column.field.b,
            **({"also": list(column.field.also)} if any(column.field.also) else {}),
            "kind": column.kind_name,
            "trait": traits.of_fields[field],
            **_wording(model.wordings.get(field)),
            "own_distance": column.field.distance is not None,
            "offset": profile.offsets.get(column.field.name, 0),
            "parent": names[parent] if parent >= 0 else None,
            "own_share": fields.dependence.own_shares[field],
            "levels": [
                {"level": level, "meaning": meaning, **shares(field, NO_PARENT, level)}
                | {name: shares(field, state, level) for state, name in _STATES.items() if parent >= 0}
                for level, meaning in fields.kinds[field].names.items()
            ],
        }
        for field, (column, parent) in enumerate(zip(fields.columns, fields.dependence.parents, strict=True))
    ]

    return {
        "fields": described[:compared],
        "keys": described[compared:],
        "match_classes": _classes_of(MATCH, fitted.last, names),
        "impostor_classes": _classes_of(IMPOSTOR, fitted.last, names),
        "non_match_classes": _classes_of(STRANGER, fitted.last, names),
        "objective": list(fitted.last.history),
    } | _correction(model, names)


def _classes_of(role: int, fit: Climb, names: list[str]) -> list[dict[str, Any]]:
    """The role's classes but chance, largest first. Strangers are shares of all pairs, others of matches."""
    classes, seen = fit.model.classes, by_state(fit.counts.seen)
    total = classes.sizes[classes.roles == STRANGER].sum() if role == STRANGER else classes.matches
    arrays = {
        "shared": classes.sharing[..., 0],
        "shared_if_parent_differs": classes.sharing[..., 1],
        "missing": (seen[..., MISSING].sum(axis=2) / (seen.sum(axis=(2, 3)) + 1e-9)),
        "levels": classes.levels,
    }
    return [
        {"share": classes.sizes[k] / total, "apart": list(compress(names, classes.apart[k]))}
        | {key: dict(zip(names, array[k].tolist(), strict=True)) for key, array in arrays.items()}
        for k in np.argsort(-classes.sizes[:-1], kind="stable")
        if classes.roles[k] == role
    ]


def _wording(wording: Wording | None) -> dict[str, Any]:
    if wording is None:
        return {}
    return {
        "word_fates": wording.fates.tolist(),
        "loose_scales": wording.loose_scales.tolist(),
        "word_evidence": wording.evidence,
    }


def saved_wording(field: Mapping[str, Any]) -> Wording | None:
    """That of a field of a model.json, if it has one."""
    if "word_fates" not in field:
        return None
    fates = np.array(field["word_fates"])
    if fates.shape[1] < OUTCOMES:
        # In format 1, a respelt word was a mistyped one, and a replaced word was dropped from both names.
        mistyped, dropped = fates[:, 4:6], fates[:, -2:]
        fates = np.hstack([fates[:, :2], mistyped, fates[:, 2:], dropped**2])
    return Wording(fates, np.array(field["loose_scales"]))


def _correction(model: Model, names: list[str]) -> dict[str, Any]:
    if model.correction is None:
        return {}
    parts = zip(names, model.correction.levels.tolist(), model.correction.commonness.tolist(), strict=True)
    return {
        "corrections": [
            {"name": name, "levels": levels, "commonness": slope} for name, levels, slope in parts
        ]
    }


def _of_matches(model: Model, fields: Fields) -> Array:
    """[field, level]: their shares among all matches, whatever the parents do."""
    classes, tables = model.classes, model.tables
    given = by_state(tables.if_shared + tables.if_not)
    levels = given[:, :, NO_PARENT].copy()
    for field in sorted(
        range(len(fields.columns)), key=lambda place: len(fields.dependence.ancestors(place))
    ):
        if (parent := fields.dependence.parents[field]) >= 0:
            alike = levels[:, parent, : fields.kinds[parent].alike + 1].sum(axis=1, keepdims=True)
            levels[:, field] = (
                alike * given[:, field, PARENT_ALIKE] + (1 - alike) * given[:, field, PARENT_DIFFERS]
            )
    return np.einsum("k,kfl->fl", classes.sizes * (classes.roles == MATCH) / classes.matches, levels)


def all_fields(model: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [*model["fields"], *model["keys"]]


def saved_terms(model: Mapping[str, Any]) -> Array:
    """As `field_weights` takes them, from the levels' shares in a model.json."""
    terms = np.zeros((2, 2, len(all_fields(model)), len(STATES), LEVELS))
    terms[0, 0] = terms[1, 1] = 1
    for number, field in enumerate(all_fields(model)):
        for level, state in product(field["levels"], STATES):
            shares, place = level.get(_STATES.get(state), level), (number, state, level["level"])
            terms[0, 0][place], terms[1, 1][place] = shares["match"], shares["non_match"]
    return terms.reshape(2, 2, -1, CELLS)


def starting_matches(model: SavedModel | None, fields: Fields, beliefs: Beliefs) -> Classes:
    """The classes of matches from which a fit starts. Those of a saved model are held in its fields."""
    start = one_class(MATCH, 1, beliefs.start_sharing, beliefs.start_levels)
    if not model:
        return start
    saved = {field["name"]: field for field in model.content["fields"]}
    listed = model.content.get("match_classes") or [_one_class(saved.values())]
    matches, sizes = (
        start[[0] * len(listed)],
        np.array([described["share"] for described in listed], np.float64),
    )
    matches = replace(matches, sizes=sizes)
    for number, column in enumerate(fields.columns):
        if (name := column.field.name) not in saved:
            continue
        if saved[name]["own_distance"] != (column.field.distance is not None):
            raise OptionError(f"the model and the job must both use your distance for {name}, or neither.")
        matches.held[:, number] = True
        for k, described in enumerate(listed):
            matches.sharing[k, number] = (
                described["shared"][name],
                described["shared_if_parent_differs"][name],
            )
            matches.levels[k, number] = described["levels"][name]
    return matches


def _one_class(fields: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """A model of release 1.0 has one class of matches, whose errors are all in its levels."""
    levels = {}
    for field in fields:
        shares = {int(level["level"]): level["match"] for level in field["levels"]}
        levels[field["name"]] = [shares.get(level, 1e-9) for level in range(LEVELS)]
    always = dict.fromkeys(levels, 1.0)
    return {
        "share": 1,
        "shared": always,
        "shared_if_parent_differs": always,
        "levels": levels,
    }
