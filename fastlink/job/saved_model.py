"""The model.json of an earlier run, as --model takes it."""

import json
import os
from pathlib import Path
from typing import Any

from fastlink.errors import OptionError
from fastlink.job.settings import SavedModel
from fastlink_kernels.levels import LEVELS, MISSING

MODEL_FORMAT = 2


def read_model(given: Any) -> SavedModel:
    """`given` is a model.json or the run folder that holds one, or else a Run or its model."""
    path = None
    if isinstance(given, str | os.PathLike):
        path = Path(given) / "model.json" if Path(given).is_dir() else Path(given)
    label = path or f"this {type(given).__name__}"
    try:
        content = json.loads(path.read_bytes() if path else json.dumps(getattr(given, "model", given)))
        if content["format_version"] not in range(1, MODEL_FORMAT + 1):
            raise OptionError(f"{label} holds a model written by a later fastlink. Upgrade to read it.")
        if content.get("method") != "fieldwise" or not content.get("fields"):
            raise OptionError(f"{label} holds no fitted fieldwise model, the only kind that can be reused.")
        fields, classes = content["fields"], content.get("match_classes", ())
        sound = all(map(_is_field, fields)) and all(_is_class(entry, fields) for entry in classes)
    except OSError as error:
        raise OptionError(f"cannot read the model {path}: {error.strerror}. Check --model.") from error
    except (ValueError, KeyError, TypeError):
        sound = False
    if not sound:
        raise OptionError(f"{label} is not a model that fastlink wrote. Give --model a run's model.json.")
    return SavedModel(path and path.resolve(), content)


def _is_field(saved: dict[str, Any]) -> bool:
    return (
        all(isinstance(saved[name], str) for name in ("name", "a", "b"))
        and isinstance(saved["kind"], str)
        and isinstance(saved["own_distance"], bool)
        and all(level["level"] in range(MISSING) and 0 < level["match"] <= 1 for level in saved["levels"])
    )


def _is_class(saved: dict[str, Any], fields: list[dict[str, Any]]) -> bool:
    for name in (field["name"] for field in fields):
        shares = [saved[key][name] for key in ("shared", "shared_if_parent_differs", "missing")]
        levels = saved["levels"][name]
        if len(levels) != LEVELS or not all(0 <= share <= 1 for share in (*shares, *levels)):
            return False
    return bool(saved["share"] > 0)
