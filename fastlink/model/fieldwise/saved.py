"""The fitted model, and its form in model.json. It has no record values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastlink.errors import OptionError
from fastlink.job.settings import SavedModel
from fastlink.model.fieldwise.frequencies import Fields
from fastlink.partition import Profile
from fastlink_kernels.evidence import Classes
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import LEVELS


@dataclass(frozen=True)
class Model:
    matches: Array  # [field, level]
    plain_chance: Array  # the same for all non-matches together
    classes: Classes  # of non-matches
    converged: bool


def field_weights(ratios: Array, levels: Array, commonness: Array, log_prior: Array | float) -> Array:
    """[pair, part]: each field's log-likelihood ratio by itself, then the prior."""
    parts = np.empty((len(levels), len(ratios) + 1), np.float32)
    for field, of_level in enumerate(ratios.astype(np.float32)):
        parts[:, field] = np.log(of_level[levels[:, field]] / commonness[:, field])
    parts[:, -1] = log_prior
    return parts


def saved_ratios(model: dict[str, Any]) -> Array:
    """[field, level]: of matches to chance, from a model.json."""
    ratios = np.ones((len(model["fields"]) + len(model["keys"]), LEVELS))
    for of_level, field in zip(ratios, (*model["fields"], *model["keys"]), strict=True):
        for level in field["levels"]:
            of_level[level["level"]] = level["match"] / level["non_match"]
    return ratios


def describe(model: Model, evidence: Fields, profile: Profile) -> dict[str, Any]:
    """The fields past the compared ones are block keys that joined the evidence."""
    fields = [
        {
            "name": column.field.name,
            "a": column.field.a,
            "b": column.field.b,
            "kind": column.kind,
            "own_distance": column.field.distance is not None,
            "offset": profile.offsets.get(column.field.name, 0),
            "levels": [
                {
                    "level": level,
                    "meaning": name,
                    "match": model.matches[field, level],
                    "non_match": model.plain_chance[field, level],
                    "by_chance": model.classes.chance[field, level],
                }
                for level, name in evidence.kinds[field].names.items()
            ],
        }
        for field, column in enumerate(evidence.columns)
    ]
    names, compared = [field["name"] for field in fields], len(profile.job.on or ())
    classes = [
        {"share": size, "shared": dict(zip(names, sharing, strict=True))}
        for size, sharing in zip(
            model.classes.sizes[1:].tolist(), model.classes.sharing[1:].tolist(), strict=True
        )
    ]
    return {"fields": fields[:compared], "keys": fields[compared:], "non_match_classes": classes}


def starting_matches(model: SavedModel | None, evidence: Fields) -> tuple[Array, Array]:
    """The matches' shares, from the saved model where it has the field, and which fields those are."""
    saved = {field["name"]: field for field in model.content["fields"]} if model else {}
    matches, fixed = evidence.start, np.zeros(len(evidence.columns), np.bool_)
    for number, column in enumerate(evidence.columns):
        if field := saved.get(column.field.name):
            if field["own_distance"] != (column.field.distance is not None):
                raise OptionError(
                    f"the model and the job must both use your distance for {field['name']}, or neither."
                )
            fixed[number] = True
            for level in field["levels"]:
                matches[number, int(level["level"])] = level["match"]
    return matches, fixed
