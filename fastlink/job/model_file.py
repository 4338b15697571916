"""A saved model, as --model takes it."""

import json
import os
from pathlib import Path

from fastlink.errors import OptionError
from fastlink.job.settings import KINDS, SavedModel

MODEL_FORMAT = 1
_LEVELS = 15


def read_model(given: str | os.PathLike[str]) -> SavedModel:
    """`given` is a model.json, or the run folder that holds one."""
    path = Path(given) / "model.json" if Path(given).is_dir() else Path(given)
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] != MODEL_FORMAT:
            raise OptionError(f"the model {path} was written by a later fastlink. Upgrade to read it.")
        if content.get("method") != "fieldwise" or not content.get("fields"):
            raise OptionError(f"{path} holds no fitted fieldwise model, the only kind that can be reused.")
        sound = all(
            all(isinstance(field[name], str) for name in ("name", "a", "b"))
            and field["kind"] in KINDS
            and isinstance(field["own_distance"], bool)
            and all(level["level"] in range(_LEVELS) and 0 < level["match"] <= 1 for level in field["levels"])
            for field in content["fields"]
        )
    except OSError as error:
        raise OptionError(f"cannot read the model {path}: {error.strerror}. Check --model.") from error
    except (ValueError, KeyError, TypeError):
        sound = False
    if not sound:
        raise OptionError(f"{path} is not a model that fastlink wrote. Give --model a run's model.json.")
    return SavedModel(path.resolve(), content)
