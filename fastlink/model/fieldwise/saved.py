"""The model's form in model.json. It has no record values."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from fastlink.errors import OptionError
from fastlink.job.settings import SavedModel
from fastlink.model.fieldwise.classes import Classes, Model, by_state
from fastlink.model.fieldwise.frequencies import Fields
from fastlink.partition import Profile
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
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import LEVELS

_STATES = {PARENT_ALIKE: "if_parent_agrees", PARENT_DIFFERS: "if_parent_differs"}


def describe(model: Model, fields: Fields, profile: Profile) -> dict[str, Any]:
    """The fields past the compared ones are block keys that joined the evidence."""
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
            "kind": column.kind,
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

    def classes_of(role: int) -> list[dict[str, Any]]:
        own = model.classes[(model.classes.roles == role) & model.classes.sharing.any(axis=(1, 2))]
        arrays = {"shared": own.sharing[..., 0], "shared_if_parent_differs": own.sharing[..., 1]}
        arrays |= {"missing": own.gaps, "levels": own.shared}
        return [
            {"share": own.sizes[k]}
            | {key: dict(zip(names, array[k].tolist(), strict=True)) for key, array in arrays.items()}
            for k in np.argsort(-own.sizes, kind="stable")
        ]

    return {
        "fields": described[:compared],
        "keys": described[compared:],
        "match_classes": classes_of(MATCH),
        "impostor_classes": classes_of(IMPOSTOR),
        "non_match_classes": classes_of(STRANGER),
    } | _correction(model, names)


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
    for field in sorted(range(len(fields.columns)), key=lambda own: len(fields.dependence.ancestors(own))):
        if (parent := fields.dependence.parents[field]) >= 0:
            alike = levels[:, parent, : fields.kinds[parent].alike + 1].sum(axis=1, keepdims=True)
            levels[:, field] = (
                alike * given[:, field, PARENT_ALIKE] + (1 - alike) * given[:, field, PARENT_DIFFERS]
            )
    weights = (classes.sizes * (classes.roles == MATCH))[:, None] * (1 - classes.gaps)
    return np.einsum("kf,kfl->fl", weights / weights.sum(axis=0), levels)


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


def saved_classes(model: SavedModel | None, fields: Fields, start: Classes) -> tuple[Classes, Array]:
    """`start` with the saved model's matches, in the fields that it has; and which fields those are."""
    saved = {field["name"]: field for field in model.content["fields"]} if model else {}
    fixed = np.array([column.field.name in saved for column in fields.columns])
    if not model:
        return start, fixed
    listed = model.content.get("match_classes") or [_one_class(saved.values())]
    matches = replace(start[[0] * len(listed)], sizes=np.array([own["share"] for own in listed], np.float64))
    for number, field in ((own, fields.columns[own].field) for own in np.flatnonzero(fixed).tolist()):
        name = field.name
        if saved[name]["own_distance"] != (field.distance is not None):
            raise OptionError(f"the model and the job must both use your distance for {name}, or neither.")
        for k, own in enumerate(listed):
            matches.sharing[k, number] = own["shared"][name], own["shared_if_parent_differs"][name]
            matches.shared[k, number], matches.gaps[k, number] = own["levels"][name], own["missing"][name]
    return matches.joined(start[[-1]]), fixed


def _one_class(fields: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """A model of release 1.0 has one class of matches, whose errors are all in its levels."""
    levels = {}
    for field in fields:
        shares = {int(level["level"]): level["match"] for level in field["levels"]}
        levels[field["name"]] = [shares.get(level, 1e-9) for level in range(LEVELS)]
    always = dict.fromkeys(levels, 1.0)
    halves = dict.fromkeys(levels, 0.5)
    return {
        "share": 1,
        "shared": always,
        "shared_if_parent_differs": always,
        "missing": halves,
        "levels": levels,
    }
