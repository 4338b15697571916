"""The fitted model as model.json holds it. It has no record values."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastlink.compare.grading import Grader
from fastlink.errors import OptionError
from fastlink.model.fieldwise.fit import Fitted
from fastlink_kernels.jit import Array


def describe(
    fit: Fitted, grader: Grader, kinds: Sequence[str], offsets: Sequence[int], compared: int
) -> dict[str, Any]:
    """Fields past the first `compared` are block keys that joined the evidence."""
    columns = grader.values.columns
    fields = [
        {
            "name": column.field.name,
            "a": column.field.a,
            "b": column.field.b,
            "kind": kinds[field],
            "own_distance": column.field.distance is not None,
            "offset": offsets[field],
            "levels": [
                {
                    "level": level,
                    "meaning": name,
                    "match": fit.matches[field, level],
                    "non_match": fit.plain_chance[field, level],
                }
                for level, name in grader.ladders[field].names.items()
            ],
        }
        for field, column in enumerate(columns)
    ]
    names = [column.field.name for column in columns]
    classes = [
        {"share": size, "shared": dict(zip(names, sharing, strict=True))}
        for size, sharing in zip(
            fit.classes.sizes[1:].tolist(), fit.classes.sharing[1:].tolist(), strict=True
        )
    ]
    return {"fields": fields[:compared], "keys": fields[compared:], "non_match_classes": classes}


def saved_matches(model: Mapping[str, Any], grader: Grader, start: Array) -> tuple[Array, Array]:
    """The matches' shares, from the model where it has the field, and which fields those are."""
    saved = {field["name"]: field for field in model["fields"]}
    matches, fixed = start.copy(), np.zeros(len(start), np.bool_)
    for number, column in enumerate(grader.values.columns):
        if field := saved.get(column.field.name):
            if field["own_distance"] != (column.field.distance is not None):
                raise OptionError(
                    f"the model and the job must both use your distance for {field['name']}, or neither."
                )
            fixed[number] = True
            for level in field["levels"]:
                matches[number, int(level["level"])] = level["match"]
    return matches, fixed
